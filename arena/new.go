package arena

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// New returns a pointer to a new zero T in a. The common case is inlined at
// the caller, and takes a few instructions.
func New[T any](a *Arena) *T {
	// The closure leaves half of the inliner's budget to a constructor that calls New.
	return (*T)(inlineOuter(func() unsafe.Pointer {
		// An inlined call costs a no-op, unless its line has an instruction of its own.
		if t := goruntime.Pointee((*T)(nil)); a != nil {
			return place(a, t, unsafe.Sizeof(*(*T)(nil)), unsafe.Alignof(*(*T)(nil)), 1, 1, oneValue)
		}
		return unsafe.Pointer(new(T))
	}))
}

// NewFrom returns a pointer to a shallow copy of v in a.
func NewFrom[T any](a *Arena, v T) *T {
	p := New[T](a)
	*p = v
	return p
}

// Box returns any(v), with the copy of v that the conversion would put on the
// heap in a instead. Assert the result to get any other interface:
//
//	sort.Sort(arena.Box(a, byName(people)).(sort.Interface))
func Box[T any](a *Arena, v T) any {
	t := goruntime.Pointee((*T)(nil))
	if a == nil || t.Size == 0 || t.Direct() || isInterface[T]() {
		return v // with an arena, this allocates nothing
	}
	return t.Box(unsafe.Pointer(NewFrom(a, v)))
}

func isInterface[T any]() bool { return reflect.TypeFor[T]().Kind() == reflect.Interface }

// Clone returns a shallow copy on the heap of what v points at, whether or not
// that is in an arena. v is a pointer, slice or string, and Clone panics on
// anything else. A nil pointer or slice stays nil. For a deep copy, see [Detach].
func Clone[T any](v T) T { return clone(v).(T) }

func clone(v any) any {
	from := reflect.ValueOf(v)
	var to reflect.Value
	switch from.Kind() {
	case reflect.String:
		to = reflect.ValueOf(NewString(nil, from.String()))
	case reflect.Pointer:
		if from.IsNil() {
			return v
		}
		to = reflect.New(from.Type().Elem())
		bulk.CopyValues(shape.From(from.Type().Elem()), to.UnsafePointer(), from.UnsafePointer(), 1)
	case reflect.Slice:
		if from.IsNil() {
			return v
		}
		to = reflect.MakeSlice(from.Type(), from.Len(), from.Len())
		bulk.CopyValues(shape.From(from.Type().Elem()), to.UnsafePointer(), from.UnsafePointer(), from.Len())
	default:
		panic(fmt.Sprintf("arena: Clone of %T, which is not a pointer, slice or string", v))
	}
	return to.Convert(from.Type()).Interface()
}
