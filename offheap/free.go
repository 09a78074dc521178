package offheap

import (
	"runtime"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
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
	if cap(b) == 0 {
		return
	}
	// The usual cases of freeSlow are repeated here, so that a small block costs
	// no call but Pin and Unpin.
	a := mem.AddrOf(b)
	if h.pages.Hit(a) {
		slot := pin.Pin()
		if e := pageheap.EntryOf(a); uint(slot) < maxCachingPs {
			c, key := h.active[slot].Load(), e.Key()
			if index, exact := divide(e, a); c != nil && exact && index < blocksIn(key) {
				if blk := blockAt(e, a, index); *blk.state() == stateLive {
					*blk.state() = stateFree
					if class := uint32(uint16(key)) ^ c.key; class < sizeclass.Bound && !c.full(class) {
						c.push(class, blk)
						pin.Unpin(slot)
						return
					}
					h.cacheAndUnpin(slot, c, uint16(key), blk)
					return
				}
			} else if key == pageheap.Whole {
				pin.Unpin(slot)
				h.freePages(a, slot)
				return
			}
		}
		pin.Unpin(slot)
	}
	h.freeSlow(a)
}

// freeSlow frees any block, or panics.
func (h *Heap) freeSlow(a mem.Addr) {
	blk, class := h.smallAt(a)
	if class == 0 {
		h.freePages(a, currentSlot())
		return
	}
	*blk.state() = stateFree
	slot := pin.Pin()
	if c := h.cache(slot); c != nil {
		h.cacheAndUnpin(slot, c, keyAt(a), blk)
		return
	}
	pin.Unpin(slot)
	h.giveBack([]block{blk})
	h.earnCache(slot)
	h.scheduleTick()
	runtime.KeepAlive(h)
}

// freePages frees a block that is a run or has a mapping, or panics.
func (h *Heap) freePages(a mem.Addr, slot int) {
	if !h.pages.Free(a, h.shardFor(slot).id) {
		panic(h.misuse("Free", a))
	}
	h.scheduleTick()
	runtime.KeepAlive(h)
}

// cacheAndUnpin puts a freed block in c, which the caller has pinned.
func (h *Heap) cacheAndUnpin(slot int, c *cache, key uint16, blk block) {
	if c.add(key, blk) {
		pin.Unpin(slot)
		return
	}
	var out batch
	blocks := c.spill(key, blk, &out)
	c.spillsBegun++
	pin.Unpin(slot)
	defer c.spillsEnded.Add(1) // deferred, or after a panic dropPaused would wait for ever
	h.giveBack(blocks)
	runtime.KeepAlive(h)
}

// smallAt returns the live small block that starts at a and its class, or class 0.
func (h *Heap) smallAt(a mem.Addr) (blk block, class uint8) {
	goruntime.Inline(func() {
		if h.pages.Hit(a) || h.pages.Contains(a) {
			e := pageheap.EntryOf(a)
			key := e.Key()
			if index, exact := divide(e, a); exact && index < blocksIn(key) {
				if blk = blockAt(e, a, index); *blk.state() == stateLive {
					class = classOf(uint16(key))
				}
			}
		}
	})
	return blk, class
}

// UsableSize returns what the block that b starts adds to [quarry.Stats.InUse],
// or 0 if b has no capacity. It panics where [Heap.Free] would.
func (h *Heap) UsableSize(b []byte) int { return h.sizeOfLive("UsableSize", b) }

// sizeOfLive is UsableSize, and names op if it panics. Budget calls it for every
// Free, so for a small block it calls nothing.
func (h *Heap) sizeOfLive(op string, b []byte) (size int) {
	if cap(b) == 0 {
		return 0
	}
	a := mem.AddrOf(b)
	if _, class := h.smallAt(a); class != 0 {
		size = sizeOf(class)
	} else if size = h.pages.Size(a); size == 0 {
		panic(h.misuse(op, a))
	}
	runtime.KeepAlive(h)
	return size
}
