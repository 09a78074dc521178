package arena

import (
	"fmt"
	"sync/atomic"
)

// An Arena hands out values that are all released together.
//
// The zero value is an empty arena with default options. A nil *Arena works
// everywhere and allocates on the Go heap. An Arena is for one goroutine at a
// time, and must not be copied after first use.
type Arena struct {
	// raw is the lane of all pointer-free values, and the head of the list of
	// lanes. Nothing else in an Arena points at the Arena, so that a
	// short-lived one can stay on the stack.
	raw   lane
	table table // finds the other lanes

	opts     Options
	promised int64  // the bytes in use, and those that the fast path may still take
	held     int64  // Stats.Held
	chunks   int    // Stats.Chunks
	epoch    uint64 // counts calls of Reset and Free

	root     *root         // nil until Keep, or an untraced chunk, needs it
	marks    *marks        // nil until the first Mark
	chunkSet chunkSet      // nil until the first Detach
	check    *checker      // nil until a checked arena is first used
	busy     atomic.Bool   // a checked arena is in the middle of a call
	returned bool          // between Pool.Put and Pool.Get
	loan     atomic.Uint64 // counts calls of Pool.Put
	charged  int64         // by Charge
	text     []byte        // room for stable strings
}

// Options configure an [Arena]. The zero value gives the defaults.
type Options struct {
	// Limit bounds Stats().Used; 0 is no limit. A request that would exceed it
	// changes nothing and panics with an error that matches [quarry.ErrLimit]:
	// see [Try].
	Limit int64

	// Retain is the most bytes that Reset keeps for reuse, and a negative value
	// keeps nothing. The default, 0, follows recent use: what any of the last
	// 16 cycles used is kept, and the rest is let go within 32 calls of Reset.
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
	return &Arena{opts: o}
}

// negativeLimit formats its message late, so that NewArenaWith inlines.
type negativeLimit int64

func (n negativeLimit) Error() string {
	return fmt.Sprintf("arena: Options.Limit is negative (%d); 0 means no limit", int64(n))
}

// Stats are the totals of one [Arena].
type Stats struct {
	Used   int64 // bytes handed out and not released, alignment padding included
	Held   int64 // bytes of all chunks, in use or kept for reuse
	Chunks int   // their number
}

// Stats returns the current totals, which are zero for a nil arena. It takes
// time in proportion to the number of types in the arena.
func (a *Arena) Stats() Stats {
	if a == nil {
		return Stats{}
	}
	s := Stats{Used: a.charged, Held: a.held, Chunks: a.chunks}
	for l := &a.raw; l != nil; l = l.next {
		s.Used += l.used()
	}
	return s
}
