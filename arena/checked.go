package arena

import (
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/arena/internal/guard"
	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/shape"
)

// A checker is the state of a checked or watched arena.
//
// Such an arena never has a shared chunk, so every allocation misses the fast
// path and becomes a solo. Accounting, limits and marks are those of any other
// arena. But each solo is a heap object of its own, so the GC can tell which
// are still reachable, and it is scanned even if the arena is untraced.
type checker struct {
	report func(Escape) // set in a watched arena, which must never fail

	sites     map[origin]*site // of this cycle
	pageBytes int              // in blocks of pages that are not yet released
	ghosts    []ghost          // what was released, and may still be reachable
	pruneAt   int              // the length of ghosts at which to drop the dead
}

// An origin is what was allocated, and where.
type origin struct {
	elem  *shape.Type
	form  form
	stack callstack.Stack
}

func (o *origin) typ() reflect.Type {
	switch o.form {
	case sliceData:
		return reflect.SliceOf(o.elem.Reflect())
	case stringData:
		return reflect.TypeFor[string]()
	}
	return o.elem.Reflect()
}

type site struct {
	origin
	open *block // the latest block of pages, while it may take more values
}

// A block is the heap object behind one solo, or, beyond pageBudget, several.
type block struct {
	site  *site
	pages guard.Pages // if its values can be made to fault
	taken uintptr     // bytes of pages handed out
	live  int         // solos in it
}

// A pointer-free value can be made to fault only with a page of its own. Once
// they take pageBudget bytes, the values of one site share pages, in blocks of
// up to maxBlock bytes. They still fault, but escape as one.
//
// The budget is half of the pages that can be sealed at once. Otherwise a Reset,
// which seals the oldest values last, would open all the shared blocks again.
const (
	pageBudget = 8 << 20
	maxBlock   = 256 << 10
)

// minObject keeps values from the runtime's tiny allocator, where one would
// keep another alive and raise a false alarm.
const minObject = 16

// checked reports whether a is checked or watched.
func (a *Arena) checked() bool { return a.checkedByChoice() || a.check != nil }

// checkedByChoice is false for an arena that a Pool merely happened to watch.
func (a *Arena) checkedByChoice() bool { return checkAll || a.opts.Checked }

func (c *checker) watched() bool { return c != nil && c.report != nil }

// A visit is a call on a checked arena that is under way.
type visit struct{ busy *atomic.Bool }

// enter starts a call on a checked arena.
func (a *Arena) enter() visit {
	if a.returned && !a.check.watched() {
		panic("arena: use of an arena after Pool.Put")
	}
	return a.enterPooled()
}

// enterPooled is enter for the calls that are allowed after Put.
func (a *Arena) enterPooled() visit {
	if a.busy.Swap(true) && !a.check.watched() {
		panic("arena: concurrent use by two goroutines")
	}
	if a.check == nil {
		a.check = new(checker)
	}
	return visit{&a.busy}
}

func (v visit) leave() { v.busy.Store(false) }

// checkedChunk returns new memory with room for size bytes of r.
func (a *Arena) checkedChunk(l *lane, r *request, size uintptr) (span, *block) {
	c := a.check
	site := c.site(r)
	var s span
	var b *block
	switch {
	case a.opts.Untraced && (r.elem.PtrBytes != 0 || c.watched()):
		b = &block{site: site}
		s.base, s.room = a.anchoredSolo(l, r.elem, size)
	case r.elem.PtrBytes != 0:
		b = &block{site: site}
		s.base, s.room = r.kind.make(size)
	case c.watched():
		b = &block{site: site}
		s.base, s.room = unsafe.Pointer(&make([]byte, max(size, minObject))[0]), size
	default:
		s.room = (size + 7) &^ 7
		b = c.pagesFor(site, s.room)
		if c.pageBytes <= pageBudget {
			s.room = uintptr(len(b.pages.Bytes)) - b.taken
		}
		s.base = unsafe.Pointer(&b.pages.Bytes[b.taken])
		b.taken += s.room
	}
	b.live++
	a.held += int64(s.room)
	a.chunks++
	a.chunkSet.add(s.base)
	return s, b
}

