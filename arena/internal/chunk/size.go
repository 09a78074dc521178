// Package chunk takes an arena's memory from the Go heap, in sizes that fill
// Go's size classes exactly.
package chunk

import (
	"math"
	"math/bits"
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

// smallSizes are the runtime's size classes, but for 8 and 24.
var smallSizes = [...]uintptr{
	16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512,
	576, 640, 704, 768, 896, 1024, 1152, 1280, 1408, 1536, 1792, 2048, 2304, 2688, 3072, 3200, 3456, 4096,
	4864, 5376, 6144, 6528, 6784, 6912, 8192, 9472, 9728, 10240, 10880, 12288, 13568, 14336, 16384,
	18432, 19072, 20480, 21760, 24576, 27264, 28672, maxSmall,
}

// smallClasses has the Class of each size up to maxSmall, in steps of 16 bytes.
var smallClasses = func() (classes [maxSmall/16 + 1]uint8) {
	c := uint8(0)
	for i := range classes {
		if uintptr(i)*16 > smallSizes[c] {
			c++
		}
		classes[i] = c
	}
	return classes
}()

// A Class is a chunk size. Larger classes are larger sizes, and there are only
// some hundreds, which matters because [Anchored] needs a type for each.
type Class int16

// ClassOf returns the smallest class of at least size bytes.
func ClassOf(size uintptr) Class {
	if size <= maxSmall {
		return Class(smallClasses[(size+15)/16])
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
	if f == Anchor {
		size += anchorSize
	}
	if f != Unscanned && size > minHeadered && size <= maxSmall-header {
		size += header
	}
	return ClassOf(size)
}
