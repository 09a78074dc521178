// Package chunk takes an arena's memory from the Go heap, in sizes that fill
// Go's size classes exactly.
package chunk

import (
	"math"
	"math/bits"
	"slices"
)

const (
	ptrSize = bits.UintSize / 8

	// MaxSize bounds a request, so that rounding it up cannot overflow. No Go
	// heap can satisfy a larger one.
	MaxSize = min(1<<46, math.MaxInt/8*7)

	pageSize = 8 << 10 // what the runtime rounds large objects to
	stepBits = 4       // large sizes come in 1<<stepBits steps per doubling

	// An object that holds pointers starts with a header of the runtime's if its
	// size is above minHeadered and its class is at most maxSmall.
	header      = 8
	minHeadered = ptrSize * bits.UintSize
	maxSmall    = 32 << 10
)

// smallSizes is a subset of the runtime's size classes.
var smallSizes = [...]uintptr{
	16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256,
	320, 384, 448, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 10240, 12288, 14336,
	16384, 18432, 20480, 21760, 24576, 27264, 28672, maxSmall,
}

// A Class is a chunk size. Larger classes are larger sizes, and there are only
// some hundreds, which matters because [Anchored] needs a type for each.
type Class int16

// classes is more than the Class of MaxSize, rounded up.
const classes = len(smallSizes) + 32<<stepBits

// ClassOf returns the smallest class of at least size bytes.
func ClassOf(size uintptr) Class {
	if size <= 256 {
		return Class((max(size, 1) - 1) / 16)
	}
	if size <= 512 {
		return Class(16 + (size-257)/64)
	}
	if size <= maxSmall {
		i, _ := slices.BinarySearch(smallSizes[:], size)
		return Class(i)
	}
	// Count pages as a float counts: the top bits, and how far they are shifted.
	pages := (size - 1) / pageSize
	shift := max(bits.Len(uint(pages))-stepBits-1, 0)
	return Class(len(smallSizes) + shift<<stepBits + int(pages>>shift) - maxSmall/pageSize)
}

// Size returns the bytes that a chunk of class c takes from the heap.
func (c Class) Size() uintptr {
	if int(c) < len(smallSizes) {
		return smallSizes[c]
	}
	n := int(c) - len(smallSizes) + maxSmall/pageSize
	shift := max(n>>stepBits-1, 0)
	return uintptr(n-shift<<stepBits+1) << shift * pageSize
}

// A Format is what the GC sees of a chunk.
type Format uint8

const (
	Unscanned Format = iota // nothing
	Scanned                 // every pointer, as in a []T
	Anchor                  // one leading word; see [Anchored]
)

// Room returns how many bytes a chunk of class c has for values.
func (f Format) Room(c Class) uintptr {
	size := c.Size()
	if f != Unscanned && size > minHeadered && size < maxSmall {
		size -= header
	}
	if f == Anchor {
		size -= anchorSize
	}
	return size
}

// Fit returns the smallest class with room for size bytes of values.
func (f Format) Fit(size uintptr) Class {
	c := ClassOf(size)
	if f.Room(c) < size {
		c++
	}
	return c
}
