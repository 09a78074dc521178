package tlsf

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/plural"
)

// granules returns n/granule if n is a multiple of granule. Otherwise the remainder
// is rotated into the top bits, and makes the result huge. So one comparison of the
// result tests both the range and the alignment of n.
func granules(n uint64) uint64 { return bits.RotateLeft64(n, -4) }

// isLive reports whether header belongs to a live block that ends within r. spare
// is how many granules such a block may have beyond minBlock. One comparison is
// enough, because a wrong tag or a set free bit makes the result of granules huge.
func (r *region) isLive(header, spare uint64) bool {
	return granules((header&^prevFreeBit^r.tag)-minBlock) <= spare
}

// followsLive reports whether header can belong to the block after a live one: it
// has the region's tag, and its prevFree bit is clear.
func (r *region) followsLive(header uint64) bool {
	return (header^r.tag)&^(1<<sizeBits-granule|freeBit) == 0
}

// live returns the region and size of the block that b starts, or panics.
func (h *Heap) live(op string, b []byte) (*region, offset) {
	if r := h.regionOf(addressOf(b)); r != nil {
		p := r.offsetOf(b)
		if spare := granules(uint64(r.high - p)); spare <= r.span && r.isLive(*r.header(p), spare) {
			if size := sizeIn(*r.header(p)); r.followsLive(*r.header(p + size)) {
				return r, size
			}
		}
	}
	panic(h.misuse(op, addressOf(b)))
}

// misuse says why no live block is at an address. The program is about to panic,
// so it can afford to walk the region for an exact answer.
func (h *Heap) misuse(op string, address uintptr) error {
	if h.closed() {
		return fmt.Errorf("tlsf: %s: %w", op, quarry.ErrClosed)
	}
	r := h.regionOf(address)
	if r == nil {
		return fmt.Errorf("tlsf: %s of foreign memory: %#x is not in this heap", op, address)
	}
	p := offset(address - r.address(0))
	var why error
	err := r.walk(func(start, size offset, free bool) bool {
		switch {
		case p >= start+size:
			return true
		case free && op == "Free":
			why = errors.New("double free: the memory is free already")
		case free && op == "UsableSize": // a Budget's Free calls UsableSize first, so this may be a double free
			why = errors.New("double free or use after free: the memory is free")
		case free:
			why = errors.New("use after free: the memory is free")
		case p != start:
			why = fmt.Errorf("interior slice, %s into the live block at %#x", plural.Of(p-start, "byte"), r.address(start))
		}
		// If a live block does start at p, the header after it must be damaged. Go
		// on, so that the walk reports that header.
		return why == nil
	})
	if why == nil {
		why = err
	}
	return fmt.Errorf("tlsf: %s of %#x: %w", op, address, why)
}
