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

	// The outbox has the place of class 0 among the bins. Its blocks are not handed
	// out again, or two Ps would keep writing one CPU cache line of state bytes.
	outbox       = 0
	outboxBlocks = 64
	outboxBytes  = 256 << 10

	cacheBlocks = 4000
	blockBytes  = uint32(unsafe.Sizeof(block{}))

	// The caches of all heaps share baseCredit bytes, and creditPerP more for each
	// P. A new cache claims cacheCredit. Each bin claims its capacity when it opens.
	baseCredit  = 64 << 20
	creditPerP  = 4 << 20
	cacheCredit = int64(unsafe.Sizeof(cache{})) + outboxBytes
)

var creditClaimed, creditBound atomic.Int64

// claimCredit claims so many bytes of credit, and reports whether it could. With
// refresh it first reads GOMAXPROCS, which takes a lock and so rules out a pin.
func claimCredit(bytes int64, refresh bool) bool {
	if refresh {
		creditBound.Store(baseCredit + creditPerP*int64(runtime.GOMAXPROCS(0)))
	}
	claimed := creditClaimed.Load()
	return claimed+bytes <= creditBound.Load() && creditClaimed.CompareAndSwap(claimed, claimed+bytes)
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

	blocks [cacheBlocks]block
}

// A bin is a stack in its cache's blocks, from lo up to top, with room up to hi.
// All three are offsets in bytes. A bin is closed, with hi == lo, until it has credit.
type bin struct {
	top    pin.Counter
	lo, hi uint16
}

func (b *bin) open(blocks uint32) { b.hi = b.lo + uint16(blocks*blockBytes) }

func binCapacity(class uint8) uint32 {
	if class == outbox {
		return outboxBlocks
	}
	return uint32(min(max(binBytes/sizeOf(class), minBin), maxBin))
}

// newCache returns a cache for which the caller has claimed cacheCredit.
func newCache(slot, shard int) *cache {
	c := &cache{key: uint32(spanKey(shard, 0)), slot: slot, credit: cacheCredit}
	next := uint32(0)
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		b.lo, b.hi = uint16(next), uint16(next)
		b.top.Set(next)
		next += binCapacity(class) * blockBytes
	}
	c.bins[outbox].open(outboxBlocks)
	return c
}

// open reports whether the bin of class is open, and opens it if credit allows.
func (c *cache) open(class uint8) bool {
	b := &c.bins[class]
	if b.hi == b.lo {
		if bytes := int64(binCapacity(class)) * int64(sizeOf(class)); claimCredit(bytes, false) {
			c.credit += bytes
			b.open(binCapacity(class))
		}
	}
	return b.hi != b.lo
}

func (c *cache) refund() { creditClaimed.Add(-c.credit) }

// at returns the element of blocks at an offset between a bin's lo and hi. Only
// newCache and open set those, within the array, so it skips the bounds check.
func (c *cache) at(offset uint32) *block {
	return (*block)(unsafe.Add(unsafe.Pointer(&c.blocks), offset))
}

// The four methods below are inlined in Alloc and Free. They repeat c.bins[class]
// because a pointer to the bin would cost two more instructions.

func (c *cache) empty(class uint32) bool { return c.bins[class].top.Get() == uint32(c.bins[class].lo) }
func (c *cache) full(class uint32) bool  { return c.bins[class].top.Get() == uint32(c.bins[class].hi) }

// pop takes the block that was freed last. The bin must not be empty.
func (c *cache) pop(class uint32) block {
	top := c.bins[class].top.Get() - blockBytes
	blk := *c.at(top)
	c.bins[class].top.Set(top)
	return blk
}

// push adds a block to a bin that is not full.
func (c *cache) push(class uint32, blk block) {
	top := c.bins[class].top.Get()
	*c.at(top) = blk
	c.bins[class].top.Set(top + blockBytes)
}

func (c *cache) contents(b *bin) []block {
	return c.blocks[uint32(b.lo)/blockBytes : b.top.Get()/blockBytes]
}

// refill fills the bin of class up to half from sh, which is locked.
func (c *cache) refill(sh *shard, class uint8) {
	if b := &c.bins[class]; c.open(class) {
		if top, half := b.top.Get()/blockBytes, (uint32(b.lo)+uint32(b.hi))/2/blockBytes; top < half {
			b.top.Set((top + uint32(sh.take(class, c.blocks[top:half]))) * blockBytes)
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
	b.top.Set(uint32(b.lo) + uint32(copy(held, held[n:]))*blockBytes)
	c.push(class, blk)
	return out[:n]
}

// count adds the cached blocks to t. Any goroutine may call it.
func (c *cache) count(t *tally) {
	t.bytes += int64(c.outgoing.Peek())
	for class := range uint8(sizeclass.Count) {
		b := &c.bins[class]
		t.add(int((b.top.Peek()-uint32(b.lo))/blockBytes), sizeOf(class)) // the size is 0 for the outbox
	}
}
