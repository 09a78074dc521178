package arena

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/arena/internal/routes"
)

// A Pool lends out warm arenas, such as one for each request of a server. It
// is safe for concurrent use, and arenas that lie idle go back to the GC.
//
// The zero value is ready. Set the fields before the first Get, and do not
// copy a Pool afterwards.
type Pool struct {
	// Options are those of every arena.
	Options Options

	// CheckOneIn, if positive, makes one arena in so many a watched one, which
	// finds references that outlive its request, or its Put, Reset or Rewind. A
	// server's requests are watched whether or not they are selected for reuse, and
	// [Pool.Routes] counts them.
	//
	// A watched arena is slow, but fit for production: it never faults, poisons or
	// panics where another arena would not. It takes at most three times the memory
	// that it uses, plus 256 KiB. A slice that grows can take four times its size, as
	// in any arena. In a checked pool, all but selected requests may be watched too.
	CheckOneIn int

	// OnEscape is given what a watched arena released and is still reachable a
	// few GC cycles later. It is called from other goroutines, perhaps several
	// at once, and no GC is forced for it. If nil, each request and field is logged once.
	//
	// In a checked pool it is also given what each selected request keeps, for which
	// the GC is run at once. If it is nil then, the report is printed and the process
	// exits with status 1, so that a test cannot pass.
	OnEscape func(Escape)

	idle   [sizeClasses]sync.Pool
	routes routes.Table
	turns  atomic.Uint64 // counts calls of turnToWatch
}

// lending is the part of an Arena that says whether it may be used, and reused.
type lending struct {
	returns  atomic.Uint64 // counts the returns to a Pool or, for a fork, to its parent
	returned bool          // it has been returned, and not lent out again
	freed    bool          // Free has been called
	class    uint8         // see sizeClass

	// refused says that FromContext gave some goroutine nil in place of the arena.
	// That goroutine may have meant to call Free.
	refused atomic.Bool
}

// endLoan records that a has gone back to its pool or, if it is a fork, to its
// parent. The contexts that carry a stop yielding it.
func (a *Arena) endLoan() {
	a.returned = true
	a.returns.Add(1)
}

// Get returns an empty arena. It panics if p.Options.Limit is negative.
func (p *Pool) Get() *Arena {
	if p.turnToWatch() {
		return p.newWatched()
	}
	return p.warm(0)
}

// Idle arenas are kept apart by the size of the requests that they have served, so
// that a small request which waits for long does not hold a large one's memory.
const sizeClasses = 4

// sizeClass returns the class of a request's size: below 4 KiB, 64 KiB or 1 MiB, or
// else larger or unknown.
func sizeClass(size int64) uint8 {
	return uint8(min(max(bits.Len64(uint64(size))-9, 0)/4, sizeClasses-1))
}

func (p *Pool) warm(class uint8) *Arena {
	a, _ := p.idle[class].Get().(*Arena)
	if a == nil {
		a = NewArenaWith(p.Options)
	}
	a.returned, a.class = false, class
	return a
}

// turnToWatch is true once in each run of CheckOneIn calls. Its place in the run
// varies, or else a route that comes at regular intervals might never be watched.
func (p *Pool) turnToWatch() bool {
	if p.CheckOneIn <= 0 {
		return false
	}
	const golden = 0x9e3779b97f4a7c15 // its multiples spread evenly
	turn, n := p.turns.Add(1)-1, uint64(p.CheckOneIn)
	return turn%n == (turn/n+1)*golden>>32%n
}

// Put resets a and takes it back. Neither a, its forks nor their values may be
// used again, and [FromContext] no longer returns them.
//
// If something may still be using the values, call [Arena.Free] at any time
// between Get and Put. Put then resets nothing, and all of a's values stay, from
// before that call and after it. The same holds if FromContext has refused a to a
// second goroutine. If something may also allocate, or add to a container, just
// drop the arena.
//
// Put of a fork panics. So does a second Put, unless the arena was lent out again
// in between. Put of nil does nothing, and an arena with other options is reset
// but not kept.
func (p *Pool) Put(a *Arena) {
	if a == nil {
		return
	}
	a.mustNotBeFork("Put")
	if a.returned {
		panic("arena: second Put of the same arena")
	}
	if a.mustBeKept() {
		a.endLoan()
		return
	}
	a.Reset()
	a.endLoan()
	// A checked arena has no memory to reuse. Whoever still holds its handle is
	// safer if it is never lent out again.
	if !a.checked() && a.opts == p.Options {
		p.idle[a.class].Put(a)
	}
}

// mustBeKept reports whether a's values may be in use after its return.
func (a *Arena) mustBeKept() bool { return a.freed || a.refused.Load() }
