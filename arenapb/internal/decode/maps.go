package decode

import (
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// entries describes the entries of a map field.
type entries struct {
	mapType reflect.Type
	size    int       // of a key and a value
	refund  int       // 1 if an entry does not count toward the recursion limit, or else 0
	scratch sync.Pool // of *entry, all zero
}

// An entry is a struct to decode a key and a value into, and its two fields.
type entry struct {
	p          unsafe.Pointer
	key, value reflect.Value
}

type stringEntry struct{ key, value string }

func newEntries(mapType, entryType reflect.Type, nest bool) *entries {
	e := &entries{mapType: mapType, size: int(entryType.Size())}
	if !nest {
		e.refund = 1
	}
	e.scratch.New = func() any {
		v := reflect.New(entryType)
		return &entry{v.UnsafePointer(), v.Elem().Field(0), v.Elem().Field(1)}
	}
	return e
}

// entriesNest reports whether protobuf-go counts an entry of that map field
// toward its recursion limit. Older versions do not.
func entriesNest(message reflect.Type, number protowire.Number) bool {
	empty := protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), nil)
	o := proto.UnmarshalOptions{RecursionLimit: 1, AllowPartial: true}
	return o.Unmarshal(empty, reflect.New(message).Interface().(proto.Message)) != nil
}

// oweEntry charges for a map that has just grown to n entries. Go starts a map
// with a header and a group of eight slots. Past those it doubles a table when
// seven eighths are full, so the table has up to 2.3 slots for each entry.
func (d *decoder) oweEntry(e *entries, n int) {
	const header, group = 48, 8
	switch slot := e.size + 1; {
	case n == 1:
		d.owe(header + group*slot)
	case n == group+1:
		d.owe(header + 2*group*slot)
	case n > group:
		d.owe(slot * 5 / 2)
	}
}

// decodeEntry decodes s[i:] into the entry at p.
func (d *decoder) decodeEntry(f *step, p unsafe.Pointer, s string, i int) {
	refund := f.field.entries.refund
	d.depth += refund
	if d.message(f.table, p, s, i) != 0 {
		panic(errWire)
	}
	d.depth -= refund
}

// stringMapEntry adds the entry in s[i:] to *m.
func (d *decoder) stringMapEntry(f *step, m *map[string]string, s string, i int) {
	d.entry = stringEntry{}
	d.decodeEntry(f, unsafe.Pointer(&d.entry), s, i)
	if *m == nil {
		*m = map[string]string{}
	}
	before := len(*m)
	if (*m)[d.entry.key] = d.entry.value; len(*m) > before {
		d.oweEntry(f.field.entries, len(*m))
	}
}

// mapEntry adds the entry in s[i:] to the map at p.
func (d *decoder) mapEntry(f *step, p unsafe.Pointer, s string, i int) {
	entries := f.field.entries
	e := entries.scratch.Get().(*entry)
	d.decodeEntry(f, e.p, s, i)
	if value := f.table.lookup(2).first; value.table != nil && e.value.IsNil() {
		*(*unsafe.Pointer)(unsafe.Add(e.p, value.offset)) = d.alloc(&value.class, 1)
		d.incomplete = true // to protobuf-go, an entry with no value never looks complete
	}
	m := reflect.NewAt(entries.mapType, p).Elem()
	if m.IsNil() {
		m.Set(reflect.MakeMap(entries.mapType))
	}
	before := m.Len()
	m.SetMapIndex(e.key, e.value)
	e.key.SetZero()
	e.value.SetZero()
	entries.scratch.Put(e)
	if m.Len() > before {
		d.oweEntry(entries, m.Len())
	}
}
