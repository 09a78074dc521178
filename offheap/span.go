package offheap

import (
	"math/bits"

	"github.com/quarry/quarry/offheap/internal/bitset"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A span records each of its blocks twice, and neither record is in the block:
//
//   - A bit says that the span has the block. The shard's lock guards it.
//   - A state byte says whether the program has it. Whoever has the block may
//     write it, so Alloc and Free need no lock and no atomic operation.
//
// A block that neither has is in a cache.

// A state says whether a small block is live.
type state uint8

const (
	stateFresh state = iota // never handed out, and all zero
	stateFree               // may hold old bytes
	stateLive
)

// A block is a small block outside its span.
type block struct{ start, stateAt mem.Addr }

func (b block) state() *state { return mem.At[state](b.stateAt) }

// handOut marks b live and returns the state that it had.
func (b block) handOut() state {
	was := *b.state()
	*b.state() = stateLive
	return was
}

// grant hands out b, and says whether its first size bytes may be dirty.
func (b block) grant(size int) pageheap.Grant {
	if b.handOut() == stateFresh {
		size = 0
	}
	return pageheap.Grant{Start: b.start, DirtyTo: size}
}

// spanKey packs a shard and a class, so that one comparison with a cache's key
// both checks the shard and leaves the class. It is the low half of the key in
// each of a span's entries, and the high half is the span's number of blocks.
func spanKey(shard int, class uint8) uint16 { return uint16(shard)*sizeclass.Bound + uint16(class) }

func keyAt(a mem.Addr) uint16         { return uint16(pageheap.EntryOf(a).Key()) }
func blocksIn(entryKey uint32) uint32 { return entryKey >> 16 }
func shardOf(key uint16) int          { return int(key / sizeclass.Bound) }
func classOf(key uint16) uint8        { return uint8(key % sizeclass.Bound) }
func sizeOf(class uint8) int          { return int(sizeclass.Table[class%sizeclass.Bound].Size) }

// divide returns the index in its span of the block that holds a, and whether a
// is its first byte. e is the entry for a; outside a span, exact is false.
func divide(e *pageheap.Entry, a mem.Addr) (index uint32, exact bool) {
	return sizeclass.Divide(uint32(a)-e.Start, e.Reciprocal)
}

// blockAt returns the block that starts at a, given its entry and its index.
func blockAt(e *pageheap.Entry, a mem.Addr, index uint32) block {
	return block{a, pageheap.SegmentBase(a) + mem.Addr(e.States+index)}
}

func spanRequest(class uint8, shelf int) pageheap.Request {
	return pageheap.Request{Size: int(sizeclass.Table[class].Pages) << pageheap.PageShift, Align: 1, Shelf: shelf}
}

// bitsAt returns the address of a span's bits, which follow its record.
func bitsAt(r *pageheap.Run) mem.Addr { return mem.AddrAt(r).Plus(sizeclass.NoteHeader) }

func freeBits(r *pageheap.Run, c *sizeclass.Class) bitset.Set {
	return mem.Slice[uint64](bitsAt(r), c.BitWords())
}

// spanEntry returns the entry for each page of a span.
func spanEntry(r *pageheap.Run, key uint16) pageheap.Entry {
	c, start := &sizeclass.Table[classOf(key)], r.Start()
	states := bitsAt(r).Plus(c.BitWords() * 8)
	if c.StateInSpan {
		states = start.Plus(int(c.Blocks) * int(c.Size))
	}
	e := pageheap.Entry{Reciprocal: c.Reciprocal, Start: uint32(start), States: uint32(states % pageheap.SegmentSize)}
	return e.WithKey(uint32(c.Blocks)<<16 | uint32(key))
}

// cutSpan cuts a new run into blocks, which are all in the span.
func cutSpan(g pageheap.Grant, key uint16) *pageheap.Run {
	c, r := &sizeclass.Table[classOf(key)], pageheap.RunAt(g.Start)
	e, entries := spanEntry(r, key), r.Entries()
	for i := range entries {
		entries[i] = e
	}
	r.Free = c.Blocks
	free := freeBits(r, c)
	free[len(free)-1] = 0
	free.AddRange(0, int(c.Blocks))

	initial := stateFresh
	if g.DirtyTo > 0 {
		initial = stateFree
	}
	fill(blockAt(&e, g.Start, 0).stateAt.Bytes(int(c.Blocks)), byte(initial))
	return r
}

func fill(b []byte, v byte) {
	b[0] = v
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

// takeBlocks moves blocks from a span to dst until either runs out, and returns
// how many it moved.
func takeBlocks(r *pageheap.Run, class uint8, dst []block) int {
	start, size := r.Start(), sizeOf(class)
	states := blockAt(pageheap.EntryOf(start), start, 0).stateAt
	dst = dst[:min(len(dst), int(r.Free))]
	r.Free -= uint16(len(dst))
	for first, n := 0, 0; n < len(dst); first += 64 {
		at := mem.At[uint64](bitsAt(r).Plus(first >> 3))
		word := *at
		for ; word != 0 && n < len(dst); word, n = word&(word-1), n+1 {
			index := first + bits.TrailingZeros64(word)
			dst[n] = block{start.Plus(index * size), states.Plus(index)}
		}
		*at = word
	}
	return len(dst)
}
