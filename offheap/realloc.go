package offheap

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// Realloc resizes the block that b starts. It keeps b[:len(b)], as far as that
// fits, and zeroes the rest. On success b is invalid; on error it is intact. A b
// of capacity 0 allocates, and size 0 frees.
//
// Growing a block in small steps takes linear time in all. A block is not copied
// if its class does not change, if it has free pages after it or shrinks by whole
// pages, or on Linux if it has a mapping of its own. Otherwise both blocks must
// fit under the limit for a moment: if they do not when nothing else is left to
// free, the error is ErrSize. Shrinking an aligned block never fails. Other errors
// are those of [Heap.Alloc], and panics those of [Heap.Free].
func (h *Heap) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return h.Alloc(size, align)
	}
	// The usual case, from one small size to another, needs only the cache.
	class := sizeclass.Of(size, align)
	if _, old := h.smallAt(mem.AddrOf(b)); class != 0 && old != 0 {
		if class == old {
			return h.resizeSmall(b, size), nil
		}
		if blk, ok := h.popCached(class); ok {
			moved := blk.receive(b, size)
			h.Free(b)
			return moved, nil
		}
	}
	moved, err := h.reallocSlow(b, size, align)
	return moved, h.refuse(err)
}

// resizeSmall gives the small block that b starts another size of the same class.
func (h *Heap) resizeSmall(b []byte, size int) []byte {
	same := mem.AddrOf(b).Bytes(size)
	clear(same[min(len(b), size):])
	runtime.KeepAlive(h)
	return same
}

// receive hands out the first size bytes of b: a copy of old, and then zeros.
func (b block) receive(old []byte, size int) []byte {
	b.handOut()
	moved := b.start.Bytes(size)
	clear(moved[copy(moved, old):])
	return moved
}

func (h *Heap) reallocSlow(b []byte, size, align int) ([]byte, error) {
	defer runtime.KeepAlive(h)
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	a := mem.AddrOf(b)
	usable := h.sizeOfLive("Realloc", b)
	if size == 0 {
		h.Free(b)
		return []byte{}, nil
	}
	keep := min(len(b), size, usable)
	if g, ok := h.resize(a, usable, size, align); ok {
		return zeroed(g, size, keep), nil
	}
	// A block that grows in small steps gets room to grow further in place. With
	// steps of a quarter or more, the copies add up to a linear amount anyway.
	g, err := h.alloc(size, align, size > usable && size-usable < usable/4)
	if err == nil {
		moved := zeroed(g, size, keep)
		bulk.Copy(moved, b[:keep])
		h.Free(b)
		return moved, nil
	}
	// The refusal dropped the caches, which may have made room after b.
	if g, ok := h.resize(a, usable, size, align); ok {
		return zeroed(g, size, keep), nil
	}
	if size <= usable && isAligned(a, align) {
		return zeroed(pageheap.Grant{Start: a, DirtyTo: usable}, size, keep), nil
	}
	if last, ok := errors.AsType[*pageheap.LastBlockError](err); ok {
		err = fmt.Errorf("%w: the old and the new block do not fit together: %w", quarry.ErrSize, last.Cause)
	}
	return nil, err
}

// resize makes the block at a as long as a new one for the request would be, and
// reports false if that would take a copy.
func (h *Heap) resize(a mem.Addr, usable, size, align int) (pageheap.Grant, bool) {
	want := usableSize(size, align)
	switch {
	case !isAligned(a, align):
		return pageheap.Grant{}, false
	case want == usable || sizeclass.Of(size, align) != 0:
		return pageheap.Grant{Start: a, DirtyTo: usable}, want == usable
	case want < usable:
		defer h.scheduleTick()
	}
	return h.pages.Resize(a, want, alignOrDefault(align))
}

func isAligned(a mem.Addr, align int) bool { return a&mem.Addr(alignOrDefault(align)-1) == 0 }
