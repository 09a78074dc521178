package arena

import "context"

// NewContext returns a context that carries a, for [FromContext]. With a nil
// arena it hides the one that ctx carries.
//
// An arena is for one goroutine at a time. Give a goroutine that allocates
// NewContext(ctx, a.Fork()), or NewContext(ctx, nil) if it may outlive a.
func NewContext(ctx context.Context, a *Arena) context.Context {
	if ctx == nil {
		panic("arena: NewContext with a nil context")
	}
	c := &arenaContext{Context: ctx}
	if a != nil && !a.returned {
		c.arena, c.loan = a, a.loan.Load()
	}
	return c
}

// FromContext returns the arena that ctx carries. It returns nil, which means
// the heap, if there is none, if it has been given to [Pool.Put], or if it is a
// fork that has been released. So a context that outlives its request never
// yields another request's arena. Any goroutine may call FromContext.
func FromContext(ctx context.Context) *Arena {
	c, _ := ctx.Value(contextKey{}).(*arenaContext)
	if c == nil || c.arena == nil || c.arena.loan.Load() != c.loan {
		return nil
	}
	return c.arena
}

type contextKey struct{}

// An arenaContext is its own value, so that making one is one allocation.
type arenaContext struct {
	context.Context
	arena *Arena
	loan  uint64 // arena.loan when the context was made
}

func (c *arenaContext) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// endLoan records that a has gone back to its pool or, if it is a fork, to its
// parent. The contexts that carry a stop yielding it.
func (a *Arena) endLoan() {
	a.returned = true
	a.loan.Add(1)
}
