// Package raw holds all of offmap's unsafe code: arrays in an Allocator that can
// be linked from an Allocator, and views of pointer-free values as bytes.
package raw

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/goruntime"
)

// An Array is a block of an Allocator, viewed as values of the pointer-free type
// T. Like a [quarry.Ref], it is an address that the GC does not follow, and it is
// sound for the same reasons. It does not know its length: its owner does.
type Array[T any] struct{ address uintptr }

// NewArray returns n values, which may hold old bytes. n and the size of T must
// be positive.
func NewArray[T any](a quarry.Allocator, n, align int) (Array[T], error) {
	if n > math.MaxInt/SizeOf[T]() {
		return Array[T]{}, fmt.Errorf("%w: %d values of %d bytes", quarry.ErrSize, n, SizeOf[T]())
	}
	b, err := a.AllocUninit(n*SizeOf[T](), align)
	if err != nil {
		return Array[T]{}, err
	}
	return Array[T]{uintptr(unsafe.Pointer(unsafe.SliceData(b)))}, nil
}

// At returns value i, with no bounds check.
func (v Array[T]) At(i int) *T {
	var p *T // never dereferenced: Sizeof does not evaluate
	address := v.address + uintptr(i)*unsafe.Sizeof(*p)
	return *(**T)(unsafe.Pointer(&address))
}

// From returns the values from i on, with no bounds check.
func (v Array[T]) From(i int) Array[T] { return Array[T]{v.address + uintptr(i*SizeOf[T]())} }

// Slice returns the first n values.
func (v Array[T]) Slice(n int) []T { return unsafe.Slice(v.At(0), n) }

// Free releases an array of n values.
func (v Array[T]) Free(a quarry.Allocator, n int) { quarry.FreeSlice(a, v.Slice(n)) }

// IndexOf returns the index of the value that holds p, in an array that starts at first.
// The addresses are only compared.
func IndexOf[T, U any](first *T, p *U) int {
	return int((uintptr(unsafe.Pointer(p)) - uintptr(unsafe.Pointer(first))) / max(unsafe.Sizeof(*first), 1))
}

// SizeOf returns the size of a T. It is a constant in the compiled code.
func SizeOf[T any]() int {
	var p *T // never dereferenced
	return int(unsafe.Sizeof(*p))
}

// Bytes views *p as bytes. T must hold no pointers if they are to be written.
func Bytes[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// Load copies the bytes of b from offset on into *p, which must hold no pointers. They
// need not be aligned. It has none of the checks of unsafe.Slice, so it is a plain move.
func Load[T any](p *T, b Array[byte], offset int) {
	n := int(unsafe.Sizeof(*p))
	copy((*[maxArray]byte)(unsafe.Pointer(p))[:n:n], (*(**[maxArray]byte)(unsafe.Pointer(&b.address)))[offset:offset+n:offset+n])
}

const maxArray = math.MaxInt32 - 1

// String views *p, whose underlying type must be string, as a string.
func String[T any](p *T) *string { return (*string)(unsafe.Pointer(p)) }

// View returns b as a string, with no copy. The string must not be kept while b
// changes.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Integer returns *p, whose underlying type must be an integer, without its sign.
func Integer[T any](p *T) uint64 {
	switch unsafe.Sizeof(*p) {
	case 8:
		return *(*uint64)(unsafe.Pointer(p))
	case 4:
		return uint64(*(*uint32)(unsafe.Pointer(p)))
	case 2:
		return uint64(*(*uint16)(unsafe.Pointer(p)))
	}
	return uint64(*(*uint8)(unsafe.Pointer(p)))
}

// Uint32 reads the first four bytes of b, which must be 4-aligned.
func Uint32(b Array[byte]) uint32 { return **(**uint32)(unsafe.Pointer(&b.address)) }

// Text views the first n bytes of b as a string, as [View] does.
func Text(b Array[byte], n int) string {
	return unsafe.String(*(**byte)(unsafe.Pointer(&b.address)), n)
}

// WordSize is the number of bytes that [Word] reads.
const WordSize = 8

// Word reads the eight bytes of s from i on, with no bounds check.
func Word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// HasPrefix reports whether b, which has at least len(s) bytes, starts with s. It is
// inlined, where == is a call.
func HasPrefix(b Array[byte], s string) (same bool) {
	goruntime.Inline(func() {
		// If s is empty b may be the end of its block, and so is not read as a pointer.
		p, q := (*unsafe.Pointer)(unsafe.Pointer(&b.address)), unsafe.Pointer(unsafe.StringData(s))
		switch n := len(s); {
		case n >= WordSize:
			for i := n - WordSize; i > 0; i -= WordSize {
				if *(*[WordSize]byte)(unsafe.Add(*p, i)) != *(*[WordSize]byte)(unsafe.Add(q, i)) {
					return
				}
			}
			same = *(*[WordSize]byte)(*p) == *(*[WordSize]byte)(q)
		case n >= 4:
			same = *(*[4]byte)(*p) == *(*[4]byte)(q) && *(*[4]byte)(unsafe.Add(*p, n-4)) == *(*[4]byte)(unsafe.Add(q, n-4))
		default:
			same = n == 0 || *(*byte)(*p) == s[0] && *(*byte)(unsafe.Add(*p, n/2)) == s[n/2] && *(*byte)(unsafe.Add(*p, n-1)) == s[n-1]
		}
	})
	return same
}
