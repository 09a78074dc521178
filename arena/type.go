package arena

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// A Type is a type that is known only at run time, prepared for allocation. It is
// safe to share among goroutines and arenas. Get one from [TypeOf].
type Type struct {
	elem        *goruntime.Type
	size, align uintptr
}

var types shape.Cache[Type]

// TypeOf returns the Type for t. It panics if t is nil, or is a program's own
// implementation of the interface.
func TypeOf(t reflect.Type) *Type { return typeOf("TypeOf", t) }

func typeOf(caller string, t reflect.Type) *Type {
	checkType(caller, t)
	return types.Get(shape.From(t), func(t reflect.Type) Type {
		return Type{shape.From(t), t.Size(), uintptr(t.Align())}
	})
}

func checkType(caller string, t reflect.Type) {
	if t == nil {
		panic("arena: " + caller + " of a nil type")
	}
	if !goruntime.HasDescriptor(t) {
		panic(fmt.Sprintf("arena: %s of a %T, which is not one of package reflect's types", caller, t))
	}
}

// NewValue returns a pointer to a new zero value of type t in a, as
// [reflect.New] does on the heap. It panics as [TypeOf] does.
func NewValue(a *Arena, t reflect.Type) reflect.Value {
	return reflect.NewAt(t, a.AllocType(typeOf("NewValue", t), 1))
}

// MakeSliceValue is [MakeSlice] for the slice type t, as [reflect.MakeSlice] is
// for the heap. It panics if t is not a slice type.
//
// A reflect.Value keeps a slice's header behind a pointer. That header is in a
// too, so the Value itself is invalid after a Reset.
func MakeSliceValue(a *Arena, t reflect.Type, len, cap int) reflect.Value {
	checkType("MakeSliceValue", t)
	if t.Kind() != reflect.Slice {
		panic(fmt.Sprintf("arena: MakeSliceValue of %v, which is not a slice type", t))
	}
	type header = sliceHeader // for every t, so that they share a lane
	elem := shape.From(t.Elem())
	if a != nil && 0 <= len && len <= cap {
		// Check the limit for the elements and the header together, so that a refusal takes neither.
		padding := alignOf(elem) - 1
		if is32Bit {
			padding = max(padding, elem.Size) + unsafe.Sizeof(header{}) // see lane.fit
		}
		a.mustAdmit(int64(byteSize(elem, cap)) + int64(unsafe.Sizeof(header{})) + int64(padding))
	}
	p := placeSlow(a, elem, len, cap, sliceData)
	return reflect.ValueOf(shape.From(t).Box(unsafe.Pointer(NewFrom(a, header{p, len, cap}))))
}

// AllocType returns n consecutive zero values of type t. The GC sees their
// pointers, as it does those of [New]. The result is not nil, even if n is 0.
// AllocType panics if n is negative or the size overflows.
func (a *Arena) AllocType(t *Type, n int) unsafe.Pointer {
	return inlineOuter(func() unsafe.Pointer {
		if t == nil {
			panic(badType)
		}
		return place(a, t.elem, t.size, t.align, n, n, oneValue)
	})
}

// ReallocType resizes the oldN values of type t at p, which may come from
// anywhere, to newN, and zeroes those that it adds. If they end where a's last
// allocation of that kind does, they grow in place while the chunk has room.
// Otherwise they grow by being copied, and the old values stay valid. A nil p with
// an oldN of 0 allocates.
//
// Shrinking returns p. For the last allocation it also takes the rest off Used,
// unless newN is 0, and the rest is then invalid.
//
// ReallocType panics as [Arena.AllocType] does. In a checked arena it also panics,
// with an error, if p points at values that a checked arena has released.
func (a *Arena) ReallocType(t *Type, p unsafe.Pointer, oldN, newN int) unsafe.Pointer {
	switch {
	case t == nil || t.elem == nil:
		panic(badType)
	case oldN < 0 || newN < 0:
		panic(fmt.Sprintf("arena: ReallocType with negative count %d", min(oldN, newN)))
	case p == nil && oldN != 0:
		panic(fmt.Sprintf("arena: ReallocType of a nil pointer with old count %d", oldN))
	case p == nil || oldN == 0 && newN > 0:
		return a.AllocType(t, newN)
	}
	a.observeUse(p)
	r := request{elem: t.elem, form: sliceData, size: byteSize(t.elem, newN), align: alignOf(t.elem)}
	return a.realloc(p, byteSize(t.elem, oldN), &r)
}
