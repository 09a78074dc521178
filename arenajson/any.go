package arenajson

import (
	"encoding/json"
	"reflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// decodeAny decodes into an interface without methods.
func decodeAny(d *decoder, pl *plan, p addr, i int) int {
	dst := as[any](p)
	if *dst != nil && heldPointer(pl, p).IsValid() {
		return decodeInterface(d, pl, p, i)
	}
	v, i := d.anyValue(i)
	if i >= 0 {
		*dst = v
	}
	return i
}

// heldPointer returns what the interface at p holds, if that is a pointer other than nil.
func heldPointer(pl *plan, p addr) reflect.Value {
	if held := pl.valueAt(p).Elem(); held.Kind() == reflect.Pointer && !held.IsNil() {
		return held
	}
	return reflect.Value{}
}

// decodeInterface decodes through the pointer that an interface holds. Null
// clears the interface, unless that pointer points at another.
func decodeInterface(d *decoder, pl *plan, p addr, i int) int {
	held := heldPointer(pl, p)
	if end := scan.Null(d.text, i); end >= 0 && (!held.IsValid() || held.Elem().Kind() != reflect.Pointer) {
		pl.valueAt(p).SetZero()
		return end
	}
	// Counting this step as nesting ends a cycle of interfaces and pointers.
	if !held.IsValid() || !d.enter() {
		return scan.Bad
	}
	target := planFor(held.Type())
	i = target.decode(d, target, addrOf(held), i)
	d.depth--
	return i
}

// slotBytes is the size of an element of d.values or d.keys, on 64-bit machines.
const slotBytes = 16

var (
	emptyArray any = []any{}
	anyMapCost     = mapCostOf(reflect.TypeFor[map[string]any]())
)

// anyValue reads any value. The result means nothing if the index is scan.Bad.
func (d *decoder) anyValue(i int) (any, int) {
	switch s := d.text; scan.At(s, i) {
	case '"':
		v, next := d.readString(i)
		if v == "" {
			return "", next
		}
		return box(arena.NewFrom(d.arena, d.keep(v))), next
	case '{':
		return d.anyObject(nil, i)
	case '[':
		return d.anyArray(i)
	case 't', 'f':
		return scan.Bool(s, i)
	case 'n':
		return nil, scan.Null(s, i)
	}
	if !d.UseNumber {
		v, next := scan.Float(d.text, i)
		return box(arena.NewFrom(d.arena, v)), next
	}
	end := scan.SkipNumber(d.text, i)
	if end < 0 {
		return nil, scan.Bad
	}
	return box(arena.NewFrom(d.arena, json.Number(d.keep(d.text[i:end])))), end
}

// push adds v to the stack of elements. They wait there until their array or
// object ends, so that it is made once, at the right size.
func (d *decoder) push(v any) {
	if len(d.values) == cap(d.values) {
		d.growValues()
	}
	d.values = append(d.values, v)
}

func (d *decoder) growValues() {
	d.allowScratch(int64(len(d.values)+len(d.keys)) * slotBytes)
	d.values = append(make([]any, 0, max(2*len(d.values), 64)), d.values...)
}

func (d *decoder) anyArray(i int) (any, int) {
	if !d.enter() {
		return nil, scan.Bad
	}
	base := len(d.values)
	i, more := scan.Open(d.text, i, ']')
	for more {
		var v any
		v, i = d.anyValue(i)
		d.push(v)
		i, more = scan.More(d.text, i, ']')
	}
	d.depth--
	if i < 0 || len(d.values) == base {
		return emptyArray, i
	}
	values := d.values[base:]
	list := arena.MakeSlice[any](d.arena, len(values), len(values))
	for j := range values {
		list[j], values[j] = values[j], nil
	}
	d.values = d.values[:base]
	return box(arena.NewFrom(d.arena, list)), i
}

// anyObject adds the members of an object to m, or to a new map if m is nil.
func (d *decoder) anyObject(m map[string]any, i int) (map[string]any, int) {
	if !d.enter() {
		return nil, scan.Bad
	}
	base, keyBase := len(d.values), len(d.keys)
	i, more := scan.Open(d.text, i, '}')
	for more {
		var key string
		var v any
		key, i = d.readKey(i)
		v, i = d.anyValue(i)
		d.push(v)
		d.keys = append(d.keys, key)
		i, more = scan.More(d.text, i, '}')
	}
	d.depth--
	if i < 0 {
		return nil, scan.Bad
	}
	keys, values := d.keys[keyBase:], d.values[base:]
	cost := int64(mapHeaderBytes)
	if len(keys) > 0 {
		// A map that is made at its size has about twice the slots that it needs.
		cost += int64(anyMapCost.slot) * max(mapGroupSlots, 2*int64(len(keys)))
	}
	d.charge(cost)
	if m == nil {
		m = make(map[string]any, len(keys))
	}
	for j, key := range keys {
		m[key] = values[j]
		keys[j], values[j] = "", nil
	}
	d.keys, d.values = d.keys[:keyBase], d.values[:base]
	return m, i
}
