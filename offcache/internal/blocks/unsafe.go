package blocks

import "unsafe"

// This file has all of offcache's uses of unsafe. Its tables and its index lie
// in mapped memory, which comes as bytes, and are used as slices of structs.

// View returns b as values of type T, which must hold no pointer. b must be
// aligned for T, and long enough for one.
func View[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), len(b)/SizeOf[T]())
}

// SizeOf returns the bytes that a T takes.
func SizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// Borrow returns b as a string, to spare a key the copy that a conversion makes.
// The string must not be kept, nor read once b may have changed.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
