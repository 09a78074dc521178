package chunk

import (
	"math/bits"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// anchorSize is a pointer, padded so that what follows is 8-aligned.
const anchorSize = 8

// anchoredTypes has the type of each Class that has been used. Package reflect
// keeps such types for ever, and so this may too.
var anchoredTypes [classes]atomic.Pointer[shape.Type]

// Anchored returns Anchor.Room(c) zeroed bytes that the GC does not scan, and
// any pointer into which keeps root alive.
//
// The chunk is a struct of a pointer and a byte array. The pointer comes first
// and the struct fills its size class exactly: the GC scans up to an object's
// last pointer, and repeats the type over any slack, so otherwise it would
// scan the whole chunk. It is returned untyped, as the caller carves it up.
func Anchored[T any](c Class, root *T) unsafe.Pointer {
	p := anchoredType(c).New(1)
	*(**T)(p) = root
	return unsafe.Add(p, anchorSize)
}

func anchoredType(c Class) *shape.Type {
	if t := anchoredTypes[c].Load(); t != nil {
		return t
	}
	t := shape.From(reflect.StructOf([]reflect.StructField{
		{Name: "Root", Type: reflect.TypeFor[unsafe.Pointer]()},
		{Name: "Data", Type: reflect.ArrayOf(int(Anchor.Room(c)+anchorSize-ptrSize), reflect.TypeFor[byte]())},
	}))
	anchoredTypes[c].Store(t)
	return t
}

type runKey struct {
	elem reflect.Type
	len  int
}

// runTypes maps a runKey to its reflect.Type.
var runTypes sync.Map

// AnchoredRun returns n zero values of type elem that the GC does scan, and any
// pointer into which keeps root alive. They are 8-aligned.
func AnchoredRun(elem reflect.Type, n int, root unsafe.Pointer) unsafe.Pointer {
	// Eight lengths per doubling bound the types that reflect keeps.
	step := 1 << max(bits.Len(uint(n))-4, 0)
	key := runKey{elem, (n + step - 1) &^ (step - 1)}
	t, ok := runTypes.Load(key)
	if !ok {
		t = reflect.StructOf([]reflect.StructField{
			{Name: "Root", Type: reflect.TypeFor[unsafe.Pointer]()},
			{Name: "Pad", Type: reflect.TypeFor[[anchorSize - ptrSize]byte]()},
			{Name: "Data", Type: reflect.ArrayOf(key.len, elem)},
		})
		runTypes.Store(key, t)
	}
	p := reflect.New(t.(reflect.Type)).UnsafePointer()
	*(*unsafe.Pointer)(p) = root
	return unsafe.Add(p, anchorSize)
}
