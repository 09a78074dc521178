package arena

import (
	"context"
	"sync/atomic"

	"github.com/quarry/quarry/internal/goruntime"
)

// NewContext returns a context that carries a, for [FromContext]. With a nil
// arena it hides the one that ctx carries.
//
// The context gives a to one goroutine. For another one to allocate with the same
// lifetime and limit, give it NewContext(ctx, a.Fork()).
func NewContext(ctx context.Context, a *Arena) context.Context {
	if ctx == nil {
		panic("arena: NewContext with a nil context")
	}
	c := &arenaContext{Context: ctx}
	if a != nil && !a.returned {
		c.arena, c.returns = a, a.returns.Load()
	}
	return c
}

// FromContext returns the arena that ctx carries, to the first goroutine that asks
// for it. Any other goroutine gets nil, which means the heap, so a context may be
// shared as freely as any other. An untraced arena is given to all, since the heap
// is no substitute for it.
//
// FromContext also returns nil if there is no arena, if its request has ended, if
// it has been given to [Pool.Put], or if it is a fork that has been released. So a
// context that outlives its request never yields another request's arena.
func FromContext(ctx context.Context) *Arena {
	if c, ok := ctx.Value(contextKey{}).(carrier); ok {
		return c.giveTo(goruntime.Goroutine())
	}
	return nil
}

type contextKey struct{}

// A carrier is a context with an arena. It is its own value under contextKey, so
// that making one is one allocation.
type carrier interface {
	giveTo(goroutine uintptr) *Arena
}

// An owner is the number of the first goroutine that asked for an arena, or 0.
type owner struct{ atomic.Uintptr }

// claim makes a goroutine the owner if there is none, and reports whether it is.
func (o *owner) claim(goroutine uintptr) bool {
	return o.Load() == goroutine || o.CompareAndSwap(0, goroutine)
}

type arenaContext struct {
	context.Context
	arena   *Arena
	returns uint64 // arena.returns when the context was made
	owner   owner
}

func (c *arenaContext) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *arenaContext) giveTo(goroutine uintptr) *Arena {
	switch a := c.arena; {
	case a == nil || a.returns.Load() != c.returns:
	case c.owner.claim(goroutine) || a.opts.Untraced:
		return a
	default:
		a.refused.Store(true)
	}
	return nil
}
