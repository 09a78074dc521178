package offheap

import (
	"sync/atomic"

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

	cacheSlots = 4096 // a power of two, so that masking spares a bounds check
)

// A cache holds the free blocks of one P. Only the goroutine pinned to
// that P may use it, except that anyone may peek at its counters, end a spill
// or lock its shelf. It has no pointers, so the garbage collector never scans it.
type cache struct {
	key         uint32      // spanKey of its shard and class 0
	outboxBytes pin.Counter // the sizes of the blocks in the outbox
	bins        [sizeclass.Bound]bin
	slots       [cacheSlots]block
	shelf       shelf

	// Spilled blocks go back to their spans, or to the page heap, after the P is
	// unpinned. A drain waits until as many spills have ended as have begun.
	spillsBegun uint32
	spillsEnded atomic.Uint32
}

// A bin is a stack of blocks in slots[lo:top], with room up to hi.
type bin struct {
	top    pin.Counter
	lo, hi uint16
}

func binCapacity(class uint8) int {
	if class == outbox {
		return outboxBlocks
	}
	return min(max(binBytes/sizeOf(class), minBin), maxBin)
}

func newCache(shard int) *cache {
	c := &cache{key: spanKey(shard, 0)}
	next := uint16(0)
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		b.lo, b.hi = next, next+uint16(binCapacity(class))
		b.top.Set(uint32(b.lo))
		next = b.hi
	}
	return c
}

func (c *cache) bin(class uint8) *bin { return &c.bins[class%sizeclass.Bound] }

func (b *bin) empty() bool { return b.top.Get() == uint32(b.lo) }
func (b *bin) full() bool  { return b.top.Get() == uint32(b.hi) }

// pop takes the block that was freed last. The bin must not be empty.
func (c *cache) pop(b *bin) block {
	top := b.top.Get() - 1
	b.top.Set(top)
	return c.slots[top%cacheSlots]
}

// route returns the bin for a block with the given span key, which must then be
// pushed or spilled.
func (c *cache) route(key uint32) *bin {
	class := key ^ c.key
	if class >= sizeclass.Bound {
		c.outboxBytes.Set(c.outboxBytes.Get() + sizeclass.Table[classOf(key)].Size)
		return &c.bins[outbox]
	}
	return &c.bins[class]
}

// push adds a block to a bin that is not full.
func (c *cache) push(b *bin, blk block) {
	top := b.top.Get()
	c.slots[top%cacheSlots] = blk
	b.top.Set(top + 1)
}

// refill fills the bin of class up to half from sh, which is locked.
func (c *cache) refill(sh *shard, class uint8) {
	b := &c.bins[class]
	if top, half := b.top.Get(), uint32(b.lo+b.hi)/2; top < half {
		b.top.Set(top + uint32(sh.take(class, c.slots[top:half])))
	}
}

// A batch has room for what spill takes out of a cache.
type batch [max(maxBin/2, outboxBlocks+1)]block

// spill takes in blk, for which b had no room, and returns the blocks that must
// go back to their spans instead: the older half of a bin, or the whole outbox.
func (c *cache) spill(b *bin, blk block, out *batch) []block {
	held := c.slots[b.lo:b.hi]
	if b == &c.bins[outbox] {
		b.top.Set(uint32(b.lo))
		c.outboxBytes.Set(0)
		return append(append(out[:0], held...), blk)
	}
	n := copy(out[:], held[:len(held)/2])
	kept := copy(held, held[n:])
	held[kept] = blk
	b.top.Set(uint32(b.lo) + uint32(kept) + 1)
	return out[:n]
}

// contents returns the blocks of a bin.
func (c *cache) contents(class uint8) []block {
	b := &c.bins[class]
	return c.slots[b.lo:b.top.Get()]
}

// peek counts the cached blocks, from any goroutine.
func (c *cache) peek() tally {
	t := tally{
		blocks: int64(c.shelf.count.Peek()),
		bytes:  int64(c.shelf.pages.Peek())<<pageShift + int64(c.outboxBytes.Peek()),
	}
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		t.add(int(b.top.Peek())-int(b.lo), sizeOf(class)) // 0 for the outbox
	}
	return t
}
