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
func SizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}
