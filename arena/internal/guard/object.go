package guard

import "unsafe"

// Object returns the address of the heap object that p points into, or 0 if p
// points elsewhere: at static data, or at memory that the GC does not manage.
//
// It takes no uintptr, because p may point into a stack. That can move at any call,
// and findObject ends the process if it is given the old address.
func Object(p unsafe.Pointer) uintptr {
	base, _, _ := findObject(uintptr(p), 0, 0)
	return base
}

// No public API tells static data from the heap. The runtime keeps this name
// and signature for outside callers (go.dev/issue/67401).
//
//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOff uintptr) (base uintptr, span unsafe.Pointer, index uintptr)
