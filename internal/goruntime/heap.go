package goruntime

import "unsafe"

// The runtime keeps the names and signatures in this file for outside callers
// (go.dev/issue/67401). The linker fails if one is gone.

// New returns n consecutive zero values of the type on the heap, as make does.
// The result is never nil. reflect.MakeSlice reaches the same function, but needs a
// slice type and allocates a header.
func (t *Type) New(n int) unsafe.Pointer { return newarray(t, n) }

//go:linkname newarray runtime.newarray
func newarray(t *Type, n int) unsafe.Pointer

// CopySlice is the builtin copy, for values of type t that hold pointers.
//
//go:linkname CopySlice runtime.typedslicecopy
//go:noescape
func CopySlice(t *Type, dst unsafe.Pointer, dstLen int, src unsafe.Pointer, srcLen int) int

// ClearPointers is the builtin clear, for size bytes of values that hold pointers.
//
//go:linkname ClearPointers runtime.memclrHasPointers
//go:noescape
func ClearPointers(p unsafe.Pointer, size uintptr)

// Object returns the address of the heap object that p points into, or 0 if p
// points elsewhere: at static data, or at memory that the GC does not manage. No
// public API tells those apart.
//
// It takes no uintptr, because p may point into a stack. That can move at any call,
// and findObject ends the process if it is given the old address.
func Object(p unsafe.Pointer) uintptr {
	base, _, _ := findObject(uintptr(p), 0, 0)
	return base
}

//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOff uintptr) (base uintptr, span unsafe.Pointer, index uintptr)
