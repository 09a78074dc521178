package offheap

import "github.com/quarry/quarry/offheap/internal/sizeclass"

// Realloc resizes the block that b starts. It keeps b[:len(b)], as far as that
// fits, and zeroes the rest. On success b is invalid; on error it is intact. A b
// of capacity 0 allocates, and size 0 frees.
//
// The block stays where it is if its class does not change, or if it is a run of
// pages that shrinks or has free, uncached pages after it. Otherwise it is copied,
// and both blocks must fit under the limit for a moment: if they do not when
// nothing else is left to free, the error is ErrSize. Shrinking an aligned block
// never fails. Other errors are those of [Heap.Alloc], and panics those of
// [Heap.Free].
func (h *Heap) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return h.Alloc(size, align)
	}
	a := addrOf(b)
	// The usual case, from one small size to another, needs few of the steps below.
	if class := sizeclass.Of(size, align); class != 0 && h.pages.index.hit(a) {
		pg := pageOf(a)
		if index, ok := pg.locate(a); ok && *at[state](pg.stateAt(a, index)) == stateLive {
			if class == classOf(pg.loadKey()) {
				return inPlace(a, size, len(b), size), nil
			}
			if moved, err := h.AllocUninit(size, align); err == nil {
				clear(moved[copy(moved, b):])
				h.Free(b)
				return moved, nil
			}
		}
	}
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	usable := h.usableSize("Realloc", a)
	if size == 0 {
		h.Free(b)
		return []byte{}, nil
	}
	keep := min(len(b), size, usable)
	aligned := a&addr(alignOrDefault(align)-1) == 0

	if aligned {
		if zeroFrom, ok := h.resize(a, usable, size, align); ok {
			return inPlace(a, size, keep, zeroFrom), nil
		}
	}
	moved, err := h.allocToKeep(size, align, keep)
	if err != nil {
		if aligned {
			// The refusal drained the caches, which may have freed the pages after b.
			if zeroFrom, ok := h.resize(a, usable, size, align); ok {
				return inPlace(a, size, keep, zeroFrom), nil
			}
			if size <= usable {
				return inPlace(a, size, keep, size), nil
			}
		}
		return nil, explainMove(err)
	}
	copy(moved, b[:keep])
	h.Free(b)
	return moved, nil
}

// resize reports whether the block at a is, or could be made, as long as a new
// one for the request would be. It is known to be zero from zeroFrom on.
func (h *Heap) resize(a addr, usable, size, align int) (zeroFrom int, ok bool) {
	if class := sizeclass.Of(size, align); class != 0 {
		return size, sizeOf(class) == usable
	}
	if size <= maxLarge {
		return h.pages.resizeLarge(a, size)
	}
	return size, roundUp(size, h.pages.grainBytes()) == usable
}

func inPlace(a addr, size, keep, zeroFrom int) []byte {
	b := a.bytes(size)
	clearBetween(b, keep, zeroFrom)
	return b
}

// allocToKeep returns a block that is zero after its first keep bytes.
func (h *Heap) allocToKeep(size, align, keep int) ([]byte, error) {
	if size > sizeclass.MaxSize {
		return h.allocSlow(size, align, keep) // which knows what is zero already
	}
	b, err := h.AllocUninit(size, align)
	if err == nil {
		clear(b[keep:])
	}
	return b, err
}
