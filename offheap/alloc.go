package offheap

import (
	"errors"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/rounding"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/pin"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// Alloc returns a zeroed block with len == cap == size, at a multiple of align,
// which is a power of two, or 0 for 16. Size 0 gives an empty slice and no block.
//
// It fails with [quarry.ErrLimit] if freeing other blocks could help, and with
// [quarry.ErrSize] if even an empty heap would refuse. If it was the system that
// refused, the error wraps the system's too.
//
// Zeroing aside, its cost does not depend on the number of blocks. Up to 32 KiB
// it usually takes no lock.
//
//go:noinline
func (h *Heap) Alloc(size, align int) ([]byte, error) { return h.allocCached(size, align, true) }

// AllocUninit is [Heap.Alloc] without the zeroing: the block may hold bytes from
// any earlier block of this heap.
//
//go:noinline
func (h *Heap) AllocUninit(size, align int) ([]byte, error) { return h.allocCached(size, align, false) }

// allocCached is inlined in the two methods above, and no further, to keep callers
// small. The ifs are nested because early returns compile to more jumps.
func (h *Heap) allocCached(size, align int, zero bool) (b []byte, err error) {
	goruntime.Inline(func() {
		_ = &h.active // a nil h must panic here, since a panic while pinned is fatal
		slot := pin.Pin()
		if last := sizeclass.LastByte(size, align); last < sizeclass.MaxSize && uint(slot) < maxCachingPs {
			if c := h.active[slot].Load(); c != nil {
				if class := uint32(sizeclass.Holding(last)); !c.empty(class) {
					blk := c.pop(class)
					was := blk.handOut()
					pin.Unpin(slot)
					// The conversion spares a bounds check.
					if b = blk.start.Bytes(int(uint16(size))); zero && was != stateFresh {
						clear(b)
					}
					return
				}
			}
		}
		pin.Unpin(slot)
		b, err = h.allocSlow(size, align, zero)
	})
	return b, err
}

// allocSlow serves any request that the bins did not.
func (h *Heap) allocSlow(size, align int, zero bool) ([]byte, error) {
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	if size == 0 {
		return []byte{}, nil
	}
	g, err := h.alloc(size, align, false)
	if err != nil {
		return nil, h.refuse(err)
	}
	runtime.KeepAlive(h)
	return zeroed(g, size, zeroFrom(size, zero)), nil
}

// alloc finds a block for a valid request. A cache may hold free blocks that would
// make room, so alloc returns ErrLimit only if no cache existed during the attempt.
func (h *Heap) alloc(size, align int, growing bool) (pageheap.Grant, error) {
	for {
		dropped := h.dropped.Load()
		g, err := h.tryAlloc(size, align, growing)
		if err == nil || h.made.Load() == dropped || !errors.Is(err, quarry.ErrLimit) {
			return g, err
		}
		h.reclaim()
	}
}

func (h *Heap) tryAlloc(size, align int, growing bool) (pageheap.Grant, error) {
	slot := currentSlot()
	// A tiny limit can leave no room for a span, and yet enough for whole pages.
	if class := sizeclass.Of(size, align); class != 0 && h.pages.Admits(spanRequest(class, 0)) {
		return h.allocSmall(slot, class)
	}
	return h.pages.Alloc(pageheap.Request{
		Size: usableSize(size, align), Align: alignOrDefault(align), Shelf: h.shardFor(slot).id, Growing: growing,
	})
}

// allocSmall takes one block from the slot's shard, and more for its cache.
func (h *Heap) allocSmall(slot int, class uint8) (pageheap.Grant, error) {
	sh := h.shardFor(slot)
	sh.mu.Lock()
	if err := h.restock(sh, class); err != nil {
		sh.mu.Unlock()
		return pageheap.Grant{}, err
	}
	var one [1]block
	sh.take(class, one[:])
	if h.cache(slot) == nil {
		sh.mu.Unlock()
		h.earnCache(slot)
	} else {
		slot = pin.Pin() // waiting for the lock may have moved the goroutine to another P
		if c := h.cache(slot); c != nil && shardOf(uint16(c.key)) == sh.id {
			c.refill(sh, class)
		}
		pin.Unpin(slot)
		sh.mu.Unlock()
	}
	return one[0].grant(sizeOf(class)), nil
}

// usableSize returns the size of the block that serves a request. It depends on
// nothing else, so that a wrapper such as Budget can know it beforehand.
func usableSize(size, align int) int {
	if last := sizeclass.LastByte(size, align); last < sizeclass.MaxSize {
		return sizeOf(sizeclass.Holding(last))
	}
	return mem.RoundUp(size, pageheap.PageSize)
}

func init() {
	rounding.Register(func(*Heap) rounding.Rule {
		return rounding.Rule{
			Alloc:   func(size, align int) (least, most int) { n := usableSize(size, align); return n, n },
			Realloc: func(_ []byte, size, align int) int { return usableSize(size, align) },
		}
	})
}

// zeroFrom returns the offset from which a new block must be zero.
func zeroFrom(size int, zero bool) int {
	if zero {
		return 0
	}
	return size
}

// zeroed returns the first size bytes of a grant, zero from offset from on.
func zeroed(g pageheap.Grant, size, from int) []byte {
	b := g.Start.Bytes(size)
	if from, to := max(from, g.DirtyFrom), min(size, g.DirtyTo); from < to {
		bulk.Clear(b[from:to])
	}
	return b
}
