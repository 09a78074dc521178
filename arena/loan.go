package arena

import (
	"context"
	"fmt"
	"sync"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/check"
	"github.com/quarry/quarry/internal/goruntime"
)

// A Loan is the context of one request, through which a [Pool] lends it an arena.
// It is for the authors of servers, such as arenahttp and arenagrpc; a handler only
// calls [FromContext]. The arena is taken at its first use.
//
// A Loan is safe for concurrent use. A nil one stands for a request that needs no
// arena: its own methods work, but it is not a context.
type Loan struct {
	context.Context
	pool     *Pool
	server   uintptr // the goroutine that called Lend
	selected bool
	watch    *check.Watch // nil unless the request is to be judged
	owner    owner

	mu      sync.Mutex
	request fmt.Stringer // nil once the loan has ended
	arena   *Arena
	class   uint8 // see Expect
	shared  bool  // another goroutine has asked for the arena, or it has been spared
}

// Lend starts a request. With reuse, the caller promises that none of the request's
// values outlives a clean [Loan.End], and the request gets a warm arena. Otherwise
// it gets a new one that is never reset, and only if p has a Limit or watches it.
//
// Lend returns nil if the request can do with ctx as it is, and without [Pool.Try].
// request gives the name for reports, such as "POST /orders/{id}", and is not asked
// before it is needed.
func (p *Pool) Lend(ctx context.Context, request fmt.Stringer, reuse bool) *Loan {
	watch := p.watchFor(reuse)
	if reuse || watch != nil || p.Options.Limit != 0 {
		return &Loan{Context: ctx, pool: p, server: goruntime.Goroutine(), selected: reuse, watch: watch, request: request}
	}
	// A loan that has ended already hides an outer request's arena. In a checked pool it
	// brings the request under Try, since it may read what another has released.
	if ctx.Value(contextKey{}) != nil || p.checked() {
		return &Loan{Context: ctx}
	}
	return nil
}

// Value implements [context.Context].
func (l *Loan) Value(key any) any {
	if key == (contextKey{}) {
		return l
	}
	return l.Context.Value(key)
}

// Expect gives the size of the request's message in bytes, which is negative if it is
// not known. The request then gets an arena that has served others of about that size.
// Call it before the arena's first use.
func (l *Loan) Expect(size int64) {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.class = sizeClass(size)
	}
}

// Arena returns the request's arena for the server's own use, such as decoding,
// before the handler runs. It does not count as a call of FromContext. It returns
// nil once l has ended.
func (l *Loan) Arena() *Arena {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.request == nil {
		return nil
	}
	return l.take()
}

func (l *Loan) take() *Arena {
	switch p := l.pool; {
	case l.arena != nil:
	case l.watch != nil:
		l.arena = p.newFollowed(l.watch, l.selected)
	case l.selected && !l.shared:
		l.arena = p.warm(l.class)
	default:
		l.arena = NewArenaWith(p.Options)
	}
	return l.arena
}

func (l *Loan) giveTo(goroutine uintptr) *Arena {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.request == nil {
		if l.owner.Load() == goroutine {
			return l.arena // nil unless it is untraced: see End
		}
		return nil
	}
	// The server cannot know when another goroutine is done with the values.
	l.shared = l.shared || goroutine != l.server
	if l.owner.claim(goroutine) || l.pool.Options.Untraced {
		return l.take()
	}
	l.watch.Excuse() // this goroutine may mean to call Free
	return nil
}

// Spare says that the server goes on using what p points at after End, as a
// connection does with the strings of a header. If that lies in the arena, the arena
// is not reused. Call Spare only just before a clean End, since after any other
// the arena may still be in use.
func (l *Loan) Spare(p unsafe.Pointer) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.arena == nil:
	case l.watch != nil:
		if l.watch.Covers(uintptr(p)) {
			l.shared = true
			l.watch.Excuse()
		}
	case l.selected && !l.shared && !l.arena.mustBeKept():
		l.shared = contains(l.arena, p)
	}
}

// End ends the request. From then on l gives no arena, and holds none. clean says
// that the handler has returned, and that nothing suggests that it left work running.
//
// The arena goes back to the pool if the request was selected and its end is clean,
// if no goroutine but the one that called Lend has asked for it, and if it was not
// freed or spared. End reports whether all that held. Otherwise the arena is left to
// whoever still uses it, and then to the GC. A second End does nothing.
//
// In a checked pool, End looks at once for values that a selected request has kept.
// The caller must hold none by then.
func (l *Loan) End(clean bool) (reused bool) {
	if l == nil {
		return false
	}
	l.mu.Lock()
	a, request := l.arena, l.request
	clean = clean && request != nil
	reused = clean && l.selected && !l.shared && (a == nil || !a.mustBeKept())
	// A goroutine that may go on filling an untraced arena must not be switched to
	// the heap, whose values it would hide from the GC.
	straggles := a != nil && a.opts.Untraced && (!clean || l.owner.Load() != l.server && l.shared)
	if l.request = nil; !straggles {
		l.arena = nil
	}
	l.mu.Unlock()

	if !reused {
		a = nil
	}
	switch {
	case l.watch == nil:
		l.pool.Put(a)
	case clean && !straggles:
		l.pool.judge(l.watch, request.String(), l.selected, a)
	case request != nil:
		l.watch.Excuse()
	}
	return reused
}
