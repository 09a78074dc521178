package tlsf

import (
	"fmt"

	"github.com/quarry/quarry"
)

// minGrowth is the least that a heap grows by, unless MaxSize leaves less.
const minGrowth = 64 << 10

// grow extends the heap's own region until an aligned block of size need fits
// between from and its end. The new space joins the free block at the tail.
func (h *Heap) grow(from, need, align offset) error {
	r := h.own
	if r.end == r.limit || !r.fits(from, r.limit, need, align) {
		return h.refusal(need, align)
	}
	h.focus(r)
	end := from + r.lead(from, align) + need
	if end <= r.end {
		// The free block at the end is large enough already. find missed it because
		// it looks only at the first block of each list.
		return nil
	}
	// Growing by an eighth keeps the system calls few. If the OS refuses that
	// much, it may still grant what is needed.
	step, err := r.commit(max(end-r.end, r.end/8&^flagBits, minGrowth))
	if err != nil {
		if step, err = r.commit(max(end-r.end, minBlock)); err != nil {
			return fmt.Errorf("%w: tlsf: %w", quarry.ErrLimit, err)
		}
	}
	start := r.tail()
	if start < r.end {
		r.free.remove(r.memory, r.trailer(r.end))
	}
	*r.header(r.end) = 0
	r.closeAt(r.end + step)
	r.list(start, r.end)
	h.held += int64(step)
	return nil
}

// tail returns where the free space at the region's end starts.
func (r *region) tail() offset {
	if *r.header(r.end)&prevFreeBit != 0 {
		return r.end - r.trailer(r.end).size
	}
	return r.end
}

// commit makes at least step more bytes usable after the region's end, or all
// that are left, and returns how many.
func (r *region) commit(step offset) (offset, error) {
	if step+minBlock > r.limit-r.end {
		step = r.limit - r.end // what would be left over could not hold a block
	}
	// r.whole starts on a page, one granule before offset 0. Its capacity ends on a page.
	return step, makeUsable(r.whole[wholePages(int(granule+r.end)):wholePages(int(granule+r.end+step))])
}
