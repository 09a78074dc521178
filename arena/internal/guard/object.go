package guard

import "unsafe"

// Object returns the address of the heap object that p points into, or 0 if p
// points elsewhere: at static data, or at memory that the GC does not manage.
func Object(p unsafe.Pointer) uintptr { return ObjectAt(uintptr(p)) }

// ObjectAt is [Object] for an address, whose object the caller keeps alive.
func ObjectAt(address uintptr) uintptr {
	base, _, _ := findObject(address, 0, 0)
	return base
}

// No public API tells static data from the heap. The runtime keeps this name
// and signature for outside callers (go.dev/issue/67401).
//
//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOff uintptr) (base uintptr, span unsafe.Pointer, index uintptr)
