package decode

import (
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
)

// entryRefund returns the refund of the map field of that number in a message's struct
// type. Older versions of protobuf-go do not count an entry toward the recursion limit.
func entryRefund(message reflect.Type, number protowire.Number) int {
	empty := protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), nil)
	o := proto.UnmarshalOptions{RecursionLimit: 1, AllowPartial: true}
	if o.Unmarshal(empty, reflect.New(message).Interface().(proto.Message)) == nil {
		return 1
	}
	return 0
}

// chargeEntry charges for a map that had before entries, and now has n.
func (d *decoder) chargeEntry(c decodekit.MapCost, before, n int) {
	if n == before || d.Account == nil {
		return
	}
	cost := c.Add(before)
	if before == 0 {
		cost += int(c.Make(0))
	}
	if cost > 0 {
		d.Account.Charge(cost)
	}
}

// decodeEntry decodes s[i:] into the entry at p.
func (d *decoder) decodeEntry(f *step, p unsafe.Pointer, s string, i int) {
	depth := d.depth
	d.depth += f.field.refund
	d.leave(depth, d.message(f.table, p, s, i))
	if d.text.InArena && f.table.fields[0].ops[protowire.BytesType] != opUnknown { // the key is a string
		key := (*string)(p) // it must be stable, since the map may outlive the arena
		*key = arena.StableString(d.Account, *key)
	}
}

// stringMapEntry adds the entry in s[i:] to *m.
func (d *decoder) stringMapEntry(f *step, m *map[string]string, s string, i int) {
	d.entry = [2]string{}
	d.decodeEntry(f, unsafe.Pointer(&d.entry), s, i)
	if *m == nil {
		*m = map[string]string{}
	}
	before := len(*m)
	(*m)[d.entry[0]] = d.entry[1]
	d.chargeEntry(f.field.entryCost, before, len(*m))
}

// mapEntry adds the entry in s[i:] to the map at p.
func (d *decoder) mapEntry(f *step, p unsafe.Pointer, s string, i int) {
	e := f.table.scratch.Get().(*scratch)
	d.decodeEntry(f, e.p, s, i)
	if value := f.table.fields[1].first; value.table != nil && e.value.IsNil() {
		*(*unsafe.Pointer)(unsafe.Add(e.p, value.offset)) = d.alloc(value, 1)
		d.incomplete = true // to protobuf-go, an entry with no value never looks complete
	}
	m := reflect.NewAt(f.field.typ, p).Elem()
	if m.IsNil() {
		m.Set(reflect.MakeMap(f.field.typ))
	}
	before := m.Len()
	m.SetMapIndex(e.key, e.value)
	f.table.recycle(e)
	d.chargeEntry(f.field.entryCost, before, m.Len())
}
