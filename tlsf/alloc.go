package tlsf

import (
	"fmt"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
)

// errFull is made once, so that a refusal allocates nothing on the Go heap.
var errFull = fmt.Errorf("%w: no free block of the tlsf heap is large enough", quarry.ErrLimit)

// Alloc is [Heap.AllocUninit], and then zeroes the block.
func (h *Heap) Alloc(size, align int) ([]byte, error) {
	b, err := h.AllocUninit(size, align)
	bulk.Clear(b)
	return b, err
}

// AllocUninit returns a block of size bytes, which may hold old data, in
// constant time unless the heap grows. Every block is aligned to at least 16.
//
// The error is [quarry.ErrSize] if the request would not fit even with the heap
// empty and fully grown, and otherwise [quarry.ErrLimit]. A request for the size
// and alignment of the block that was just freed always succeeds.
func (h *Heap) AllocUninit(size, align int) ([]byte, error) {
	if size <= 0 || size > maxRequest || align != 0 && (uint(align) > granule || align&(align-1) != 0) {
		return h.allocSlow(size, align)
	}
	// Any block of a higher class would fit. But look at the first block of the
	// request's own class before those. That splits fewer large blocks, and it
	// finds a block of this size that was just freed.
	r := h.current
	m, need := r.memory, blockSize(size)
	c := classOf(need)
	end := r.free.heads[c%classes]
	if end != 0 && m.trailer(end).size == need {
		p := end - need
		r.free.pop(m, c, m.trailer(end).next)
		*m.header(end) &^= prevFreeBit
		*m.header(p) &^= freeBit
		h.blocks++
		h.used += need
		return m.bytes(p, size), nil
	}
	if end == 0 || m.trailer(end).size < need {
		if c = r.free.above(c); c == 0 {
			return h.allocSlow(size, 0)
		}
		end = r.free.heads[c%classes]
	}

	t := m.trailer(end)
	p := end - t.size
	if rest := t.size - need; rest < minBlock {
		need += rest
		*m.header(end) &^= prevFreeBit
		r.free.pop(m, c, t.next)
	} else {
		t.size = rest
		*m.header(p + need) = r.tag + uint64(rest) + freeBit
		if to := classOf(rest); to != c {
			r.free.pop(m, c, t.next)
			r.free.push(m, to, end, t)
		}
	}
	*m.header(p) = r.tag | uint64(need)
	h.blocks++
	h.used += need
	return m.bytes(p, size), nil
}

// allocSlow serves large alignments, other regions, growth, size 0 and every failure.
func (h *Heap) allocSlow(size, align int) ([]byte, error) {
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	if size == 0 {
		return []byte{}, nil
	}
	need, unit := blockSize(size), offset(max(align, granule))
	r, end := h.find(need, unit)
	if end == 0 {
		if r = h.own; r == nil {
			return nil, h.refusal(need, unit)
		}
		if err := h.grow(r.tail(), need, unit); err != nil {
			return nil, err
		}
		end = r.end
	}
	h.focus(r)
	t := r.trailer(end)
	start := end - t.size
	r.free.remove(r.memory, t)
	p := start + r.lead(start, unit)
	h.used += r.place(start, p, need, end)
	h.blocks++
	return r.bytes(p, size), nil
}

func (h *Heap) checkRequest(size, align int) error {
	switch {
	case h.closed():
		return quarry.ErrClosed
	case align < 0 || align&(align-1) != 0:
		return fmt.Errorf("%w: alignment %d is not a power of two", quarry.ErrSize, align)
	case size < 0 || size > maxRequest:
		return fmt.Errorf("%w: size %d", quarry.ErrSize, size)
	}
	return nil
}

// refusal returns the error for a block that there is no room for now: ErrLimit if
// it would fit in an empty, fully grown region, and otherwise ErrSize.
func (h *Heap) refusal(need, align offset) error {
	for _, r := range h.regions {
		if r.fits(0, r.limit, need, align) {
			return errFull
		}
	}
	return fmt.Errorf("%w: a block of %d bytes aligned to %d exceeds every region of the tlsf heap",
		quarry.ErrSize, need, align)
}

// LargestFree returns, in constant time, the largest size that Alloc grants now
// at the default alignment without growing the heap. Alloc looks only at the first
// block of a size class, so a free block up to 1/32 larger may exist behind it.
func (h *Heap) LargestFree() int {
	if h.closed() {
		return 0
	}
	return min(max(int(h.rerank().room)-headerSize, 0), maxRequest)
}
