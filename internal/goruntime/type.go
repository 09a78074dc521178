// Package goruntime holds all that Quarry knows of the insides of Go's runtime: the
// layout of type descriptors and interfaces, the functions that it links to by
// name, and assembly.
//
// The layout is checked when the program starts. On a release of Go where it
// differs, the program panics before any memory has been handed out.
package goruntime

import (
	"reflect"
	"unsafe"
)

// A Type is the head of a runtime type descriptor (internal/abi.Type). Its
// address identifies the type.
//
// Package reflect cannot say whether a type holds pointers without walking it. And
// with the type known at the call site, the compiler folds these fields into constants.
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

// An Interface has the layout of every interface value.
type Interface struct {
	Type *Type // in an interface with methods, this points at a method table instead
	Data unsafe.Pointer
}

// Pointee returns the descriptor of T, given a (*T)(nil). It is not generic, so the
// compiler does not compile it again for each T.
func Pointee(p any) *Type {
	return (*pointerType)(unsafe.Pointer((*Interface)(unsafe.Pointer(&p)).Type)).elem
}

// Descriptor returns the descriptor of t, which is what a reflect.Type points at.
func Descriptor(t reflect.Type) *Type { return (*Type)((*Interface)(unsafe.Pointer(&t)).Data) }

// HasDescriptor reports whether t is fit for [Descriptor]. A struct that embeds a
// reflect.Type is one too, but points at no descriptor.
func HasDescriptor(t reflect.Type) bool {
	return reflect.TypeOf(t) == reflect.TypeOf(reflect.TypeFor[int]())
}

// Reflect is the inverse of [Descriptor].
func (t *Type) Reflect() reflect.Type { return reflect.TypeOf(t.Box(nil)) }

// Direct reports whether an interface holds a value of the type in its data
// word, rather than a pointer to it: whether the type is one pointer.
func (t *Type) Direct() bool {
	return t.Size == unsafe.Sizeof(uintptr(0)) && t.PtrBytes != 0
}

// Box returns an interface value whose dynamic value is the t at p, with no
// copy. t must be neither [Type.Direct] nor an interface type.
func (t *Type) Box(p unsafe.Pointer) (v any) {
	*(*Interface)(unsafe.Pointer(&v)) = Interface{t, p}
	return v
}
