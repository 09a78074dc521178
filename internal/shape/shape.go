// Package shape answers the questions that allocators ask about a type: its
// identity, and whether and where it holds pointers.
//
// It reads the head of the runtime's type descriptor, because reflect cannot
// say whether a type holds pointers without walking it. With the type known at
// the call site, the compiler folds those reads into constants.
package shape

import (
	"reflect"
	"unsafe"
)

// A Type is the head of a runtime type descriptor (internal/abi.Type). Its
// address identifies the type.
type Type struct {
	Size uintptr

	// PtrBytes is the length of the prefix that holds pointers, or 0. The
	// runtime has it as a uintptr, but the compiler folds the load of a uintptr
	// only for types of other packages.
	PtrBytes uint

	Hash  uint32 // well mixed, but not unique
	_     uint8
	Align uint8
}

// A pointerType is the descriptor of a pointer type (internal/abi.PtrType).
type pointerType struct {
	Type
	_    [2]unsafe.Pointer
	_    [2]int32
	elem *Type
}

// An iface is the layout of every interface value.
type iface struct {
	tab  *Type // the dynamic type, in an empty interface
	data unsafe.Pointer
}

// Of returns the descriptor of T.
func Of[T any]() *Type { return From(reflect.TypeFor[T]()) }

// Pointee returns the descriptor of T, given a (*T)(nil). Unlike [Of] it is not
// generic, so the compiler does not compile it again for each T.
func Pointee(p any) *Type {
	return (*pointerType)(unsafe.Pointer((*iface)(unsafe.Pointer(&p)).tab)).elem
}

// From returns the descriptor of t, which is what a reflect.Type points at.
func From(t reflect.Type) *Type { return (*Type)((*iface)(unsafe.Pointer(&t)).data) }

// IsDescriptor reports whether t is fit for [From]. A struct that embeds a
// reflect.Type is one too, but points at no descriptor.
func IsDescriptor(t reflect.Type) bool {
	return reflect.TypeOf(t) == reflect.TypeOf(reflect.TypeFor[int]())
}

// HasPointers reports whether a T holds anything that the GC must trace.
func HasPointers[T any]() bool { return Of[T]().PtrBytes != 0 }

// Reflect is the inverse of [From].
func (t *Type) Reflect() reflect.Type {
	var v any
	(*iface)(unsafe.Pointer(&v)).tab = t
	return reflect.TypeOf(v)
}

// Direct reports whether an interface holds a value of the type in its data
// word, rather than a pointer to it: whether the type is one pointer.
func (t *Type) Direct() bool {
	return t.Size == unsafe.Sizeof(uintptr(0)) && t.PtrBytes != 0
}

// Box returns an interface value whose dynamic value is the t at p, with no
// copy. t must be neither [Type.Direct] nor an interface type.
func (t *Type) Box(p unsafe.Pointer) (v any) {
	*(*iface)(unsafe.Pointer(&v)) = iface{t, p}
	return v
}

// New returns n consecutive zero values of the type on the heap, as make does.
// The result is never nil.
func (t *Type) New(n int) unsafe.Pointer { return newarray(t, n) }

// reflect.MakeSlice reaches the same function, but needs a slice type and
// allocates a header. The runtime keeps this name and signature for outside
// callers (go.dev/issue/67401).
//
//go:linkname newarray runtime.newarray
func newarray(t *Type, n int) unsafe.Pointer
