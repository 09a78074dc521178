package tlsf

import (
	"math"
	"math/bits"
	"unsafe"
)

// This file holds all of the package's unsafe code.
//
// The free lists' links are stored in the region, which must hold no Go pointers.
// So they are offsets from one real pointer, the region's origin. A pointer made
// from the origin and an offset stays within the same object, and keeps it alive.
// A block's end is never made a pointer, because it may lie just past that object.

const (
	granule    = 16 // the unit of block sizes, and the alignment of every block
	headerSize = 8
	minBlock   = 32 // a header and a trailer

	freeBit     = 1
	prevFreeBit = 2
	flagBits    = granule - 1

	sizeBits = 40 // the tag takes the header's other 24

	maxRegion  = min(1<<sizeBits, math.MaxInt)
	maxRequest = maxRegion - 2*minBlock
)

// An offset locates a block's first usable byte. Adding the block's size gives
// its end, which is the offset of the next block.
type offset uintptr

// A trailer is the last part of a free block. A link to a block is the offset of
// the block's end. That is never 0, so 0 can mean no block.
type trailer struct {
	next offset // 0 in the last block of a list
	prev offset // in the first block of a list, the marker of its class
	size offset
}

// A memory turns one region's offsets into pointers and back.
type memory struct {
	origin unsafe.Pointer // the region's first block
}

// memoryAt returns the memory whose origin is region[i].
func memoryAt(region []byte, i uintptr) memory { return memory{unsafe.Pointer(&region[i])} }

// addressOf is for comparing and printing: the result never becomes a pointer.
func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (m memory) address(p offset) uintptr { return uintptr(m.origin) + uintptr(p) }

func (m memory) offsetOf(b []byte) offset { return offset(addressOf(b) - uintptr(m.origin)) }

// header returns the header of the block at p.
func (m memory) header(p offset) *uint64 { return (*uint64)(unsafe.Add(m.origin, p-headerSize)) }

// trailer returns the trailer of the free block that ends at p.
func (m memory) trailer(p offset) *trailer { return (*trailer)(unsafe.Add(m.origin, p-minBlock)) }

// bytes returns the n bytes at p. Slicing an array, unlike unsafe.Slice, costs
// nothing where the compiler knows the range of n. On mips an array must be shorter
// than maxRegion.
func (m memory) bytes(p offset, n int) []byte {
	return (*[maxRegion - headerSize]byte)(unsafe.Add(m.origin, p))[:n:n]
}

// lead returns how far past p the first block aligned to align can start. The
// bytes before it become a free block, so there must be none or at least minBlock.
func (m memory) lead(p, align offset) offset {
	n := -offset(m.address(p)) & (align - 1)
	if n == granule {
		n += align
	}
	return n
}

// sizeIn returns the block size that a header holds.
func sizeIn(header uint64) offset { return offset(header & (1<<sizeBits - granule)) }

// blockSize returns the size of the smallest block with n usable bytes.
// It rounds up to minBlock with a mask. A branch would often be mispredicted,
// because real programs mix tiny and larger sizes.
func blockSize(n int) offset {
	tiny := offset((n - granule + headerSize - 1) >> (bits.UintSize - 1)) // all ones if n and a header fit in one granule
	return (offset(n)+headerSize+flagBits)&^flagBits + tiny&granule
}
