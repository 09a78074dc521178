package arena

import (
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// A Type is a type that is known only at run time, prepared for allocation.
type Type struct {
	t    reflect.Type
	elem *shape.Type
	kind kind
}

// TypeOf returns the Type for t.
func TypeOf(t reflect.Type) *Type { return &Type{t, shape.From(t), reflected{shape.From(t)}} }

// AllocType returns n consecutive zero values of type t.
func (a *Arena) AllocType(t *Type, n int) unsafe.Pointer {
	if a == nil || n == 0 || t.elem.Size == 0 {
		return shape.MakeRun(t.t, n).Start
	}
	return a.alloc(&request{
		elem: t.elem, kind: t.kind, form: sliceData,
		size: t.elem.Size * uintptr(n), align: alignment(t.elem.Size, uintptr(t.t.Align())),
	})
}

// ReallocType resizes the oldN values of type t at p.
func (a *Arena) ReallocType(t *Type, p unsafe.Pointer, oldN, newN int) unsafe.Pointer {
	if newN <= oldN && p != nil {
		return p
	}
	q := a.AllocType(t, newN)
	reflect.Copy(reflect.SliceAt(t.t, q, newN), reflect.SliceAt(t.t, p, oldN))
	return q
}

// MakeSliceValue is [MakeSlice] for the slice type t.
func MakeSliceValue(a *Arena, t reflect.Type, len, cap int) reflect.Value {
	return reflect.SliceAt(t.Elem(), a.AllocType(TypeOf(t.Elem()), cap), cap).Slice(0, len).Convert(t)
}
