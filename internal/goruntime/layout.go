package goruntime

import (
	"reflect"
	"runtime"
	"unsafe"
)

func init() {
	const word = unsafe.Sizeof(uintptr(0))
	type mixed struct {
		_ [3]uintptr
		_ *byte
		_ [5]uintptr
	}
	mustMatch(new([3]uint16), 0)
	mustMatch(new(uintptr), 0)
	mustMatch(new(mixed), 4*word)
	mustMatch(new(struct{ _ *int }), word)
}

// mustMatch panics unless the runtime describes what p points at as this package
// expects. That is a zero value, of which the first ptrBytes hold pointers.
func mustMatch(p any, ptrBytes uintptr) {
	if part := mismatch(p, Descriptor(reflect.TypeOf(p).Elem()), ptrBytes); part != "" {
		panic("quarry: " + runtime.Version() + " has changed the layout of " + part +
			", and Quarry would corrupt memory; upgrade Quarry, or build with an earlier release of Go")
	}
}

// mismatch names what is wrong with t as the descriptor of what p points at, or
// returns "". It follows no pointer that it has not compared with a known one.
func mismatch(p any, t *Type, ptrBytes uintptr) string {
	v := reflect.ValueOf(p)
	elem, zero := v.Type().Elem(), v.Elem().Interface()
	switch {
	case *(*Interface)(unsafe.Pointer(&p)) != Interface{Descriptor(v.Type()), v.UnsafePointer()}:
		return "interface values"
	case t.Size != elem.Size() || uintptr(t.PtrBytes) != ptrBytes || int(t.Align) != elem.Align():
		return "type descriptors"
	case Pointee(p) != t:
		return "the descriptors of pointer types"
	case t.Direct() != ((*Interface)(unsafe.Pointer(&zero)).Data == nil):
		return "values in interfaces"
	}
	return ""
}
