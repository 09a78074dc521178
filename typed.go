package quarry

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/shape"
)

// This file and ref.go hold all of the package's unsafe code. Here a block is
// viewed as a pointer-free type and back. That is sound because the block has the
// type's size and alignment, and the GC has nothing to find in it under either view.

// New returns a pointer to a zero T in a, to be released with [Free]. If T
// holds a Go pointer (that includes strings, slices, maps, channels, funcs and
// interfaces), the error is [ErrPointers] and names the field.
//
// A value of 8 bytes or more is 8-aligned on every platform, as 64-bit atomics
// need. A value of size 0 takes no block.
func New[T any](a Allocator) (*T, error) {
	if shape.HasPointers[T]() {
		return nil, pointersError(reflect.TypeFor[T]())
	}
	size, align := layout[T]()
	if size == 0 {
		return new(T), nil
	}
	b, err := a.Alloc(size, align)
	if err != nil {
		return nil, err
	}
	return (*T)(unsafe.Pointer(unsafe.SliceData(b))), nil
}

// MakeSlice returns a slice in a, zeroed up to its capacity, to be released
// with [FreeSlice]. It refuses the types that [New] does, and returns [ErrSize]
// where make would panic.
//
// An append beyond the capacity moves the elements to the Go heap and leaves
// the block allocated: free the slice that MakeSlice returned.
func MakeSlice[T any](a Allocator, len, cap int) ([]T, error) {
	if shape.HasPointers[T]() {
		return nil, pointersError(reflect.TypeFor[T]())
	}
	size, align := layout[T]()
	overflow, bytes := bits.Mul(uint(size), uint(cap))
	if len < 0 || len > cap || overflow != 0 || bytes > math.MaxInt {
		return nil, fmt.Errorf("%w: []%v of length %d and capacity %d", ErrSize, reflect.TypeFor[T](), len, cap)
	}
	if bytes == 0 {
		return make([]T, len, cap), nil
	}
	b, err := a.Alloc(int(bytes), align)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap)[:len], nil
}

// NewString returns a copy of s in a, to be released with [FreeString]. The
// empty string takes no block.
func NewString[S ~string | ~[]byte](a Allocator, s S) (string, error) {
	if len(s) == 0 {
		return "", nil
	}
	b, err := a.AllocUninit(len(s), 1)
	if err != nil {
		return "", err
	}
	if len(s) <= bulk.Piece {
		copy(b, s)
	} else {
		// View s as bytes, which are only read. Whether s is a string or a slice,
		// its first word is their address.
		bulk.Copy(b, unsafe.Slice(*(**byte)(unsafe.Pointer(&s)), len(s)))
	}
	return unsafe.String(unsafe.SliceData(b), len(b)), nil
}

// Free releases a value from [New], and invalidates every pointer into it. A
// nil p is ignored.
func Free[T any](a Allocator, p *T) {
	if size, _ := layout[T](); p != nil && size != 0 {
		a.Free(unsafe.Slice((*byte)(unsafe.Pointer(p)), size))
	}
}

// FreeSlice releases a slice from [MakeSlice], and invalidates every slice of
// it. s may have been shortened, but must start where it did. A slice of
// capacity 0 is ignored.
func FreeSlice[T any](a Allocator, s []T) {
	if size, _ := layout[T](); cap(s) != 0 && size != 0 {
		a.Free(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*size))
	}
}

// FreeString releases a string from [NewString], and invalidates every copy
// and substring of it, such as a map key. The empty string is ignored, even if
// it was cut from a longer one.
func FreeString(a Allocator, s string) {
	if s != "" {
		a.Free(unsafe.Slice(unsafe.StringData(s), len(s)))
	}
}

// layout returns the size of T and the alignment to ask for. Asking for less
// than the default of 16 lets an allocator pack small values more tightly.
func layout[T any]() (size, align int) {
	var p *T // never dereferenced: Sizeof and Alignof do not evaluate
	size, align = int(unsafe.Sizeof(*p)), int(unsafe.Alignof(*p))
	if size >= 8 {
		align = max(align, 8) // 32-bit platforms align int64 to 4 only
	}
	return size, align
}

// isAligned reports whether b starts at a multiple of align, where 0 means 16.
// The address never becomes a pointer again.
func isAligned(b []byte, align int) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(cmp.Or(align, 16)) == 0
}

func pointersError(t reflect.Type) error {
	path, leaf := shape.FirstPointer(t)
	if path == "" {
		return fmt.Errorf("%w: %v", ErrPointers, t)
	}
	return fmt.Errorf("%w: %v%s has type %v", ErrPointers, t, path, leaf)
}
