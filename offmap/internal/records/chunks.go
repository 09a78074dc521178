package records

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/raw"
)

const (
	minChunk  = 256
	maxChunk  = unit << offsetBits
	maxShared = maxChunk / 8 // a larger record has a chunk to itself
)

var errTooManyChunks = fmt.Errorf("%w: the offmap.Map has as many bytes of strings as it can address", quarry.ErrLimit)

// A chunk describes one block of records. If its size is 0 there is no block, and
// live is the next number in the list of unused chunks.
type chunk struct {
	block   raw.Array[byte]
	size    int32
	end     int32  // where its records end
	live    int32  // the bytes of those that are not deleted
	front   uint16 // where the first of those is, so that a Cursor need not look for it
	private bool   // it holds one large record

	// rangeUsed is not about this chunk alone. It says whether any has a block, in the
	// range that has this one at its middle: 4 to 7 for number 6, and 0 to 7 for number 4.
	rangeUsed bool
}

// anyUsed reports whether any chunk has a block, in the aligned range of width numbers
// that holds n. width is a power of two.
func (s *Store) anyUsed(n, width int) bool {
	if width == 1 {
		return s.chunks[n].size != 0
	}
	return s.chunks[n&-width+width/2].rangeUsed
}

// setChunk gives chunk n a block, or takes it away.
func (s *Store) setChunk(n int, c chunk) {
	s.chunks[n] = c
	for half := 1; half < len(s.chunks); half *= 2 {
		s.chunks[n&-half|half].rangeUsed = s.anyUsed(n, half) || s.anyUsed(n^half, half)
	}
}

func (s *Store) tailFits(size int) bool {
	return s.tail != 0 && size <= int(s.chunks[s.tail].size-s.chunks[s.tail].end)
}

// setTail makes n the tail. The old tail is freed if it is empty, since no later
// Delete would come to it.
func (s *Store) setTail(n int) {
	if s.tail != 0 && s.chunks[s.tail].live == 0 {
		s.release(s.tail)
	}
	s.tail = n
}

// packTail closes the gaps of a tail that is less than half live. It comes before
// any change of tail: no later Delete need come to the old one, which could then
// stay for a single record.
func (s *Store) packTail() {
	if t := s.tail; t != 0 && s.chunks[t].live < s.chunks[t].size/2 {
		s.evacuate(t)
	}
}

// chunkFor returns a chunk with room for a record that does not go in the tail.
func (s *Store) chunkFor(size int) (int, error) {
	if size > maxShared {
		return s.newChunk(size, true)
	}
	if s.packTail(); s.tailFits(size) {
		return s.tail, nil
	}
	// Chunks grow with the store, so that a small one holds little.
	want := max(int(min(s.live/4, maxChunk)), 4*size, minChunk)
	n, err := s.newChunk(1<<bits.Len(uint(want-1)), false)
	if err == nil {
		s.setTail(n)
		return n, nil
	}
	if (errors.Is(err, quarry.ErrLimit) || errors.Is(err, quarry.ErrSize)) && s.reuseGaps(size) {
		return s.tail, nil
	}
	return 0, err
}

// reuseGaps makes room in the tail for a record when no new chunk can be had, by
// closing the gaps of an old one. It takes only a chunk that is at least an eighth
// free, which bounds the copying for each byte gained. It searches only if the
// store as a whole is that free, so that there is such a chunk to find.
func (s *Store) reuseGaps(size int) bool {
	if s.held-s.live < s.held/8 {
		return false
	}
	for range s.chunks {
		s.sought = (s.sought + 1) % len(s.chunks)
		if c := &s.chunks[s.sought]; !c.private && int(c.size-c.live) >= max(int(c.size/8), size) {
			if s.sought != s.tail {
				s.setTail(s.sought)
			}
			s.evacuate(s.sought)
			return true
		}
	}
	return false
}

func (s *Store) newChunk(size int, private bool) (int, error) {
	if s.unused == 0 {
		if err := s.addNumbers(); err != nil {
			return 0, err
		}
	}
	block, err := raw.NewArray[byte](s.Allocator, size, unit)
	if err != nil {
		return 0, err
	}
	n := s.unused
	s.unused = int(s.chunks[n].live)
	s.setChunk(n, chunk{block: block, size: int32(size), private: private})
	if !private {
		s.held += int64(size)
	}
	return n, nil
}

// addNumbers doubles the list of chunks, of which none is unused.
func (s *Store) addNumbers() error {
	n := max(2*len(s.chunks), 4)
	if n > 1<<chunkBits {
		return errTooManyChunks
	}
	doubled, err := quarry.MakeSlice[chunk](s.Allocator, n, n)
	if err != nil {
		return err
	}
	for i, c := range s.chunks { //nolint:staticcheck // unlike copy, a loop can be preempted
		doubled[i] = c
	}
	for i := n - 1; i >= max(len(s.chunks), 1); i-- {
		doubled[i].live, s.unused = int32(s.unused), i
	}
	quarry.FreeSlice(s.Allocator, s.chunks)
	s.chunks = doubled
	return nil
}

// release frees chunk n, in which nothing is live unless it is private.
func (s *Store) release(n int) {
	s.fence(n, 0)
	c := &s.chunks[n]
	c.block.Free(s.Allocator, int(c.size))
	if !c.private {
		s.held -= int64(c.size)
	}
	s.setChunk(n, chunk{live: int32(s.unused)})
	s.unused = n
	if n == s.tail {
		s.tail = 0
	}
}

// Free releases all memory. The Store must not be used again.
func (s *Store) Free() {
	for n := range s.chunks {
		if s.chunks[n].size != 0 {
			s.release(n)
		}
	}
	quarry.FreeSlice(s.Allocator, s.chunks)
}
