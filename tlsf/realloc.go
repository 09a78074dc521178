package tlsf

import "github.com/quarry/quarry/internal/bulk"

// Realloc resizes the block that b starts. It keeps b[:len(b)], as far as that
// fits, and zeroes the rest. On success b is invalid; on error it is intact. A b
// of capacity 0 allocates, and size 0 frees.
//
// If the block has the alignment asked for, it shrinks in place, which cannot
// fail, and grows in place when enough is free after it. Otherwise it moves: to
// another free block, or else within the space that it and its free neighbours
// cover. The heap grows only as a last resort.
func (h *Heap) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return h.Alloc(size, align)
	}
	if err := h.checkRequest(size, align); err != nil {
		return nil, err
	}
	r, have := h.live("Realloc", b)
	if size == 0 {
		h.Free(b)
		return []byte{}, nil
	}
	p, need, unit := r.offsetOf(b), blockSize(size), offset(max(align, granule))
	b = b[:min(len(b), size)]

	start, end := p, p+have // the extent of the block with its free neighbours
	if *r.header(p)&prevFreeBit != 0 {
		start -= r.trailer(p).size
	}
	if next := *r.header(end); next&freeBit != 0 {
		end += sizeIn(next)
	}
	to := p
	if r.lead(p, unit) != 0 || need > end-p {
		if _, hole := h.find(need, unit); hole != 0 {
			return h.move(b, size, align)
		}
		to = start + r.lead(start, unit)
		if !r.fits(start, end, need, unit) {
			if r != h.own || end != r.end {
				return h.move(b, size, align)
			}
			if err := h.grow(start, need, unit); err != nil {
				return nil, err
			}
			end = r.end
		}
	}

	resized := r.bytes(to, size)
	if to != p || need > have || have-need >= minBlock {
		h.focus(r)
		r.dissolve(start, p, have, end)
		if to != p {
			bulk.Copy(resized, b)
		}
		h.used += r.place(start, to, need, end) - have
	}
	bulk.Clear(resized[len(b):])
	return resized, nil
}

// move reallocates b in a new block.
func (h *Heap) move(b []byte, size, align int) ([]byte, error) {
	moved, err := h.AllocUninit(size, align)
	if err != nil {
		return nil, err
	}
	bulk.Clear(moved[bulk.Copy(moved, b):])
	h.Free(b)
	return moved, nil
}
