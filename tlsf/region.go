package tlsf

import (
	"fmt"
	"sync/atomic"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/plural"
)

// A region is one contiguous piece of memory, divided into blocks, with its own
// free lists.
type region struct {
	memory
	tag  uint64 // the top bits of every header
	high offset // the last place where a block could start: end less minBlock
	span uint64 // high, in granules
	free index

	end   offset // the end of the last block, where a header of size 0 follows
	limit offset // the furthest that end can grow
	whole []byte // all of the memory, including what is reserved for growth

	room offset // largest(), as of the latest Heap.rerank
	rank int    // position in Heap.byRoom
}

// newRegion lays a region out over whole, of which size bytes are usable now.
// It does not write to the memory. Call format for that.
func newRegion(whole []byte, size int) (*region, error) {
	base := addressOf(whole)
	start, end := (base+headerSize+flagBits)&^flagBits, (base+uintptr(size))&^flagBits
	if end < start+minBlock {
		return nil, fmt.Errorf("%w: a tlsf region of %s has no room for a block", quarry.ErrSize, plural.Of(size, "byte"))
	}
	if len(whole) > maxRegion {
		return nil, fmt.Errorf("%w: a tlsf region of %d bytes exceeds %d", quarry.ErrSize, len(whole), maxRegion)
	}
	r := &region{memory: memoryAt(whole, start-base), whole: whole, end: offset(end - start)}
	r.limit = r.end + offset(len(whole)-size)
	return r, nil
}

// format makes r one free block. It takes a new tag, so that the headers of
// earlier blocks are no longer accepted.
func (r *region) format() {
	r.tag, r.free = newTag(), index{}
	r.closeAt(r.end)
	r.list(0, r.end)
}

var tags atomic.Uint32

// newTag returns a tag that differs from the last four million. Its top two bits
// are 10, so no small integer, address or ASCII text can be mistaken for a header.
func newTag() uint64 {
	const scatter = 0x9e3779b1 // odd, so that multiplying by it gives every value once
	return (1<<23 | uint64(tags.Add(1)*scatter%(1<<22))) << sizeBits
}

// closeAt sets the region's end, and writes the header of size 0 there.
func (r *region) closeAt(end offset) {
	r.end, r.high, r.span = end, end-minBlock, uint64(end-minBlock)/granule
	*r.header(end) = r.tag
}

// list makes the bytes from start to end one free block, and puts it on its list.
func (r *region) list(start, end offset) {
	*r.header(start) = r.tag | uint64(end-start) | freeBit
	*r.header(end) |= prevFreeBit
	t := r.trailer(end)
	t.size = end - start
	r.free.push(r.memory, classOf(t.size), end, t)
}

// largest returns the size of the first block in the highest class that has one,
// or 0. That is the largest block that find can return.
func (r *region) largest() offset {
	c := r.free.top()
	if c == 0 {
		return 0
	}
	return r.trailer(r.free.heads[c]).size
}

// fits reports whether an aligned block of size need fits from start to end.
func (r *region) fits(start, end, need, align offset) bool {
	return r.lead(start, align)+need <= end-start
}

// find returns the end of a free block that has room for an aligned block of
// size need, or 0. It looks only at the first block of each class.
func (r *region) find(need, align offset) offset {
	firstFits := func(c class) bool {
		end := r.free.heads[c]
		return end != 0 && r.fits(end-r.trailer(end).size, end, need, align)
	}
	c := classOf(need)
	if firstFits(c) {
		return r.free.heads[c]
	}
	// A block with room for the largest possible padding fits at any address.
	if worst := need + align + granule; worst < maxRegion {
		if sure := r.free.above(classOf(worst)); sure != 0 {
			return r.free.heads[sure]
		}
	}
	// A smaller block may still fit, if its address needs little padding.
	for c = r.free.above(c); c != 0; c = r.free.above(c) {
		if firstFits(c) {
			return r.free.heads[c]
		}
	}
	return 0
}

// place makes a live block of at least need bytes at p, and returns its size. What
// is left on either side, from start to end, becomes free blocks. That range must
// be on no free list, and its neighbours must be live. place does not write to the
// new block's usable bytes, so Realloc can copy the data there first.
func (r *region) place(start, p, need, end offset) offset {
	if end-(p+need) < minBlock {
		need = end - p
	}
	*r.header(p) = r.tag | uint64(need)
	*r.header(end) &^= prevFreeBit
	if start < p {
		r.list(start, p)
	}
	if p+need < end {
		r.list(p+need, end)
	}
	return need
}

// dissolve prepares the range from start to end for place. The range is the live
// block at p and its free neighbours. dissolve takes the neighbours off their
// lists, and wipes all three headers. It does not write to the block's usable bytes.
func (r *region) dissolve(start, p, size, end offset) {
	if start < p {
		r.free.remove(r.memory, r.trailer(p))
		*r.header(start) = 0
	}
	if p+size < end {
		r.free.remove(r.memory, r.trailer(end))
		*r.header(p + size) = 0
	}
	*r.header(p) = 0
}
