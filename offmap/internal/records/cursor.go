package records

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// A Cursor goes through the records that a Store had when it was opened, in the order in
// which they lie, so that the CPU can fetch them ahead. The Store may change meanwhile.
// The Cursor passes over whatever is written later, which includes the records that move.
// If it has not yet reached one of those, it hands it to rescue before it moves.
type Cursor struct {
	store  *Store
	fences map[int]int // where to stop in each chunk that was written to or freed

	// The chunk of each step is step^start. A random start keeps a caller that deletes the
	// first record of some kind, again and again, from crossing ever more of the others.
	step, steps, start int

	block       raw.Array[byte] // of this step's chunk
	offset, end int             // of the records in it that are still to come

	// Closing only sets this to nil, so that it is safe beside a change to the Store.
	rescue atomic.Pointer[func(Record)]
}

// Open returns a Cursor, which must be closed. Several readers may call it at once.
func (s *Store) Open(rescue func(Record)) *Cursor {
	c := &Cursor{store: s, step: -1, steps: len(s.chunks), start: rand.IntN(len(s.chunks))}
	c.rescue.Store(&rescue)
	s.opening.Lock()
	defer s.opening.Unlock()
	s.cursors = append(s.openCursors(), c)
	return c
}

// Close ends the calls of rescue.
func (c *Cursor) Close() { c.rescue.Store(nil) }

func (s *Store) openCursors() []*Cursor {
	s.cursors = slices.DeleteFunc(s.cursors, func(c *Cursor) bool { return c.rescue.Load() == nil })
	return s.cursors
}

// Next returns the next record, or false after the last.
func (c *Cursor) Next() (r Record, ok bool) {
	goruntime.Inline(func() {
		for c.offset < c.end || c.nextChunk() {
			r = Record{c.block.From(c.offset)}
			ok = !r.deleted()
			if c.offset += c.store.sizeOf(r); ok {
				return
			}
		}
	})
	return r, ok
}

func (c *Cursor) nextChunk() bool {
	for c.step++; c.step < c.steps; c.step += c.stride() {
		n := c.step ^ c.start // the number of chunks is a power of two
		chunk := &c.store.chunks[n]
		if c.block, c.offset, c.end = chunk.block, int(chunk.front), c.fenced(n, int(chunk.end)); c.offset < c.end {
			return true
		}
	}
	return false
}

// stride returns how many steps to go on by, from a chunk that has nothing to give. It passes
// over a whole range of unused chunks, of which a Store that has shrunk can have millions.
func (c *Cursor) stride() int {
	width := 1
	for c.step&width == 0 && 2*width < c.steps && !c.store.anyUsed(c.step^c.start, 2*width) {
		width *= 2
	}
	return width
}

// fenced returns an offset in chunk n, or the fence if that comes first.
func (c *Cursor) fenced(n, offset int) int {
	if fence, ok := c.fences[n]; ok {
		return min(fence, offset)
	}
	return offset
}

// fence makes the cursors pass over chunk n from an offset on.
func (s *Store) fence(n, offset int) {
	for _, c := range s.openCursors() {
		if c.fences == nil {
			c.fences = map[int]int{}
		}
		if c.fences[n] = c.fenced(n, offset); n == c.step^c.start {
			c.end = min(c.end, offset)
		}
	}
}

// Rescue hands a record to the cursors that have yet to reach it. Call it before
// deleting one that a newer record replaces.
func (s *Store) Rescue(p Place) {
	for _, c := range s.cursors {
		step := p.chunk() ^ c.start
		ahead := step > c.step || step == c.step && p.offset() >= c.offset
		if rescue := c.rescue.Load(); rescue != nil && ahead && p.offset() < c.fenced(p.chunk(), maxChunk) {
			(*rescue)(s.At(p))
		}
	}
}
