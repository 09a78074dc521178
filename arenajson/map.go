package arenajson

import (
	"reflect"
	"strconv"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

func (c compiler) compileMap(pl *plan) {
	key, elem := pl.typ.Key(), pl.typ.Elem()
	pl.key, pl.elem, pl.mapCost = c.plan(key, true), c.part(elem), mapCostOf(pl.typ)
	m, zero := methodsOf(key), reflect.Zero(key)
	switch {
	case key == reflect.TypeFor[string]() && elem == key:
		pl.decode = decodeStringMap
	case key == reflect.TypeFor[string]() && elem == reflect.TypeFor[any]():
		pl.decode = decodeAnyMap
	case m.from || m.json: // releases of Go disagree about which method decodes such a key
		pl.decode = delegate
	case m.text || key.Kind() == reflect.String || zero.CanInt() || zero.CanUint():
		pl.decode = decodeMap
	default:
		pl.decode = delegate
	}
}

// A mapCost estimates the heap memory of one type of builtin map.
type mapCost struct {
	slot     int // bytes of a key and a value in the table
	indirect int // bytes of those that are too large to lie there
}

const (
	mapHeaderBytes = 48
	mapGroupSlots  = 8   // a map starts with room for so many entries
	maxInSlot      = 128 // the size of the largest key or value that a slot holds
)

func mapCostOf(t reflect.Type) (c mapCost) {
	for _, size := range []int{int(t.Key().Size()), int(t.Elem().Size())} {
		if size > maxInSlot {
			c.indirect += size
			size = 8
		}
		c.slot += size
	}
	c.slot++ // the control byte
	return c
}

// entry returns the cost of adding an entry to a map that has n. Past the first
// group it allows for free slots, and for the tables that growth leaves behind.
func (c mapCost) entry(n int) int {
	switch {
	case n == 0:
		return mapGroupSlots*c.slot + c.indirect
	case n < mapGroupSlots:
		return c.indirect
	}
	return 3*c.slot + c.indirect
}

// whole returns the cost of a map that is made with room for n small entries.
// Past the first group it has up to twice the slots that it needs.
func (c mapCost) whole(n int) int64 {
	slots := 2 * int64(n)
	if 0 < n && n <= mapGroupSlots {
		slots = mapGroupSlots
	}
	return mapHeaderBytes + slots*int64(c.slot)
}

func (d *decoder) chargeEntry(c mapCost, n int) {
	if cost := c.entry(n); cost > 0 {
		d.arena.Charge(cost)
	}
}

// readKey reads a key and its colon. The key is stable even with ArenaStrings,
// because a map whose keys change can crash the runtime.
func (d *decoder) readKey(i int) (key string, next int) {
	if scan.At(d.text, i) != '"' {
		return "", scan.Bad
	}
	option := d.ArenaStrings
	d.ArenaStrings = false
	i = decodeString(d, nil, addrTo(&key), i)
	d.ArenaStrings = option
	if scan.Tight(d.text, i, ':') {
		return key, i + 1
	}
	return key, scan.Colon(d.text, i)
}

func decodeStringMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' || !d.enter() {
		return decodeNilPointer(d, pl, p, i)
	}
	m := *as[map[string]string](p)
	if m == nil {
		d.arena.Charge(mapHeaderBytes)
		m = map[string]string{}
		*as[map[string]string](p) = m
	}
	i, more := scan.Open(d.text, i, '}')
	for n := 0; more; n++ {
		var key, value string
		key, i = d.readKey(i)
		if i = decodeString(d, nil, addrTo(&value), i); i < 0 {
			return scan.Bad
		}
		d.chargeEntry(pl.mapCost, n)
		m[key] = value
		i, more = scan.More(d.text, i, '}')
	}
	d.depth--
	return i
}

func decodeAnyMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return decodeNilPointer(d, pl, p, i)
	}
	dst := as[map[string]any](p)
	m, i := d.anyObject(*dst, i)
	if i >= 0 {
		*dst = m
	}
	return i
}

func decodeMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' || !d.enter() {
		return decodeNilPointer(d, pl, p, i)
	}
	m := pl.valueAt(p)
	if m.IsNil() {
		d.arena.Charge(mapHeaderBytes)
		m.Set(reflect.MakeMap(pl.typ))
	}
	i, more := scan.Open(d.text, i, '}')
	if more {
		// Each entry is decoded here, then copied into the map.
		keyAt, elemAt := d.alloc(pl.key, 1), d.alloc(pl.elem, 1)
		key, elem := pl.key.valueAt(keyAt), pl.elem.valueAt(elemAt)
		for n := 0; more; n++ {
			if i = d.decodeKey(pl.key, key, keyAt, i); i >= 0 {
				i = pl.elem.decode(d, pl.elem, elemAt, i)
			}
			if i < 0 {
				return scan.Bad
			}
			d.chargeEntry(pl.mapCost, n)
			m.SetMapIndex(key, elem)
			elem.SetZero()
			i, more = scan.More(d.text, i, '}')
		}
	}
	d.depth--
	return i
}

// decodeKey reads a key and its colon into key, which lies at p.
func (d *decoder) decodeKey(pl *plan, key reflect.Value, p addr, i int) int {
	text, i := d.readString(i)
	if i = scan.Colon(d.text, i); i < 0 {
		return scan.Bad
	}
	d.allowScratch(int64(len(text))) // strconv copies a number that it refuses
	switch {
	case pl.method != noMethod:
		key.SetZero()
		if !d.unmarshalText(pl, p, text) {
			return scan.Bad
		}
	case key.CanInt():
		n, err := strconv.ParseInt(text, 10, 8*int(pl.size))
		if err != nil {
			return scan.Bad
		}
		key.SetInt(n)
	case key.CanUint():
		n, err := strconv.ParseUint(text, 10, 8*int(pl.size))
		if err != nil {
			return scan.Bad
		}
		key.SetUint(n)
	default:
		key.SetString(arena.StableString(d.arena, text))
	}
	return i
}
