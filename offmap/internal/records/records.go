// Package records stores the string keys of an offmap.Map, each with its value,
// packed end to end in an Allocator.
//
// A record is a header, a value and a key, padded to a multiple of 4 bytes. The
// header is the key's length, and a bit that says if the record was deleted.
//
//	│ header (4 bytes) │ value │ key │ padding │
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

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/offmap/internal/raw"
)

const (
	headerSize = 4
	deletedBit = 1 << 31
	unit       = 4 // records start at multiples of this

	// MaxRecord bounds the sum of a key's length and a value's size.
	MaxRecord = math.MaxInt32 - headerSize - unit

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
	ValueSize int
	Allocator quarry.Allocator

	// Moved is called for each record that moves. The key is valid only during
	// the call, which must not use the Store.
	Moved func(key string, from, to Place)

	tail       int   // the chunk that records are appended to
	unused     int   // the first of a list of chunk numbers that are free for reuse
	sought     int   // where the latest search for a chunk with gaps ended
	held, live int64 // the sums of size and live over the chunks that records share
}

// A Record is the bytes of a live record. It is valid until the next Append or
// Delete, and so are its key and value. Its methods inline, and must be given the
// Store's ValueSize.
type Record struct{ bytes raw.Array[byte] }

// At returns the record at a place.
func (s *Store) At(p Place) Record { return Record{s.chunks[p.chunk()].block.From(p.offset())} }

// Value returns the record's value.
func (r Record) Value(valueSize int) []byte {
	return r.bytes.Slice(headerSize + valueSize)[headerSize:]
}

// Key returns the record's key.
func (r Record) Key(valueSize int) string {
	// Slicing from the record's start never makes a pointer past the chunk's end,
	// even for an empty key.
	return raw.Text(r.bytes, headerSize+valueSize+raw.Uint32(r.bytes))[headerSize+valueSize:]
}

// KeyLen returns the length of the record's key.
func (r Record) KeyLen() int { return raw.Uint32(r.bytes) }

// KeyBytes returns where the record's key starts. Unlike the result of Key, that
// does not depend on the header, so the CPU can fetch both at once.
func (r Record) KeyBytes(valueSize int) raw.Array[byte] { return r.bytes.From(headerSize + valueSize) }

// Append adds a record. If it fails, the Store has the same records as before.
// Either way, they may have moved.
func (s *Store) Append(key string, value []byte) (Place, error) {
	if len(key) > MaxRecord-s.ValueSize {
		return 0, fmt.Errorf("%w: a key of %d bytes with a value of %d", quarry.ErrSize, len(key), s.ValueSize)
	}
	size, n := s.recordSize(len(key)), s.tail
	if size > maxShared || !s.tailFits(size) {
		var err error
		if n, err = s.chunkFor(size); err != nil {
			return 0, err
		}
	}
	p, b := s.extend(n, size)
	binary.NativeEndian.PutUint32(b, uint32(len(key)))
	b = b[headerSize:]
	bulk.CopyString(b[copy(b, value):], key)
	return p, nil
}

// Delete deletes a record. Others may move.
func (s *Store) Delete(p Place) {
	n := p.chunk()
	c := &s.chunks[n]
	if c.private {
		s.release(n)
		return
	}
	header := c.bytes()[p.offset():]
	length := binary.NativeEndian.Uint32(header)
	binary.NativeEndian.PutUint32(header, length|deletedBit)
	size := s.recordSize(int(length))
	c.live -= int32(size)
	s.live -= int64(size)
	switch {
	case n != s.tail && c.live < c.size/2:
		if !s.tailFits(int(c.live)) {
			s.packTail() // it is about to be left behind
		}
		s.evacuate(n)
	case s.live == 0 && c.size > minChunk:
		s.release(n) // the tail was sized for a larger store
	case c.live == 0:
		c.end = 0
	}
}

func (s *Store) recordSize(keyLength int) int {
	return (headerSize + s.ValueSize + keyLength + unit - 1) &^ (unit - 1)
}

// extend adds size live bytes to chunk n, which has room for them.
func (s *Store) extend(n, size int) (Place, []byte) {
	c := &s.chunks[n]
	offset := int(c.end)
	c.end += int32(size)
	c.live += int32(size)
	if !c.private {
		s.live += int64(size)
	}
	return placeOf(n, offset), c.bytes()[offset:c.end]
}

// evacuate moves the live records of chunk n to the tail, and frees the chunk. If
// they do not all fit there, or n is the tail, it closes the chunk's gaps instead
// and makes it the tail.
func (s *Store) evacuate(n int) {
	c := &s.chunks[n]
	old := c.bytes()[:c.end]
	s.live -= int64(c.live)
	c.end, c.live = 0, 0
	for offset := 0; offset < len(old); {
		header := binary.NativeEndian.Uint32(old[offset:])
		length := int(header &^ deletedBit)
		size := s.recordSize(length)
		if header&deletedBit == 0 {
			if !s.tailFits(size) {
				s.setTail(n)
			}
			to, b := s.extend(s.tail, size)
			copy(b, old[offset:])
			if from := placeOf(n, offset); from != to {
				s.Moved(raw.View(b[headerSize+s.ValueSize:][:length]), from, to)
			}
		}
		offset += size
	}
	if n != s.tail {
		s.release(n)
	}
}
