package guard

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/internal/shape"
)

// PoisonByte fills all that is not a pointer in a poisoned value.
const PoisonByte = 0xdb

// trapSize leaves room for the offset of a field or an element.
const trapSize = 1 << 20

// Trap returns what poisoned pointers are set to: the start of a mapping that
// cannot be accessed, or nil where there is none. A pattern such as 0xdeaddead
// would be fatal to the GC.
var Trap = sync.OnceValue(func() unsafe.Pointer { return osmem.Trap(trapSize) })

// InTrap reports whether an address is that of a poisoned pointer, or near it.
func InTrap(address uintptr) bool { return Trap() != nil && address-uintptr(Trap()) < trapSize }

// Poison overwrites r so that following any reference in it faults, and all
// else reads as PoisonByte.
func Poison(r shape.Run) {
	bytes := unsafe.Slice((*byte)(r.Start), r.Size())
	slots, done := shape.Slots(r.Elem), uintptr(0)
	for start := uintptr(0); len(slots) > 0 && start < r.Size(); start += r.Elem.Size {
		for _, s := range slots {
			fill(bytes[done : start+s.Offset])
			poisonSlot(unsafe.Add(r.Start, start+s.Offset), s.Type)
			done = start + s.Offset + s.Type.Size()
		}
	}
	fill(bytes[done:])
}

func fill(b []byte) {
	for i := range b {
		b[i] = PoisonByte
	}
}

// poisonSlot stores pointers as pointers: the GC must see the old ones go.
func poisonSlot(p unsafe.Pointer, t reflect.Type) {
	trap := Trap()
	if trap == nil {
		reflect.NewAt(t, p).Elem().SetZero()
		return
	}
	// Lengths stay, so that a comparison reads the bytes, but are never 0.
	switch t.Kind() {
	case reflect.String:
		s := (*string)(p)
		*s = unsafe.String((*byte)(trap), min(max(len(*s), 1), trapSize))
	case reflect.Slice:
		s := (*[]byte)(p)
		*s = unsafe.Slice((*byte)(trap), min(max(len(*s), 1), trapSize))
	case reflect.Interface:
		*(*[2]unsafe.Pointer)(p) = [2]unsafe.Pointer{trap, trap}
	default:
		*(*unsafe.Pointer)(p) = trap
	}
}
