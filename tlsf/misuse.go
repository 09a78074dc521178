package tlsf

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/plural"
)

// granules returns n/granule if that is exact, and otherwise a huge number, so
// that one comparison tests both a range and an alignment.
func granules(n uint64) uint64 { return bits.RotateLeft64(n, -4) }

// isLive reports whether header is that of a live block at most spare granules
// larger than the smallest. A wrong tag leaves high bits set, and the free bit a
// low one.
func (r *region) isLive(header, spare uint64) bool {
	return granules((header&^prevFreeBit^r.tag)-minBlock) <= spare
}

// followsLive reports whether header can be that of the block after a live one.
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
		case free && op == "UsableSize": // the caller may be in Budget's Free, which calls this first
			why = errors.New("double free or use after free: the memory is free")
		case free:
			why = errors.New("use after free: the memory is free")
		case p != start:
			why = fmt.Errorf("interior slice, %s into the live block at %#x", plural.Of(p-start, "byte"), r.address(start))
		}
		return why == nil // if this block is sound, the walk goes on to report the next header
	})
	if why == nil {
		why = err
	}
	return fmt.Errorf("tlsf: %s of %#x: %w", op, address, why)
}
