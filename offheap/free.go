package offheap

import (
	"github.com/quarry/quarry/offheap/internal/pin"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// Free releases a block, given any slice with capacity that starts where the
// block does. Any goroutine may free any block. A slice of capacity 0 is ignored.
//
// It panics, with nothing changed, if b is not from this heap, starts inside a
// block, or is free already; the last is seen only until the memory is handed
// out again. After Close it panics with an error that wraps [quarry.ErrClosed].
//
// On 32-bit systems, keep no reference to a freed block, even unused: the Go heap
// can grow into its address, and the garbage collector then dies on it.
//
// Its cost does not depend on the number of blocks. Up to 32 KiB it usually
// takes no lock. Now and then it makes a system call to return free pages.
func (h *Heap) Free(b []byte) {
	a := addrOf(b)
	if cap(b) == 0 {
		return
	}
	// The usual case of freeSlow, written out so that it calls only the pin.
	if h.pages.index.hit(a) {
		slot := pin.Pin()
		if pg := pageOf(a); uint(slot) < maxCachingPs {
			c := h.caches[slot].Load()
			if index, exact := pg.divide(a); c != nil && exact && index < uint32(pg.blocks) {
				blk := block{a, pg.stateAt(a, index)}
				if class := pg.loadKey() ^ c.key; *blk.state() == stateLive {
					*blk.state() = stateFree
					if class < sizeclass.Bound && !c.bins[class].full() {
						c.push(&c.bins[class], blk)
						pin.Unpin(slot)
						return
					}
					h.cacheAndUnpin(slot, c, blk)
					return
				}
			}
		}
		pin.Unpin(slot)
	}
	h.freeSlow(a)
}

// freeSlow frees any block, or panics.
func (h *Heap) freeSlow(a addr) {
	if blk, ok := h.smallAt(a); ok {
		*blk.state() = stateFree
		h.freeSmall(blk)
	} else if !h.shelve(a) && !h.pages.freeLarge(a) && !h.pages.freeDirect(a) {
		panic(h.misuse("Free", a))
	}
}

func (h *Heap) freeSmall(blk block) {
	slot := pin.Pin()
	c := h.cache(slot)
	if c == nil {
		pin.Unpin(slot)
		h.giveBack([]block{blk})
		h.ensureCache(slot)
		return
	}
	h.cacheAndUnpin(slot, c, blk)
}

func (h *Heap) cacheAndUnpin(slot int, c *cache, blk block) {
	bin := c.route(pageOf(blk.start).loadKey())
	if bin.full() {
		h.spillAndUnpin(slot, c, bin, blk)
		return
	}
	c.push(bin, blk)
	pin.Unpin(slot)
}

// spillAndUnpin finishes a Free that found its bin full. It unpins before it
// takes any lock.
func (h *Heap) spillAndUnpin(slot int, c *cache, bin *bin, blk block) {
	var out batch
	blocks := c.spill(bin, blk, &out)
	c.spillsBegun++
	pin.Unpin(slot)
	defer c.spillsEnded.Add(1) // even after a panic, or a drain would wait for ever
	h.giveBack(blocks)
}

// smallAt returns the live small block that starts at a, if there is one.
func (h *Heap) smallAt(a addr) (block, bool) {
	if !h.pages.index.contains(a) {
		return block{}, false
	}
	return liveBlock(a)
}

// UsableSize returns what the block that b starts adds to [quarry.Stats.InUse],
// or 0 if b has no capacity. It panics where [Heap.Free] would.
func (h *Heap) UsableSize(b []byte) int {
	if cap(b) == 0 {
		return 0
	}
	return h.usableSize("UsableSize", addrOf(b))
}

func (h *Heap) usableSize(op string, a addr) int {
	if _, ok := h.smallAt(a); ok {
		return sizeOf(classOf(pageOf(a).loadKey()))
	}
	size := h.pages.bigSize(a)
	if size == 0 {
		panic(h.misuse(op, a))
	}
	return size
}
