package arenajson

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
	"github.com/quarry/quarry/internal/goruntime"
)

// decodeAny decodes into an interface without methods.
func decodeAny(d *decoder, pl *plan, p addr, i int) int {
	dst := as[any](p)
	if *dst != nil && heldPointer(pl, p).IsValid() {
		return decodeInterface(d, pl, p, i)
	}
	v, end := d.anyValue(i)
	if end >= 0 && (v != nil || d.text[i] == 'n') { // or else a number was out of range
		*dst = v
	}
	return end
}

// heldPointer returns what the interface at p holds, if that is a pointer, and is
// neither nil nor one to the interface itself.
func heldPointer(pl *plan, p addr) reflect.Value {
	held := pl.valueAt(p).Elem()
	if held.Kind() != reflect.Pointer || held.IsNil() || addrOf(held) == p && held.Type().Elem() == pl.typ {
		return reflect.Value{}
	}
	return held
}

// decodeInterface decodes through the pointer that an interface holds. Null
// clears the interface, unless that pointer points at another.
func decodeInterface(d *decoder, pl *plan, p addr, i int) int {
	held := heldPointer(pl, p)
	if end := scan.Null(d.text, i); end >= 0 && (!held.IsValid() || held.Elem().Kind() != reflect.Pointer) {
		pl.valueAt(p).SetZero()
		return end
	}
	if !held.IsValid() {
		if fields.OnV2 {
			pl.valueAt(p).SetZero()
		}
		return mismatch(d, pl, p, i)
	}
	if len(d.held) > d.depth+scan.MaxDepth {
		return d.cycle()
	}
	target := planFor(held.Type())
	d.wrote(target, addrOf(held))
	d.held = append(d.held, target)
	i = target.decode(d, target, addrOf(held), i)
	d.held = d.held[:len(d.held)-1]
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
	emptyArray any = []any{}
	anyMapCost     = decodekit.MapCostOf(reflect.TypeFor[map[string]any]())
)

// anyValue reads any value. The result means nothing if the index is scan.Bad.
func (d *decoder) anyValue(i int) (any, int) {
	switch s := d.text; scan.At(s, i) {
	case '"':
		v, next := d.readString(i)
		return d.boxString("", v), next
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
		if next >= 0 {
			return d.boxFloat(v), next
		}
		if next = floatMismatch(d, planFor(reflect.TypeFor[*any]()), addr{}, i); fields.OnV2 {
			return 0.0, next
		}
		return nil, next
	}
	end := scan.SkipNumber(d.text, i)
	if end < 0 {
		return nil, scan.Bad
	}
	return d.boxString(json.Number(""), d.text[i:end]), end
}

// The elements of an array or object wait until it ends, so that it is made once,
// at the right size. The first few wait on the goroutine's stack, where a store
// costs the garbage collector nothing, and the rest in d.values or d.entries.
const (
	fewValues  = 4
	fewEntries = 8
)

// push adds v, which has the given size, to a stack of scratch memory.
func push[T any](d *decoder, stack *[]T, v T, size int64) {
	goruntime.Inline(func() {
		if n := len(*stack); n == cap(*stack) {
			d.allowScratch(int64(n) * size)
			*stack = append(make([]T, 0, max(2*n, 64)), *stack...)
		}
		*stack = append(*stack, v)
	})
}

func (d *decoder) anyArray(i int) (any, int) {
	d.enter()
	i, c := scan.Next(d.text, i+1)
	if c == ']' {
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
			push(d, &d.values, v, slotBytes)
		}
		if i, c = scan.Next(d.text, i); c != ',' {
			break
		}
		i, _ = scan.Next(d.text, i+1)
	}
	if c != ']' {
		return nil, scan.Bad
	}
	rest := d.values[base:]
	d.take(slotBytes * int64(n+len(rest)+2))
	d.depth--
	list := arena.MakeSlice[any](d.arena, n+len(rest), n+len(rest))
	for j := range n {
		list[j] = few[j]
	}
	if len(rest) > 0 {
		copy(list[n:], rest)
		clear(rest)
		d.values = d.values[:base]
	}
	return rebox(emptyArray, addrTo(arena.NewFrom(d.arena, list))), i + 1
}

// anyObject adds the members of an object to m, or to a new map if m is nil.
func (d *decoder) anyObject(m map[string]any, i int) (map[string]any, int) {
	var few [fewEntries]entry
	base, n := len(d.entries), 0
	d.enter()
	i, more := scan.Open(d.text, i, '}')
	for ; more; i, more = scan.More(d.text, i, '}') {
		var e entry
		e.key, i = d.readKey(i)
		if e.value, i = d.anyValue(i); n < len(few) {
			few[n] = e
			n++
		} else {
			push(d, &d.entries, e, entryBytes)
		}
	}
	if i < 0 {
		return nil, scan.Bad
	}
	rest := d.entries[base:]
	d.takeHeap(anyMapCost.Make(n + len(rest)))
	d.depth--
	isNew := m == nil
	if isNew {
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
		if isNew && len(m) < len(rest)/2 { // most keys were duplicates, so m has far too much room
			m = maps.Collect(maps.All(m))
		}
	}
	return m, i
}
