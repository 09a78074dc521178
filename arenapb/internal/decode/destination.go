package decode

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena/decodekit"
)

var errReleased = &failure{errors.New(
	"arenapb: the destination points at memory that was released with its arena; decode into a new or zeroed message")}

// mustBeLive fails if the destination at p was released or, in a merge, points
// at memory that was. t is nil for a fallback.
func (d *decoder) mustBeLive(t *table, p unsafe.Pointer) {
	// A merge writes to no element of a list or map. So one of each is sample
	// enough, and many merges into one message take linear time.
	w := walker{elements: 1, visit: func(p unsafe.Pointer, _ uint32) {
		if decodekit.Released(d.Account, p) {
			panic(errReleased)
		}
	}}
	if d.Tracked {
		w.elements = -1
	}
	if w.visit(p, 0); t != nil && d.Proto.Merge {
		w.message(t, p)
	}
}

// recordWrites tells Detach of the destination at p, and of all else on the heap
// that a merge can have written to.
func (d *decoder) recordWrites(t *table, p unsafe.Pointer) {
	decodekit.Wrote(d.Arena, p, t.size)
	if d.Proto.Merge {
		w := walker{visit: func(p unsafe.Pointer, size uint32) {
			if size != 0 && !decodekit.Contains(d.Arena, p) {
				decodekit.Wrote(d.Arena, p, uintptr(size))
			}
		}}
		w.message(t, p)
	}
}

// A walker visits the memory that a message leads to, each piece before it is
// read. It leaves out extensions, which the decoder keeps on the heap.
type walker struct {
	visit    func(p unsafe.Pointer, size uint32) // size is 0 for a slice or a string
	elements int                                 // how many of each list and map to enter; -1 for all
}

func (w *walker) message(t *table, p unsafe.Pointer) {
	for _, f := range t.fields {
		w.value(f.first, unsafe.Add(p, f.first.offset))
	}
	if t.desc != nil {
		w.value(&unknownStep, unsafe.Add(p, t.unknown))
	}
}

// value walks what the chain from f has stored at q.
func (w *walker) value(f *step, q unsafe.Pointer) {
	switch f.op {
	case opRequired, opPresence, opLazy:
		w.value(f.next, q)
	case opOneof:
		if o := (*iface)(q); o.itab == f.itab && o.data != nil {
			w.visit(o.data, f.size)
			w.value(f.next, o.data)
		}
	case opPointer:
		if p := *(*unsafe.Pointer)(q); p != nil {
			w.visit(p, f.size)
			w.value(f.next, p)
		}
	case opMessage, opCheckedMessage:
		if p := *(*unsafe.Pointer)(q); p != nil {
			w.visit(p, f.size)
			w.message(f.table, p)
		}
	case opString, opUTF8:
		if s := *(*string)(q); s != "" {
			w.visit(unsafe.Pointer(unsafe.StringData(s)), 0)
		}
	case opBytes, opBytesOrNil, opAppend:
		l := (*list)(q)
		if l.cap > 0 {
			w.visit(l.data, 0)
		}
		for n := 0; f.op == opAppend && n != w.elements && n < l.len; n++ {
			w.value(f.next, l.at(l.len-1-n, uintptr(f.size))) // from the end, where merges add
		}
	case opMap, opStringMap:
		e := f.table.scratch.Get().(*scratch)
		it := reflect.NewAt(f.field.typ, q).Elem().MapRange()
		for n := 0; n != w.elements && it.Next(); n++ {
			e.value.SetIterValue(it)
			w.message(f.table, e.p)
		}
		f.table.recycle(e)
	default: // a number, or a fallback
	}
}
