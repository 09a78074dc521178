// Package records stores entries of an offmap.Map, packed end to end in an Allocator.
//
// A record is a header, a part of fixed size and text, padded to a multiple of 4 bytes.
// The header is the text's length, and a bit that says if the record was deleted.
//
//	│ header (4 bytes) │ fixed part │ text │ padding │
//
// Records lie in chunks, which are blocks of the Allocator. New records are
// appended to one of them, the tail. A large record has a chunk to itself.
//
// A deleted record leaves a gap. When less than half of a chunk is live, its
// records move to the tail and the chunk is freed. That needs no new memory: if
// the tail fills up, the rest slide to the front of their own chunk, which becomes
// the tail. So deleting gives memory back even when the Allocator is full.
package records

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/offmap/internal/raw"
)

const (
	headerSize = 4
	deletedBit = 1 << 31
	unit       = 4 // records start at multiples of this

	// FixedAt is the offset of a record's fixed part.
	FixedAt = headerSize

	maxRecord = math.MaxInt32 - headerSize - unit // for the fixed part and the text

	offsetBits = 14
	chunkBits  = 22

	// PlaceBits is how many bits a Place takes.
	PlaceBits = chunkBits + offsetBits
)

// A Place locates a record: the number of its chunk, and its offset in units.
type Place uint64

func placeOf(chunk, offset int) Place { return Place(chunk)<<offsetBits | Place(offset/unit) }

func (p Place) chunk() int  { return int(p >> offsetBits) }
func (p Place) offset() int { return int(p%(1<<offsetBits)) * unit }

// A Store holds records. Set its exported fields before use.
type Store struct {
	chunks    []chunk // in the Allocator. Number 0 is never used, and stands for none.
	FixedSize int
	Allocator quarry.Allocator

	// Moving is called before each move of a record. It must not change the Store.
	Moving func(r Record, to Place)

	tail       int   // the chunk that records are appended to
	unused     int   // the first of a list of chunk numbers that are free for reuse
	sought     int   // where the latest search for a chunk with gaps ended
	held, live int64 // the sums of size and live over the chunks that records share

	cursors []*Cursor  // some may be closed
	opening sync.Mutex // guards cursors among readers
}

// A Record is the bytes of a live record. It is valid until the next Append or
// Delete.
type Record struct{ Bytes raw.Array[byte] }

// At returns the record at a place.
func (s *Store) At(p Place) Record { return Record{s.chunks[p.chunk()].block.From(p.offset())} }

// Started reports whether the Store has ever had a record.
func (s *Store) Started() bool { return s.chunks != nil }

func (s *Store) sizeOf(r Record) int { return padded(s.FixedSize + int(r.Uint32(0)&^deletedBit)) }

func (r Record) deleted() bool { return r.Uint32(0)&deletedBit != 0 }

// Uint32 reads a number at offset 0, where the text's length is, or at FixedAt.
func (r Record) Uint32(offset int) uint32 { return raw.Uint32(r.Bytes.From(offset)) }

// Contents are what a record is made from. Its text is Key and then Value.
type Contents struct {
	Fixed      []byte
	Key, Value string
}

// size returns the size of the record, or 0 if it would be too large.
func (c *Contents) size() int {
	if len(c.Key) > maxRecord-len(c.Fixed) || len(c.Value) > maxRecord-len(c.Fixed)-len(c.Key) {
		return 0
	}
	return padded(len(c.Fixed) + len(c.Key) + len(c.Value))
}

func (c *Contents) write(b []byte) {
	binary.NativeEndian.PutUint32(b, uint32(len(c.Key)+len(c.Value)))
	b = b[headerSize:]
	b = b[copy(b, c.Fixed):]
	if b = b[bulk.CopyString(b, c.Key):]; c.Value != "" {
		bulk.CopyString(b, c.Value)
	}
}

// Append adds a record. If it fails, the Store has the same records as before.
// Either way, they may have moved.
func (s *Store) Append(c *Contents) (_ Place, err error) {
	size, n := c.size(), s.tail
	if size == 0 {
		return 0, fmt.Errorf("%w: an offmap entry must be under 2 GiB", quarry.ErrSize)
	}
	if size > maxShared || !s.tailFits(size) {
		if n, err = s.chunkFor(size); err != nil {
			return 0, err
		}
	}
	if len(s.cursors) != 0 {
		s.fence(n, int(s.chunks[n].end))
	}
	p, b := s.extend(n, size)
	c.write(b)
	return p, nil
}

// Overwrite replaces a record in place if its size stays the same, and reports whether it does.
func (s *Store) Overwrite(p Place, c *Contents) bool {
	r, size := s.At(p), c.size()
	if size != s.sizeOf(r) {
		return false
	}
	c.write(r.Bytes.Slice(size))
	return true
}

// Delete deletes a record. Others may move.
func (s *Store) Delete(p Place) {
	n := p.chunk()
	c := &s.chunks[n]
	if c.private {
		s.release(n)
		return
	}
	r := s.At(p)
	size := s.sizeOf(r)
	binary.NativeEndian.PutUint32(r.Bytes.Slice(headerSize), r.Uint32(0)|deletedBit)
	c.live -= int32(size)
	s.live -= int64(size)
	if p.offset() == int(c.front) {
		for ; c.live != 0 && r.deleted(); r = s.At(placeOf(n, int(c.front))) {
			c.front += uint16(s.sizeOf(r))
		}
	}
	switch {
	case n != s.tail && c.live < c.size/2:
		if !s.tailFits(int(c.live)) {
			s.packTail() // it is about to be left behind
		}
		s.evacuate(n)
	case s.live == 0 && c.size > minChunk:
		s.release(n) // the tail was sized for a larger store
	case c.live == 0:
		c.front, c.end = 0, 0
	}
}

// padded returns the size of a record whose parts have n bytes.
func padded(n int) int { return (headerSize + n + unit - 1) &^ (unit - 1) }

// extend adds size live bytes to chunk n, which has room for them.
func (s *Store) extend(n, size int) (Place, []byte) {
	c := &s.chunks[n]
	offset := int(c.end)
	c.end += int32(size)
	c.live += int32(size)
	if !c.private {
		s.live += int64(size)
	}
	return placeOf(n, offset), c.block.Slice(int(c.size))[offset:c.end]
}

// evacuate moves the live records of chunk n to the tail, and frees the chunk. If
// they do not all fit there, or n is the tail, it closes the chunk's gaps instead
// and makes it the tail.
func (s *Store) evacuate(n int) {
	c := &s.chunks[n]
	end := int(c.end)
	s.fence(s.tail, int(s.chunks[s.tail].end))
	s.live -= int64(c.live)
	c.front, c.end, c.live = 0, 0, 0
	for offset := 0; offset < end; {
		from := placeOf(n, offset)
		r := s.At(from)
		size := s.sizeOf(r)
		if offset += size; r.deleted() {
			continue
		}
		if !s.tailFits(size) {
			s.setTail(n)
		}
		s.Rescue(from)
		if to, b := s.extend(s.tail, size); to != from {
			s.Moving(r, to)
			copy(b, r.Bytes.Slice(size))
		}
	}
	s.fence(n, 0)
	if n != s.tail {
		s.release(n)
	}
}
