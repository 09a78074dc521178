package quarrytest

import (
	"fmt"
	"sync/atomic"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/rounding"
)

// FailAfter returns an allocator that passes its first n requests for memory to
// a, and fails each later one with [quarry.ErrLimit]. Run the code under test
// with n = 0, 1, 2, … until it succeeds, and every one of its allocations has
// been the first to fail.
//
// A request is an Alloc, AllocUninit or Realloc with a positive size and a valid
// alignment. All else goes to a. It is safe for concurrent use if a is.
func FailAfter(a quarry.Allocator, n int) quarry.Allocator {
	return &failing{Allocator: a, allowed: int64(n)}
}

type failing struct {
	quarry.Allocator
	allowed  int64
	requests atomic.Int64
}

func init() {
	rounding.Register(func(f *failing) rounding.Rule { return rounding.Of(f.Allocator) })
}

func (f *failing) Alloc(size, align int) ([]byte, error) {
	if err := f.admit(size, align); err != nil {
		return nil, err
	}
	return f.Allocator.Alloc(size, align)
}

func (f *failing) AllocUninit(size, align int) ([]byte, error) {
	if err := f.admit(size, align); err != nil {
		return nil, err
	}
	return f.Allocator.AllocUninit(size, align)
}

func (f *failing) Realloc(b []byte, size, align int) ([]byte, error) {
	if err := f.admit(size, align); err != nil {
		return nil, err
	}
	return f.Allocator.Realloc(b, size, align)
}

func (f *failing) admit(size, align int) error {
	if size <= 0 || align < 0 || align&(align-1) != 0 {
		return nil
	}
	if n := f.requests.Add(1); n > f.allowed {
		return fmt.Errorf("%w: quarrytest.FailAfter refuses request %d", quarry.ErrLimit, n)
	}
	return nil
}
