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

// An entry is a member of an object that is on its way into a map.
type entry struct {
	key   string
	value any
}

// The sizes of an any and of an entry, on 64-bit machines.
const slotBytes, entryBytes = 16, 32

var (
	stringBoxes = newBoxer[string]()
	numberBoxes = newBoxer[json.Number]()
	floatBoxes  = newBoxer[float64]()
	arrayBoxes  = newBoxer[[]any]()

	emptyArray any = []any{}
	anyMapCost     = mapCostOf(reflect.TypeFor[map[string]any]())
)

// anyValue reads any value. The result means nothing if the index is scan.Bad.
func (d *decoder) anyValue(i int) (any, int) {
	switch s := d.text; scan.At(s, i) {
	case '"':
		v := arena.New[string](d.arena)
		return stringBoxes.box(v), decodeString(d, nil, addrTo(v), i)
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
		return floatBoxes.box(arena.NewFrom(d.arena, v)), next
	}
	end := scan.SkipNumber(d.text, i)
	if end < 0 {
		return nil, scan.Bad
	}
	return numberBoxes.box(arena.NewFrom(d.arena, json.Number(d.keep(d.text[i:end])))), end
}

// The elements of an array or object wait until it ends, so that it is made once,
// at the right size. The first few wait on the goroutine's stack, where a store
// costs the garbage collector nothing, and the rest in d.values or d.entries.
const (
	fewValues  = 4
	fewEntries = mapGroupSlots
)

// grown returns stack, whose elements have the given size, with twice the room.
func grown[T any](d *decoder, stack []T, size int64) []T {
	d.allowScratch(int64(len(stack)) * size)
	return append(make([]T, 0, max(2*len(stack), 64)), stack...)
}

func (d *decoder) anyArray(i int) (any, int) {
	i, c := scan.Next(d.text, i+1)
	if !d.enter() {
		return nil, scan.Bad
	} else if c == ']' {
		d.depth--
		return emptyArray, i + 1
	}
	var few [fewValues]any
	base, n := len(d.values), 0
	for {
		var v any
		if v, i = d.anyValue(i); n < len(few) {
			few[n] = v
			n++
		} else {
			if len(d.values) == cap(d.values) {
				d.values = grown(d, d.values, slotBytes)
			}
			d.values = append(d.values, v)
		}
		if i, c = scan.Next(d.text, i); c != ',' {
			break
		}
		i, _ = scan.Next(d.text, i+1)
	}
	if c != ']' {
		return nil, scan.Bad
	}
	d.depth--
	rest := d.values[base:]
	list := arena.MakeSlice[any](d.arena, n+len(rest), n+len(rest))
	for j := range n {
		list[j] = few[j]
	}
	if len(rest) > 0 {
		copy(list[n:], rest)
		clear(rest)
		d.values = d.values[:base]
	}
	return arrayBoxes.box(arena.NewFrom(d.arena, list)), i + 1
}

// anyObject adds the members of an object to m, or to a new map if m is nil.
func (d *decoder) anyObject(m map[string]any, i int) (map[string]any, int) {
	if !d.enter() {
		return nil, scan.Bad
	}
	var few [fewEntries]entry
	base, n := len(d.entries), 0
	i, c := scan.Next(d.text, i+1)
	for more := c != '}'; more; {
		var e entry
		e.key, i = d.readKey(i)
		if e.value, i = d.anyValue(i); n < len(few) {
			few[n] = e
			n++
		} else {
			if len(d.entries) == cap(d.entries) {
				d.entries = grown(d, d.entries, entryBytes)
			}
			d.entries = append(d.entries, e)
		}
		i, c = scan.Next(d.text, i)
		if more = c == ','; more {
			i, _ = scan.Next(d.text, i+1)
		}
	}
	if c != '}' {
		return nil, scan.Bad
	}
	d.depth--
	rest := d.entries[base:]
	d.charge(anyMapCost.whole(n + len(rest)))
	if m == nil {
		m = make(map[string]any, n+len(rest))
	}
	for j := range n {
		m[few[j].key] = few[j].value
	}
	if len(rest) > 0 {
		for j := range rest {
			m[rest[j].key] = rest[j].value
		}
		clear(rest)
		d.entries = d.entries[:base]
	}
	return m, i + 1
}
