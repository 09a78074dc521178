package tlsf

import (
	"fmt"
	"iter"

	"github.com/quarry/quarry"
)

// A Block is a piece of a heap, as [Heap.Blocks] reports it.
type Block struct {
	// Bytes is all of the block but its header. Those of a free block hold the
	// heap's links, and must not be written.
	Bytes []byte
	Free  bool
}

// Blocks yields every block, live or free, in address order. It panics if the
// heap is corrupt. The heap must not change during the loop, and a change to its
// totals panics: to free the blocks, collect them first.
func (h *Heap) Blocks() iter.Seq[Block] {
	return func(yield func(Block) bool) {
		blocks, used, held := h.blocks, h.used, h.held
		more := true
		for i := 0; more && i < len(h.regions); i++ {
			r, tag := h.regions[i], h.regions[i].tag
			err := r.walk(func(p, size offset, free bool) bool {
				more = yield(Block{r.bytes(p, int(size-headerSize)), free})
				if more && (h.closed() || r.tag != tag || h.blocks != blocks || h.used != used || h.held != held) {
					panic("tlsf: the heap changed during Blocks")
				}
				return more
			})
			if err != nil {
				panic(fmt.Errorf("tlsf: Blocks: %w", err))
			}
		}
	}
}

// Verify checks every invariant in the package documentation, and describes the
// first that is broken. It takes time and Go memory in proportion to the blocks,
// and checks each size and link before it follows it, so it cannot fault.
func (h *Heap) Verify() error {
	if h.closed() {
		return quarry.ErrClosed
	}
	blocks, used := 0, offset(0)
	for _, r := range h.regions {
		unlisted := map[offset]bool{} // the ends of the free blocks
		err := r.walk(func(p, size offset, free bool) bool {
			if free {
				unlisted[p+size] = true
			} else {
				blocks++
				used += size
			}
			return true
		})
		for c := class(0); err == nil && c < classes; c++ {
			err = r.verifyList(c, unlisted)
		}
		switch {
		case err != nil:
			return fmt.Errorf("tlsf: %w", err)
		case len(unlisted) != 0:
			return fmt.Errorf("tlsf: corrupt heap: %d free blocks are on no list", len(unlisted))
		case r != h.current && r.room != r.largest():
			return fmt.Errorf("tlsf: corrupt heap: the region at %#x is ranked by a stale size", r.address(0))
		}
	}
	if blocks != h.blocks || used != h.used {
		return fmt.Errorf("tlsf: corrupt heap: %d live blocks take %d bytes, but the totals say %d and %d", blocks, used, h.blocks, h.used)
	}
	return nil
}

// verifyList checks the list of class c, and deletes its blocks from unlisted.
func (r *region) verifyList(c class, unlisted map[offset]bool) error {
	x, level := &r.free, c/subClasses
	if (x.second[level]>>(c%subClasses)&1 != 0) != (x.heads[c] != 0) || (x.first>>level&1 != 0) != (x.second[level] != 0) {
		return corrupt("the bitmaps disagree with list %d", c)
	}
	for prev, end := c.marker(), x.heads[c]; end != 0; prev, end = end, r.trailer(end).next {
		if !unlisted[end] {
			return corrupt("list %d leads to %#x, which ends no free block or is listed twice", c, r.address(end))
		}
		delete(unlisted, end)
		switch t := r.trailer(end); {
		case t.prev != prev:
			return corrupt("the free block at %#x has a wrong back link", r.address(end-t.size))
		case classOf(t.size) != c:
			return corrupt("the free block at %#x is on the list of another size", r.address(end-t.size))
		}
	}
	return nil
}

// walk calls visit for each block of r until it returns false. It stops with an
// error at the first block whose header or trailer is damaged.
func (r *region) walk(visit func(p, size offset, free bool) bool) error {
	for p, prevFree := offset(0), false; ; {
		header := *r.header(p)
		size, free := sizeIn(header), header&freeBit != 0
		switch {
		case header&^(freeBit|prevFreeBit) != r.tag|uint64(size):
			return corrupt("the header at %#x was overwritten, perhaps by the block before it", r.address(p-headerSize))
		case (header&prevFreeBit != 0) != prevFree:
			return corrupt("the block at %#x is wrong about whether the one before is free", r.address(p))
		case p == r.end && size == 0 && !free:
			return nil
		case size < minBlock || size > r.end-p:
			return corrupt("the block at %#x has the impossible size %d", r.address(p), size)
		case free && prevFree:
			return corrupt("the free block at %#x follows another", r.address(p))
		case free && r.trailer(p+size).size != size:
			return corrupt("the free block at %#x does not end with its size", r.address(p))
		}
		if !visit(p, size, free) {
			return nil
		}
		p, prevFree = p+size, free
	}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("corrupt heap: "+format, args...)
}
