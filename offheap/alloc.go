package offheap

import (
	"errors"

	"github.com/quarry/quarry"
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
func (h *Heap) Alloc(size, align int) ([]byte, error) {
	// This path is written out here and in AllocUninit, as a shared function
	// would not be inlined. Only nested ifs compile to a line with no jump taken.
	if last := sizeclass.LastByte(size, align); last < sizeclass.MaxSize && sizeclass.IsSmallAlign(align) {
		_ = &h.caches // a nil h must panic now: once pinned, that is fatal
		class := sizeclass.Holding(last)
		slot := pin.Pin()
		if uint(slot) < maxCachingPs {
			if c := h.caches[slot].Load(); c != nil && !c.bin(class).empty() {
				blk := c.pop(c.bin(class))
				was := blk.handOut()
				pin.Unpin(slot)
				b := blk.start.bytes(size)
				if was != stateFresh {
					clear(b)
				}
				return b, nil
			}
		}
		pin.Unpin(slot)
	}
	return h.allocSlow(size, align, 0)
}

// AllocUninit is [Heap.Alloc] without the zeroing: the block may hold bytes from
// any earlier block of this heap.
func (h *Heap) AllocUninit(size, align int) ([]byte, error) {
	if last := sizeclass.LastByte(size, align); last < sizeclass.MaxSize && sizeclass.IsSmallAlign(align) {
		_ = &h.caches // a nil h must panic now: once pinned, that is fatal
		class := sizeclass.Holding(last)
		slot := pin.Pin()
		if uint(slot) < maxCachingPs {
			if c := h.caches[slot].Load(); c != nil && !c.bin(class).empty() {
				blk := c.pop(c.bin(class))
				blk.handOut()
				pin.Unpin(slot)
				return blk.start.bytes(size), nil
			}
		}
		pin.Unpin(slot)
	}
	return h.allocSlow(size, align, size)
}

// handOut marks b live and returns the state that it had.
func (b block) handOut() state {
	was := *b.state()
	*b.state() = stateLive
	return was
}

// allocSlow serves any request that the bins did not. The block is zero from
// zeroFrom on.
func (h *Heap) allocSlow(size, align, zeroFrom int) ([]byte, error) {
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	if size == 0 {
		return []byte{}, nil
	}
	if h.tight.Load() {
		h.maybeRelax()
	}
	for {
		wasTight := h.tight.Load()
		b, err := h.allocByTier(size, align, zeroFrom)
		if err == nil || !errors.Is(err, quarry.ErrLimit) {
			return b, err
		}
		if wasTight && h.tight.Load() {
			return nil, err // and no cache holds anything
		}
		h.tighten()
	}
}

func (h *Heap) allocByTier(size, align, zeroFrom int) ([]byte, error) {
	// A limit can rule out a span, or a segment's header, and yet admit the block.
	// The next tier then serves it.
	class := sizeclass.Of(size, align)
	switch {
	case class != 0 && h.pages.admits(int(sizeclass.Table[class].Pages), 1):
		blk, err := h.allocSmall(class)
		if err != nil {
			return nil, err
		}
		b := blk.start.bytes(size)
		if blk.handOut() != stateFresh {
			clear(b[zeroFrom:])
		}
		return b, nil
	case size <= maxLarge && align <= maxLarge && h.pages.admits(pagesFor(size), alignInPages(align)):
		if a := h.unshelve(size, align); a != 0 {
			b := a.bytes(size)
			clear(b[zeroFrom:])
			return b, nil
		}
		return h.pages.allocLarge(size, align, zeroFrom)
	}
	return h.pages.allocDirect(size, align)
}

func (h *Heap) allocSmall(class uint8) (block, error) {
	slot := currentSlot()
	h.ensureCache(slot)
	home := h.shardFor(slot)
	if !h.tight.Load() {
		return h.takeAndRefill(home, class)
	}
	// Near the limit, any free block is better than a new span.
	if blk, ok := h.takeAnywhere(home, class); ok {
		return blk, nil
	}
	blk, err := h.takeAndRefill(home, class)
	if err != nil {
		// The last pages may just have gone to another shard's span of this class.
		if blk, ok := h.takeAnywhere(home, class); ok {
			return blk, nil
		}
	}
	return blk, err
}

// takeAndRefill takes one block from sh for the caller, and more for its cache.
func (h *Heap) takeAndRefill(sh *shard, class uint8) (block, error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if err := h.restock(sh, class); err != nil {
		return block{}, err
	}
	var one [1]block
	sh.take(class, one[:])

	// Waiting for the lock may have moved the goroutine to another P.
	slot := pin.Pin()
	if c := h.cache(slot); c != nil && shardOf(c.key) == sh.id {
		c.refill(sh, class)
	}
	pin.Unpin(slot)
	return one[0], nil
}
