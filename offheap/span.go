package offheap

import (
	"math/bits"

	"github.com/quarry/quarry/offheap/internal/bitset"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A span is a run that is cut into blocks of one class. It records each block
// twice, and neither record is in the block:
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
type block struct{ start, stateAt addr }

func (b block) state() *state { return at[state](b.stateAt) }

// spanKey packs a shard and a class, so that one comparison with a cache's key
// both checks the shard and leaves the class.
func spanKey(shard int, class uint8) uint32 { return uint32(shard)*sizeclass.Bound + uint32(class) }

func shardOf(key uint32) int   { return int(key / sizeclass.Bound) }
func classOf(key uint32) uint8 { return uint8(key % sizeclass.Bound) }
func sizeOf(class uint8) int   { return int(sizeclass.Table[class%sizeclass.Bound].Size) }

// locate returns the index in its span of the block that holds a, and whether a
// small block starts at a. pg is the entry for a, and may be of any kind.
func (pg *page) locate(a addr) (index uint32, ok bool) {
	index, exact := pg.divide(a)
	return index, exact && index < uint32(pg.blocks)
}

// divide is locate, short of checking that the span has so many blocks.
func (pg *page) divide(a addr) (index uint32, exact bool) {
	return sizeclass.Divide(uint32(a%segmentSize)-uint32(pg.first)<<pageShift, pg.reciprocal)
}

// stateAt returns the address of a state byte of the span that holds a.
func (pg *page) stateAt(a addr, index uint32) addr { return segmentBase(a) + addr(pg.states+index) }

// liveBlock returns the live small block that starts at a, if there is one. a
// must lie in a segment.
func liveBlock(a addr) (b block, ok bool) {
	pg := pageOf(a)
	index, ok := pg.locate(a)
	b = block{a, pg.stateAt(a, index)}
	return b, ok && *b.state() == stateLive
}

// freeBits returns the bits of the span that starts at page first.
func (s *segment) freeBits(first int, c *sizeclass.Class) bitset.Set {
	return s.notes[first*noteWords+sizeclass.NoteHeader/8:][:c.BitWords()]
}

// spanEntry returns the entry for each page of the span that starts at page first.
func (s *segment) spanEntry(first int, key uint32) page {
	c := &sizeclass.Table[classOf(key)]
	states := notesOffset + first*sizeclass.NoteBytes + sizeclass.NoteHeader + c.BitWords()*8
	if c.StateInSpan {
		states = first<<pageShift + int(c.Blocks)*int(c.Size)
	}
	return page{reciprocal: c.Reciprocal, states: uint32(states), key: key, first: uint16(first), blocks: c.Blocks}
}

// initSpan cuts a grant into blocks, which are all in the span.
func initSpan(g grant, key uint32) {
	c := &sizeclass.Table[classOf(key)]
	s, lo, hi := g.run.extent()
	entry := s.spanEntry(lo, key)
	for i := lo; i < hi; i++ {
		s.pages[i] = entry
	}

	g.run.free = c.Blocks
	free := s.freeBits(lo, c)
	free[len(free)-1] = 0
	free.AddRange(0, int(c.Blocks))

	initial := stateFresh
	if g.dirtyTo > 0 {
		initial = stateFree
	}
	fill(entry.stateAt(addrAt(s), 0).bytes(int(c.Blocks)), byte(initial))
}

func fill(b []byte, v byte) {
	b[0] = v
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

// takeBlocks moves blocks from a span to dst until either runs out, and returns
// how many it moved.
func (r *run) takeBlocks(class uint8, dst []block) int {
	c := &sizeclass.Table[class]
	s, lo, _ := r.extent()
	start := s.pageAddr(lo)
	states := s.pages[lo].stateAt(start, 0)
	dst = dst[:min(len(dst), int(r.free))]
	r.free -= uint16(len(dst))

	free, n := s.freeBits(lo, c), 0
	for i, word := range free {
		for ; word != 0 && n < len(dst); word, n = word&(word-1), n+1 {
			index := i*64 + bits.TrailingZeros64(word)
			dst[n] = block{start.plus(index * int(c.Size)), states.plus(index)}
		}
		free[i] = word
	}
	return n
}

// putBlock moves b back to its span, whose page entry is pg, and returns the
// span. It returns nil if the span has the block already.
func putBlock(pg *page, b block) *run {
	index := uint32(b.stateAt%segmentSize) - pg.states
	if index >= uint32(pg.blocks) {
		return nil
	}
	s, first := segmentOf(b.start), int(pg.first)
	word := &s.notes[first*noteWords+sizeclass.NoteHeader/8+int(index/64)]
	bit := uint64(1) << (index % 64)
	if *word&bit != 0 {
		return nil
	}
	*word |= bit
	r := s.run(first)
	r.free++
	return r
}

// rekey moves a span to another shard. Both must be locked.
func (r *run) rekey(key uint32) {
	s, lo, hi := r.extent()
	for i := lo; i < hi; i++ {
		s.pages[i].storeKey(key)
	}
}
