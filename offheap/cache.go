package offheap

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/offheap/internal/pin"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

const (
	// A bin holds up to binBytes of blocks, but from minBin to maxBin of them.
	binBytes = 32 << 10
	minBin   = 8
	maxBin   = 128

	// outbox is the bin, in the place of class 0, for blocks of other shards.
	// They are not reused here, or two Ps would keep writing one cache line.
	outbox       = 0
	outboxBlocks = 64
	outboxBytes  = 256 << 10

	cacheSlots = 4000
	slotBytes  = uint32(unsafe.Sizeof(block{}))

	// The caches of all heaps share baseCredit bytes, and creditPerP more for each
	// P. A cache takes cacheCredit when it is made, and more for each bin it opens.
	baseCredit  = 64 << 20
	creditPerP  = 4 << 20
	cacheCredit = int64(unsafe.Sizeof(cache{})) + outboxBytes
)

var creditTaken, creditBound atomic.Int64

// takeCredit reports whether the shared bound has so many bytes left, and takes
// them. A caller that is not pinned may ask to refresh the bound first.
func takeCredit(bytes int64, refresh bool) bool {
	if refresh {
		creditBound.Store(baseCredit + creditPerP*int64(runtime.GOMAXPROCS(0)))
	}
	taken := creditTaken.Load()
	return taken+bytes <= creditBound.Load() && creditTaken.CompareAndSwap(taken, taken+bytes)
}

// A cache holds the free blocks of one P. Only the goroutine pinned to that P may
// use it, except that anyone may count its blocks or end a spill. It has no
// pointers, so the garbage collector never scans it.
type cache struct {
	bins     [sizeclass.Bound]bin
	key      uint32      // spanKey of its shard and class 0
	outgoing pin.Counter // the bytes in the outbox's blocks
	slot     int
	credit   int64

	// Spilled blocks go back to their spans after the P is unpinned. Whoever drops
	// the cache waits until as many spills have ended as have begun.
	spillsBegun uint32
	spillsEnded atomic.Uint32

	slots [cacheSlots]block
}

// A bin is a stack of blocks in slots, from lo up to top, with room up to hi. All
// three are offsets in bytes. Until the bin is opened, hi is lo.
type bin struct {
	top    pin.Counter
	lo, hi uint16
}

func binCapacity(class uint8) uint32 {
	if class == outbox {
		return outboxBlocks
	}
	return uint32(min(max(binBytes/sizeOf(class), minBin), maxBin))
}

// newCache returns a cache for which the caller has taken cacheCredit.
func newCache(slot, shard int) *cache {
	c := &cache{key: uint32(spanKey(shard, 0)), slot: slot, credit: cacheCredit}
	next := uint32(0)
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		b.lo, b.hi = uint16(next), uint16(next)
		b.top.Set(next)
		next += binCapacity(class) * slotBytes
	}
	c.bins[outbox].hi = uint16(outboxBlocks * slotBytes)
	return c
}

// open reports whether the bin of class is open, and opens it if credit allows.
func (c *cache) open(class uint8) bool {
	b := &c.bins[class]
	if b.hi == b.lo {
		if bytes := int64(binCapacity(class)) * int64(sizeOf(class)); takeCredit(bytes, false) {
			c.credit += bytes
			b.hi += uint16(binCapacity(class) * slotBytes)
		}
	}
	return b.hi != b.lo
}

func (c *cache) refund() { creditTaken.Add(-c.credit) }

// at returns the slot at an offset between a bin's lo and hi. Such offsets come
// only from newCache and open, so the bounds check of an index is spared.
func (c *cache) at(offset uint32) *block {
	return (*block)(unsafe.Add(unsafe.Pointer(&c.slots), offset))
}

// The four methods below are inlined in the fast paths, where each saved
// instruction shows. Taking the address of the bin would cost two.

func (c *cache) empty(class uint32) bool { return c.bins[class].top.Get() == uint32(c.bins[class].lo) }
func (c *cache) full(class uint32) bool  { return c.bins[class].top.Get() == uint32(c.bins[class].hi) }

// pop takes the block that was freed last. The bin must not be empty.
func (c *cache) pop(class uint32) block {
	return *c.at(c.bins[class].top.Set(c.bins[class].top.Get() - slotBytes))
}

// push adds a block to a bin that is not full.
func (c *cache) push(class uint32, blk block) {
	*c.at(c.bins[class].top.Set(c.bins[class].top.Get()+slotBytes) - slotBytes) = blk
}

func (c *cache) contents(b *bin) []block {
	return c.slots[uint32(b.lo)/slotBytes : b.top.Get()/slotBytes]
}

// refill fills the bin of class up to half from sh, which is locked.
func (c *cache) refill(sh *shard, class uint8) {
	if b := &c.bins[class]; c.open(class) {
		if top, half := b.top.Get()/slotBytes, (uint32(b.lo)+uint32(b.hi))/2/slotBytes; top < half {
			b.top.Set((top + uint32(sh.take(class, c.slots[top:half]))) * slotBytes)
		}
	}
}

// add puts in a block with the given span key, and reports false if it has no room.
func (c *cache) add(key uint16, blk block) bool {
	if class := uint32(key) ^ c.key; class < sizeclass.Bound {
		if !c.open(uint8(class)) || c.full(class) {
			return false
		}
		c.push(class, blk)
		return true
	}
	outgoing := c.outgoing.Get() + uint32(sizeOf(classOf(key)))
	if c.full(outbox) || outgoing > outboxBytes {
		return false
	}
	c.outgoing.Set(outgoing)
	c.push(outbox, blk)
	return true
}

// A batch has room for what spill takes out of a cache.
type batch [max(maxBin/2, outboxBlocks) + 1]block

// spill takes in a block that add had no room for, and returns those that must go
// back to their spans instead: the older half of its bin, or the whole outbox.
func (c *cache) spill(key uint16, blk block, out *batch) []block {
	class := uint32(key) ^ c.key
	if class >= sizeclass.Bound {
		class = outbox
		c.outgoing.Set(0)
	}
	b := &c.bins[class]
	held := c.contents(b)
	if class == outbox || len(held) == 0 {
		b.top.Set(uint32(b.lo))
		return append(append(out[:0], held...), blk)
	}
	n := copy(out[:], held[:len(held)/2])
	b.top.Set(uint32(b.lo) + uint32(copy(held, held[n:]))*slotBytes)
	c.push(class, blk)
	return out[:n]
}

// count adds the cached blocks to t. Any goroutine may call it.
func (c *cache) count(t *tally) {
	t.bytes += int64(c.outgoing.Peek())
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		t.add(int((b.top.Peek()-uint32(b.lo))/slotBytes), sizeOf(class)) // the size is 0 for the outbox
	}
}
