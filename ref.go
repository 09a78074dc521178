package quarry

import "unsafe"

// A Ref is a link to a T in an [Allocator]. The GC does not treat it as a
// pointer, so [New] and [MakeSlice] accept types with Ref fields, and lists, trees
// and graphs can lie wholly in an Allocator:
//
//	type Node struct {
//		Key         int64
//		Left, Right quarry.Ref[Node]
//	}
//
// A Ref is one word. Two are equal if they link to the same value, and the zero
// Ref links to nothing.
//
// A Ref keeps nothing alive. For as long as it is used, the allocator must stay
// reachable and hold on to its memory, as this module's allocators do. A deferred
// Close is enough. A Ref is an address, so it means nothing to another process.
type Ref[T any] struct {
	_       [0]*T // takes no space; it forbids converting to a Ref of another type
	address uintptr
}

// zeroSized is what every Ref to a value of size 0 links to.
var zeroSized uint64

// NewRef returns a link to a zero T in a, to be released with [FreeRef]. Its
// errors are those of [New].
func NewRef[T any](a Allocator) (Ref[T], error) {
	p, err := New[T](a)
	if err != nil {
		return Ref[T]{}, err
	}
	if unsafe.Sizeof(*p) == 0 {
		return Ref[T]{address: uintptr(unsafe.Pointer(&zeroSized))}, nil
	}
	return Ref[T]{address: uintptr(unsafe.Pointer(p))}, nil
}

// FreeRef releases the value that r links to, and invalidates every copy of r and
// every pointer from [Ref.Get]. The zero Ref is ignored.
func FreeRef[T any](a Allocator, r Ref[T]) { Free(a, r.Get()) }

// Get returns a pointer to the value, or nil for the zero Ref.
func (r Ref[T]) Get() *T {
	// The address stays valid: the allocator keeps the block alive, and Go moves only
	// stacks, where a block that came through the Allocator interface cannot be.
	// The word is read as a pointer, not converted to one, because checkptr
	// rejects a conversion when the block is on the Go heap.
	return *(**T)(unsafe.Pointer(&r.address))
}
