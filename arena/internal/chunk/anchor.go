package chunk

import (
	"math/bits"
	"reflect"
	"sync"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// anchorSize is a pointer, padded so that what follows is 8-aligned.
const anchorSize = 8

// Anchored returns Anchor.Room(c) zeroed bytes that the GC does not scan, and
// any pointer into which keeps root alive.
//
// The chunk is a struct of a pointer and a byte array. The pointer comes first
// and the struct fills its size class exactly: the GC scans up to an object's
// last pointer, and repeats the type over any slack, so otherwise it would
// scan the whole chunk. It is returned untyped, as the caller carves it up.
func Anchored[T any](c Class, root *T) unsafe.Pointer {
	return array{shape.Of[byte](), int(Anchor.Room(c))}.anchored(unsafe.Pointer(root))
}

// AnchoredRun returns n zero values of type elem that the GC does scan, and any
// pointer into which keeps root alive. They are 8-aligned.
func AnchoredRun(elem *shape.Type, n int, root unsafe.Pointer) unsafe.Pointer {
	// Eight lengths per doubling bound the types that reflect keeps.
	step := 1 << max(bits.Len(uint(n))-4, 0)
	return array{elem, (n + step - 1) &^ (step - 1)}.anchored(root)
}

type array struct {
	elem *shape.Type
	len  int
}

// anchoredTypes maps an array to the *shape.Type of its struct. Package reflect keeps
// such types for ever, and so this may too.
var anchoredTypes sync.Map

// anchored returns a new array, which follows a pointer to root in one heap object.
func (a array) anchored(root unsafe.Pointer) unsafe.Pointer {
	t, ok := anchoredTypes.Load(a)
	if !ok {
		t = shape.From(reflect.StructOf([]reflect.StructField{
			{Name: "Root", Type: reflect.TypeFor[unsafe.Pointer]()},
			{Name: "Pad", Type: reflect.TypeFor[[anchorSize - ptrSize]byte]()},
			{Name: "Data", Type: reflect.ArrayOf(a.len, a.elem.Reflect())},
		}))
		anchoredTypes.Store(a, t)
	}
	p := t.(*shape.Type).New(1)
	*(*unsafe.Pointer)(p) = root
	return unsafe.Add(p, anchorSize)
}
