// Package check gives an arena memory in which misuse can be found.
//
// Each value gets a heap object of its own, so the GC can tell which values are
// still reachable after their release. The objects are never reused, and are
// scanned even if the arena is untraced. A strict Checker also poisons what is
// released, and makes it fault where it can. A watcher does neither, and bounds the
// memory that tracking takes.
package check

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/arena/internal/guard"
	"github.com/quarry/quarry/internal/shape"
)

// A Checker tracks the memory of one arena. The zero value is a strict one.
type Checker struct {
	budget int64         // what a watcher may spend on tracking before anything is used; 0 if strict
	watch  *Watch        // nil in a strict checker that serves no request
	report func(*Ghosts) // if set, each cycle has a Watch of its own, and ends with this

	live      []*Block           // in no order
	sites     map[origin]*site   // of this cycle
	path      *path              // nil until a decoder names a field
	open      map[*site]*pageSet // the latest of each site; not in the site, which ghosts keep alive
	pageBytes int                // in page sets that are not yet released

	// What a strict checker has released in this cycle, and in earlier ones.
	recent, ghosts Ghosts
	abandoned      bool // some of those were left intact
}

// A watcher tracks values one by one for as long as its arena and the tracking
// together take at most WatchBudget bytes plus one and a half times what is used.
// The costs are estimates, and include the records that a release adds.
const (
	WatchBudget = 256 << 10

	forkBudget = 2 << 10
	blockCost  = 256
	siteCost   = 768
	fieldCost  = 128

	minGroup = 256
	maxGroup = 16 << 10
)

// NewWatcher returns a watcher that passes report the blocks of each cycle.
func NewWatcher(report func(*Ghosts)) *Checker {
	return &Checker{budget: WatchBudget, watch: new(Watch), report: report}
}

// NewForRequest returns a strict checker or a watcher, whose blocks w follows.
func NewForRequest(w *Watch, strict bool) *Checker {
	if strict {
		return &Checker{watch: w}
	}
	return &Checker{budget: WatchBudget, watch: w}
}

// Fork returns a checker of the same kind, for a fork of c's arena.
func (c *Checker) Fork() *Checker { return &Checker{budget: min(c.budget, forkBudget), watch: c.watch} }

// Watches reports whether c, which may be nil, is a watcher.
func (c *Checker) Watches() bool { return c != nil && c.budget > 0 }

// A Block is memory that a Checker has handed out.
type Block struct {
	Start unsafe.Pointer // 8-aligned
	Room  uintptr

	site   *site
	pages  *pageSet // what it is a part of, if its values can be made to fault
	index  int      // in Checker.live
	shared bool     // see Request
}

// A Request describes a Block to take.
type Request struct {
	Elem   *shape.Type
	Form   Form
	Size   uintptr
	Shared bool // later values may fill the rest of it

	// Root is that of an untraced arena. The memory leads back to it, as a chunk would, so
	// that what Keep holds outlives a Free. Pages that can be made to fault cannot do that.
	Root unsafe.Pointer
}

// Plan returns how large the block for a value of size bytes should be, and
// whether the value should have it to itself. Otherwise later values may fill the
// rest. used and held are the arena's totals.
func (c *Checker) Plan(size uintptr, used, held int64) (_ uintptr, exclusive bool) {
	tracking := int64(len(c.live))*blockCost + int64(len(c.sites))*siteCost + int64(c.path.fields())*fieldCost
	if !c.Watches() || held+tracking <= c.budget+used+used/2 {
		return size, true
	}
	return max(size, uintptr(min(max(used/8, minGroup), maxGroup))), false
}

// minObject keeps values from the runtime's tiny allocator, where one would
// keep another alive and raise a false alarm.
const minObject = 16

// Take returns zeroed memory for as many whole values as fit in r.Size bytes.
func (c *Checker) Take(r Request) *Block {
	b := &Block{Room: r.Size, site: c.site(r), index: len(c.live), shared: r.Shared}
	c.live = append(c.live, b)
	values := b.values(0, r.Size)
	switch b.Room = values.Size(); {
	case r.Elem.PtrBytes == 0 && !c.Watches():
		c.takePages(b)
	case r.Root != nil:
		b.Start = chunk.AnchoredRun(values.Elem, values.Len, r.Root)
	case r.Elem.PtrBytes == 0:
		b.Start = values.Elem.New(max(values.Len, minObject))
	default:
		b.Start = values.Elem.New(values.Len)
	}
	c.watch.follow(b)
	return b
}

// values returns the contents of b between two offsets.
func (b *Block) values(from, to uintptr) shape.Run {
	elem := b.site.elem
	if elem.PtrBytes == 0 {
		elem = shape.Of[byte]()
	}
	return shape.Run{Start: unsafe.Add(b.Start, from), Elem: elem, Len: int((to - from) / elem.Size)}
}

// Poison makes any use of the values between two offsets of b fail.
func (b *Block) Poison(from, to uintptr) { guard.Poison(b.values(from, to)) }

// Release takes back b, of which the first used bytes hold values. It reports
// whether b was the last live block in its heap object.
func (c *Checker) Release(b *Block, used uintptr) bool {
	n := len(c.live) - 1
	c.live[b.index], c.live[n].index = c.live[n], b.index
	c.live[n], c.live = nil, c.live[:n]

	if c.Watches() {
		return true
	}
	b.Poison(0, used)
	if b.pages != nil && !c.releasePages(b) {
		return false
	}
	g := ghostOf(b)
	if b.pages != nil {
		g.start, g.room = uintptr(unsafe.Pointer(&b.pages.Bytes[0])), uintptr(len(b.pages.Bytes))
	}
	c.recent.add(g)
	recordReleased(b.Start, corpse{g, c.watch})
	if b.pages != nil {
		b.pages.Seal()
	}
	return true
}

// Abandon ends a cycle as Free does: the values stay as they are. A strict checker's
// Escapes still lists them. A Watch does not, since Free is what a handler calls when
// it means to keep them.
func (c *Checker) Abandon() {
	c.watch.Excuse()
	for _, b := range c.live {
		if !c.Watches() && (b.pages == nil || c.releasePages(b)) {
			c.recent.add(ghostOf(b))
		}
	}
	c.abandoned = true
	c.EndCycle()
}

// EndCycle follows a Reset.
func (c *Checker) EndCycle() {
	c.sites, c.live, c.open = nil, nil, nil
	if c.path != nil {
		c.path.known, c.path.stacks = nil, nil
	}
	c.ghosts.take(&c.recent)
	if c.report != nil {
		ghosts := c.watch.Close("")
		c.watch = new(Watch)
		c.report(ghosts)
	}
}
