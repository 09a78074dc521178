package arena

import (
	"sync"
	"sync/atomic"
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
	// finds references that outlive its Put, Reset or Rewind. It is slow, but
	// fit for production: it never faults, poisons or panics where another
	// arena would not. That holds even if it would otherwise have been checked.
	// It takes at most three times the memory that it uses, plus 256 KiB. A slice
	// that grows can take four times its size, as in any arena.
	CheckOneIn int

	// OnEscape is given what a watched arena released and is still reachable a
	// few GC cycles later. It is called from other goroutines, perhaps several
	// at once, and no GC is ever forced for it. If nil, escapes are logged.
	OnEscape func(Escape)

	idle sync.Pool
	gets atomic.Uint64
}

// Get returns an empty arena. It panics if p.Options.Limit is negative.
func (p *Pool) Get() *Arena {
	if p.CheckOneIn > 0 && p.gets.Add(1)%uint64(p.CheckOneIn) == 0 {
		return newWatched(p.Options, p.OnEscape)
	}
	if a, _ := p.idle.Get().(*Arena); a != nil {
		a.returned = false
		return a
	}
	return NewArenaWith(p.Options)
}

// Put resets a and takes it back. Neither a, its forks nor their values may be
// used again, and [FromContext] no longer returns them.
//
// If something may still be using the values, such as a goroutine of a cancelled
// request, call [Arena.Free] first. If it may also allocate, or add to a
// container, just drop the arena.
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
	a.Reset()
	a.endLoan()
	// A freed or checked arena has no memory to reuse. Whoever still holds its
	// handle is safer if it is never lent out again.
	if !a.freed && !a.checked() && a.opts == p.Options {
		p.idle.Put(a)
	}
}
