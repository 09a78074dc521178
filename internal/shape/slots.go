package shape

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

// A Slot is a part of a value that holds one reference: a pointer, string,
// slice, map, channel, func or interface.
type Slot struct {
	Offset uintptr
	Type   reflect.Type
	Kind   reflect.Kind

	// Word is the offset of the pointer. An interface's is its second word: the
	// first leads to a type, and types are never collected.
	Word uintptr

	elem       *Type // what a pointer, string or slice refers to
	hasMethods bool  // an interface's first word leads to a method table
	slogData   bool
}

func newSlot(t reflect.Type, off uintptr) Slot {
	s := Slot{Offset: off, Type: t, Kind: t.Kind(), Word: off}
	switch s.Kind {
	case reflect.Pointer, reflect.Slice:
		s.elem, s.slogData = From(t.Elem()), isSlogData(t)
	case reflect.String:
		s.elem = Of[byte]()
	case reflect.Interface:
		s.Word += unsafe.Offsetof(goruntime.Interface{}.Data)
		s.hasMethods = t.NumMethod() > 0
	}
	return s
}

// isSlogData recognises the string or group in a slog.Value: a pointer to the
// first element, in an interface that follows a uint64 with their number.
// Programs store these without a thought of unsafe, so they must work.
func isSlogData(t reflect.Type) bool {
	return t.PkgPath() == "log/slog" && (t.Name() == "stringptr" || t.Name() == "groupptr")
}

var slotCache Cache[[]Slot]

// Slots returns the slots of t in address order. The result is shared.
func Slots(t *Type) []Slot {
	if t.PtrBytes == 0 {
		return nil
	}
	return *slotCache.Get(t, func(t reflect.Type) []Slot { return appendSlots(nil, t, 0) })
}

func appendSlots(slots []Slot, t reflect.Type, off uintptr) []Slot {
	switch {
	case From(t).PtrBytes == 0:
	case t.Kind() == reflect.Array:
		for i := range uintptr(t.Len()) {
			slots = appendSlots(slots, t.Elem(), off+i*t.Elem().Size())
		}
	case t.Kind() != reflect.Struct:
		slots = append(slots, newSlot(t, off))
	case isAtomicPointer(t):
		slots = append(slots, newSlot(t.Field(0).Type.Elem(), off))
	default:
		for f := range t.Fields() {
			slots = appendSlots(slots, f.Type, off+f.Offset)
		}
	}
	return slots
}

// isAtomicPointer recognises atomic.Pointer[T], which holds an unsafe.Pointer
// and names its real type in a leading field of type [0]*T.
func isAtomicPointer(t reflect.Type) bool {
	if t.PkgPath() != "sync/atomic" || !From(t).Direct() {
		return false
	}
	first := t.Field(0).Type
	return first.Kind() == reflect.Array && first.Elem().Kind() == reflect.Pointer
}

// PathTo returns the selectors, such as ".Rows[2].Name", that lead to the slot
// at offset off in t.
func PathTo(t reflect.Type, off uintptr) string {
	switch t.Kind() {
	case reflect.Array:
		size := t.Elem().Size()
		return fmt.Sprintf("[%d]%s", off/size, PathTo(t.Elem(), off%size))
	case reflect.Struct:
		for f := range t.Fields() {
			if off-f.Offset < f.Type.Size() {
				return "." + f.Name + PathTo(f.Type, off-f.Offset)
			}
		}
	}
	return ""
}
