package tlsf

import "runtime"

// Free releases the block that b starts, and merges it with its free
// neighbours, in constant time. A slice of capacity 0 is ignored. Any other that
// does not start a live block panics, within the limits that the package
// documentation gives under Misuse.
func (h *Heap) Free(b []byte) {
	if cap(b) == 0 {
		return
	}
	r := h.current
	m := r.memory
	p := m.offsetOf(b)
	spare := granules(uint64(r.high - p)) // huge if p is misaligned or outside r
	if spare > r.span {
		h.freeElsewhere(b)
		return
	}
	header := *m.header(p)
	if !r.isLive(header, spare) {
		panic(h.misuse("Free", r.address(p)))
	}
	size := offset(header&^prevFreeBit ^ r.tag)
	end := p + size
	next := *m.header(end)
	if !r.followsLive(next) {
		panic(h.misuse("Free", r.address(p)))
	}
	h.blocks--
	h.used -= size

	if header&prevFreeBit != 0 {
		t := m.trailer(p)
		*m.header(p) = 0
		p -= t.size
		size += t.size
		r.free.remove(m, t)
	}
	if next&freeBit == 0 {
		*m.header(end) = next | prevFreeBit
		*m.header(p) = r.tag + uint64(size) + freeBit
		t := m.trailer(end)
		t.size = size
		r.free.push(m, classOf(size), end, t)
		runtime.KeepAlive(r) // see unmapWhenDropped
		return
	}

	// The next block is free too. The merged block takes over its trailer, and so
	// its place on a free list. It changes lists only if its class has changed.
	*m.header(end) = 0
	next += uint64(size)
	*m.header(p) = next
	size = offset(next - freeBit - r.tag)
	end = p + size
	t := m.trailer(end)
	t.size = size
	if c := classOf(size); t.prev != c.marker() {
		r.free.remove(m, t)
		r.free.push(m, c, end, t)
	}
	runtime.KeepAlive(r)
}

// freeElsewhere frees a block outside the current region.
func (h *Heap) freeElsewhere(b []byte) {
	r, _ := h.live("Free", b)
	h.focus(r)
	h.Free(b)
}

// UsableSize returns the size of the block that b starts, less its header: at
// least 24, and under 40 more than was asked for. It panics where Free would.
func (h *Heap) UsableSize(b []byte) int {
	if cap(b) == 0 {
		return 0
	}
	// A Budget calls this for every block. To save a call, the checks of h.live are
	// repeated here for the current region.
	r := h.current
	p := r.offsetOf(b)
	if spare := granules(uint64(r.high - p)); spare <= r.span {
		if header := *r.header(p); r.isLive(header, spare) && r.followsLive(*r.header(p + sizeIn(header))) {
			return int(sizeIn(header) - headerSize)
		}
	}
	_, size := h.live("UsableSize", b)
	return int(size - headerSize)
}
