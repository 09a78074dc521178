package shape

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

// A Run is Len consecutive values of type Elem. It is how code that walks
// values sees memory: reflect.Value would refuse it unexported fields.
type Run struct {
	Start unsafe.Pointer
	Elem  *Type
	Len   int
}

// Size returns the bytes in r.
func (r Run) Size() uintptr { return uintptr(r.Len) * r.Elem.Size }

// Slice returns r as a reflect.Value.
func (r Run) Slice() reflect.Value { return reflect.SliceAt(r.Elem.Reflect(), r.Start, r.Len) }

// MakeRun returns n zero values of type elem on the heap.
func MakeRun(elem *Type, n int) Run { return Run{elem.New(n), elem, n} }

// A Ref is a reference that is not nil.
type Ref struct {
	*Slot                // what sort of reference; an interface only if the value is boxed
	At    unsafe.Pointer // the word that holds the pointer
	To    Run            // Elem is nil for a map, channel, func or unsafe.Pointer
}

// Refs yields the references in r, in address order. It reads only r and the
// type descriptors that its interfaces point at. References to the address
// poison are left out, as nil ones are.
func (r Run) Refs(poison unsafe.Pointer) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		slots := Slots(r.Elem)
		for start := uintptr(0); len(slots) > 0 && start < r.Size(); start += r.Elem.Size {
			for i := range slots {
				at := unsafe.Add(r.Start, start+slots[i].Word)
				p := *(*unsafe.Pointer)(at)
				if p == nil || p == poison {
					continue
				}
				ref := Ref{&slots[i], at, Run{p, slots[i].elem, 1}}
				switch ref.Kind {
				case reflect.String, reflect.Slice:
					ref.To.Len = len(*(*string)(at)) // a slice starts as a string does
				case reflect.Interface:
					ref.unbox()
				}
				if !yield(ref) {
					return
				}
			}
		}
	}
}

// unbox makes ref, which is an interface, describe its dynamic value.
func (ref *Ref) unbox() {
	value := unsafe.Add(ref.At, -int(unsafe.Offsetof(goruntime.Interface{}.Data)))
	dynamic := (*goruntime.Interface)(value).Type
	if ref.hasMethods {
		dynamic = From(reflect.TypeOf(*(*interface{ method() })(value)))
	}
	if !dynamic.Direct() {
		ref.To.Elem = dynamic
		return
	}
	ref.Slot = &Slots(dynamic)[0]
	ref.To.Elem = ref.elem
	if ref.slogData {
		ref.To.Len = int(*(*uint64)(unsafe.Add(value, -8)))
	}
}

// Spare returns a slice's capacity beyond its length, and 0 for any other Ref.
func (ref Ref) Spare() int {
	if ref.Kind != reflect.Slice {
		return 0
	}
	return cap(*(*[]struct{})(ref.At)) - ref.To.Len
}

// Entries returns copies of the keys and the values of the map that ref is.
func (ref Ref) Entries() (keys, values Run) {
	m := reflect.NewAt(ref.Type, ref.At).Elem()
	keys, values = MakeRun(From(ref.Type.Key()), m.Len()), MakeRun(From(ref.Type.Elem()), m.Len())
	k, v := keys.Slice(), values.Slice()
	for i, it := 0, m.MapRange(); it.Next(); i++ {
		k.Index(i).SetIterKey(it)
		v.Index(i).SetIterValue(it)
	}
	return keys, values
}
