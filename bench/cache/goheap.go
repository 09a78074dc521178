package cache

import (
	"sync/atomic"

	"github.com/quarry/quarry"
)

// A GoHeap gives a cache its blocks from make, and leaves them to the garbage
// collector. Like most Go caches, it limits the sum of the sizes asked for, and
// knows nothing of rounding or garbage.
type GoHeap struct {
	Limit int64
	inUse atomic.Int64
}

// AllocUninit returns a new slice, at the alignment that make gives it.
func (h *GoHeap) AllocUninit(size, _ int) ([]byte, error) {
	if size < 0 || int64(size) > h.Limit {
		return nil, quarry.ErrSize
	}
	for {
		inUse := h.inUse.Load()
		if inUse+int64(size) > h.Limit {
			return nil, quarry.ErrLimit
		}
		if h.inUse.CompareAndSwap(inUse, inUse+int64(size)) {
			return make([]byte, size), nil
		}
	}
}

// Free takes b, which must be a whole block, off the account.
func (h *GoHeap) Free(b []byte) { h.inUse.Add(-int64(len(b))) }
