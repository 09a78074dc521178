package arena

import (
	"fmt"

	"github.com/quarry/quarry/arena/internal/account"
	"github.com/quarry/quarry/arena/internal/deepcopy"
	"github.com/quarry/quarry/arena/internal/stable"
)

// An Arena hands out values that are all released together.
//
// The zero value is an empty arena with default options. A nil *Arena works
// everywhere and allocates on the Go heap. An Arena is for one goroutine at a
// time: give another goroutine an [Arena.Fork]. It must not be copied after first
// use.
type Arena struct {
	// Nothing in an Arena points at the Arena, so that a short-lived one can stay on
	// the stack.
	lanes   table
	text    stable.Block // room for stable strings
	growing growing
	inUse   extents
	opts    Options
	account account.Account
	epoch   uint64 // counts calls of Reset and Free

	root  *root  // nil until Keep, Detach, Fork or an untraced chunk needs it
	marks *marks // nil until the first Mark
	forks *forks // nil until the first Fork

	writes *deepcopy.Writes // the heap values that Detach enters; nil until the first, or the first Fork

	lending
	isFork   bool
	keptSelf bool // the root keeps the Arena itself alive, until Reset
	onHeap   bool // heapChunk has made a chunk, so that is where they all come from
	slowOnly bool // no call may take a fast path

	checking
}

// Options configure an [Arena]. The zero value gives the defaults.
type Options struct {
	// Limit bounds Stats().Used; 0 is no limit. A request that would exceed it
	// changes nothing and panics with an error that matches [quarry.ErrLimit]:
	// see [Try].
	//
	// Limit also keeps Stats().Held within four times Limit, plus Retain, plus
	// 64 KiB for each type. A request is refused in the same way if wasted room,
	// such as that of large alignments, would break this bound. In an untraced
	// arena each type may hold four times Limit, and a checked one has no bound.
	Limit int64

	// Retain is the most bytes that Reset keeps for reuse, and a negative value
	// keeps nothing. The default, 0, follows recent use: what any of the last
	// 16 cycles used is kept, unless a larger chunk has replaced it, and the rest is
	// let go within 32 calls of Reset.
	Retain int64

	// Untraced hides the arena's contents from the GC, so that a cycle costs
	// next to nothing whatever the arena holds. Its values may then point only
	// into the same arena, at static data, or at what [Arena.Keep] holds. Any
	// other pointer dangles; [Arena.Verify] finds those.
	Untraced bool

	// Checked trades speed for finding misuse. Released memory is never reused:
	// after Reset or Rewind values are poisoned, and the latest few thousand
	// pointer-free ones fault where the OS allows it. Use from two goroutines at
	// once panics, and [Arena.Escapes] and [Arena.Verify] work. The build tag
	// quarrycheck sets Checked for every arena.
	Checked bool
}

// NewArena returns an empty arena with default options. It takes no memory
// for values until the first is allocated.
func NewArena() *Arena { return new(Arena) }

// NewArenaWith returns an empty arena. It panics if o.Limit is negative.
func NewArenaWith(o Options) *Arena {
	if o.Limit < 0 {
		panic(negativeLimit(o.Limit))
	}
	return &Arena{opts: o, account: account.New(o.Limit)}
}

// negativeLimit formats its message late, so that NewArenaWith inlines.
type negativeLimit int64

func (n negativeLimit) Error() string {
	return fmt.Sprintf("arena: Options.Limit is negative (%d); 0 means no limit", int64(n))
}

// Stats are the totals of one [Arena].
type Stats struct {
	Used   int64 // bytes handed out and not released, with padding, stable strings and charges
	Held   int64 // bytes of all chunks, in use or kept for reuse
	Chunks int   // their number
}

// Stats returns the current totals, which are zero for a nil arena. They include
// a's forks, which must be idle. Stats takes time in proportion to the number of
// types and forks.
func (a *Arena) Stats() Stats {
	if a == nil {
		return Stats{}
	}
	var s Stats
	s.add(a)
	a.forks.each(true, s.add)
	return s
}

func (s *Stats) add(a *Arena) {
	s.Used += a.account.Charged() + a.lanes.used()
	s.Held += a.account.Held()
	s.Chunks += a.account.Chunks()
}