// anchoredSolo returns memory for an untraced arena's values that leads back to
// its root, as its chunks would, so that what Keep holds outlives a Free. In a
// watched arena the root also leads to all live values. In a checked one that
// would make them all escape if one did.
func (a *Arena) anchoredSolo(l *lane, elem *shape.Type, size uintptr) (unsafe.Pointer, uintptr) {
	root := a.ensureRoot()
	if a.check.watched() {
		if l.solo == nil {
			l.solo = new(solos)
		}
		if !slices.Contains(root.solos, l.solo) {
			root.solos = append(root.solos, l.solo)
		}
	}
	if elem.PtrBytes == 0 {
		elem = shape.Of[byte]()
	}
	n := size / elem.Size
	return chunk.AnchoredRun(elem.Reflect(), int(n), root), n * elem.Size
}

// depth returns how many frames to record for r. A watched arena takes few, as
// unwinding is most of its cost. So does a value that must share pages: in a
// recursive program no two would have the same whole stack.
func (c *checker) depth(r *request) int {
	switch sharing := r.elem.PtrBytes == 0 && c.pageBytes > pageBudget; {
	case !c.watched() && !sharing:
		return len(callstack.Stack{})
	case r.form == sliceData:
		return 15 // up to ten of them are this package's own
	}
	return 12 // and here up to eight
}

func (c *checker) site(r *request) *site {
	o := origin{r.elem, r.form, callstack.CaptureShort(3, c.depth(r))}
	s := c.sites[o]
	if s == nil {
		if c.sites == nil {
			c.sites = make(map[origin]*site)
		}
		s = &site{origin: o}
		c.sites[o] = s
	}
	return s
}

// pagesFor returns a block of pages with size bytes to spare.
func (c *checker) pagesFor(s *site, size uintptr) *block {
	want := int(size)
	if b := s.open; b != nil && c.pageBytes > pageBudget {
		if size <= uintptr(len(b.pages.Bytes))-b.taken {
			return b
		}
		want = max(want, min(2*len(b.pages.Bytes), max(maxBlock, os.Getpagesize())))
	}
	s.open = &block{site: s, pages: guard.NewPages(want)}
	c.pageBytes += len(s.open.pages.Bytes)
	return s.open
}

// wantsMove reports whether l's last value should move to grow, though it has
// room. Only a whole solo can be made to fault, so one from before the latest
// mark should not take bytes that the Rewind must release. For a large value the
// copies would cost too much, and [Arena.releaseTail] has to do.
func (c *checker) wantsMove(l *lane, r *request) bool {
	const large = 4 << 10
	return c != nil && !c.watched() && r.credit < large && len(l.solo.live) <= l.marked.solos
}

// releaseTail poisons s from off on, and keeps it from growing there again.
func (a *Arena) releaseTail(s *solo, off uintptr) {
	tail := s.values()
	tail.Start, tail.Len = unsafe.Add(s.base, off), tail.Len-int(off/tail.Elem.Size())
	guard.Poison(tail)
	a.held -= int64(s.room - off)
	s.off, s.room = off, off
}

// release makes any later use of s fail, unless the arena is only watched.
func (a *Arena) release(s *solo) {
	a.held -= int64(s.room)
	a.chunks--
	c, b := a.check, s.block
	if !c.watched() {
		guard.Poison(s.values())
	}
	if b.live--; b.live > 0 {
		return
	}
	a.chunkSet.remove(s.base)
	c.haunt(s, a.epoch)
	if b.pages.Bytes != nil {
		c.pageBytes -= len(b.pages.Bytes)
		b.site.open = nil
		b.pages.Seal()
	}
}

// values returns the contents of a checked arena's solo.
func (s *solo) values() shape.Run {
	elem := s.block.site.elem
	if elem.PtrBytes == 0 {
		elem = shape.Of[byte]()
	}
	return shape.Run{Start: s.base, Elem: elem.Reflect(), Len: int(s.off / elem.Size)}
}

// eachSolo calls f with every live value of a checked arena.
func (a *Arena) eachSolo(f func(*solo)) {
	for l := &a.raw; l != nil; l = l.next {
		if l.solo != nil {
			for i := range l.solo.live {
				f(&l.solo.live[i])
			}
		}
	}
}

// abandon is Free for a checked arena. The values stay as they are, as Free
// promises. Escapes still lists them; a watched arena does not report them,
// since Free is what a server calls when it expects stragglers.
func (a *Arena) abandon() {
	c := a.check
	if !c.watched() {
		a.eachSolo(func(s *solo) {
			if s.block.live--; s.block.live == 0 {
				c.haunt(s, a.epoch)
				s.block.site.open = nil
			}
		})
		c.pageBytes = 0
	} else if a.opts.Untraced {
		// A straggler keeps even dead values alive, and what they had rewound.
		c.ghosts = nil
	}
	c.endCycle()
}
