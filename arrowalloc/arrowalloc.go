package arrowalloc

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/plural"
)

const alignment = 64

// An Allocator implements Arrow's memory.Allocator.
//
// It is safe for concurrent use over any parent, because it calls the parent
// under a lock of its own. That lock does not cover the parent's other users:
// Allocators that share a heap, as with a [quarry.Budget] for each query, need
// a heap that is itself safe for concurrent use.
type Allocator struct {
	mu     sync.Mutex // unlocked by defer, since the parent panics on misuse
	parent quarry.Allocator
}

// New returns an Allocator that takes its memory from parent. It panics if
// parent is nil.
func New(parent quarry.Allocator) *Allocator {
	if parent == nil {
		panic("arrowalloc: New of a nil Allocator")
	}
	return &Allocator{parent: parent}
}

// Allocate returns a zeroed buffer with len == cap == size. Size 0 takes no
// memory. If the parent refuses, it panics with an error that wraps the parent's.
func (a *Allocator) Allocate(size int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	b, err := a.parent.Alloc(padded(size), alignment)
	return result(b, size, err)
}

// Reallocate grows or shrinks b, which may be nil or empty. It keeps
// b[:len(b)], as far as that fits, and zeroes the rest. Size 0 frees. After it
// b is invalid, unless it panics as Allocate does; then b is intact. Shrinking
// does not panic for want of memory.
func (a *Allocator) Reallocate(size int, b []byte) []byte {
	// Cutting b first makes the parent zero the padding too.
	b = b[:min(len(b), max(size, 0))]
	a.mu.Lock()
	defer a.mu.Unlock()
	resized, err := a.parent.Realloc(b, padded(size), alignment)
	if 0 < size && size <= cap(b) && (errors.Is(err, quarry.ErrLimit) || errors.Is(err, quarry.ErrSize)) {
		// The parent has no room to move b, but b is large enough as it is.
		bulk.Clear(b[len(b):cap(b)])
		resized, err = b, nil
	}
	return result(resized, size, err)
}

// Free releases b. It ignores a b of capacity 0, and panics as the parent does
// on a double, foreign or interior free.
func (a *Allocator) Free(b []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.parent.Free(b)
}

// padded rounds size up. It leaves an impossible size for the parent to refuse.
func padded(size int) int {
	if size < 0 || size > math.MaxInt-alignment {
		return size
	}
	return (size + alignment - 1) &^ (alignment - 1)
}

func result(b []byte, size int, err error) []byte {
	if err != nil {
		panic(fmt.Errorf("arrowalloc: buffer of %s: %w", plural.Of(size, "byte"), err))
	}
	if size == 0 {
		return []byte{} // not nil, which Arrow takes for an absent buffer
	}
	return b[:size:size]
}
