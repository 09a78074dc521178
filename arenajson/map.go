package arenajson

import (
	"math"
	"reflect"
	"strconv"

	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

func compileMap(pl *plan) {
	key, elem := pl.typ.Key(), pl.typ.Elem()
	pl.key, pl.elem, pl.mapCost = planOf(key, nil), partPlan(elem), decodekit.MapCostOf(pl.typ)
	switch pl.keyForm = keyFormOf(key); {
	case key == reflect.TypeFor[string]() && elem == key:
		pl.decode = decodeStringMap
	case key == reflect.TypeFor[string]() && elem == reflect.TypeFor[any]():
		pl.decode = decodeAnyMap
	case pl.keyForm == otherKey && !fields.OnV2:
		pl.decode = decodeNil
	default:
		pl.decode = decodeMap
	}
}

// A keyForm says how the keys of a map are decoded.
type keyForm uint8

const (
	otherKey keyForm = iota // by encoding/json, and only on v2
	stringKey
	integerKey
	textKey // by UnmarshalText
	jsonKey // by UnmarshalJSON, which v2 never uses for a key
)

func keyFormOf(t reflect.Type) keyForm {
	switch m, zero := methodsOf(t), reflect.Zero(t); {
	case t == timeType && fields.OnV2:
		return otherKey
	case m.text && m.json && !fields.OnV2:
		return jsonKey
	case m.text:
		return textKey
	case t.Kind() == reflect.String:
		return stringKey
	case zero.CanInt() || zero.CanUint():
		return integerKey
	}
	return otherKey
}

const maxOwed = 4 << 10

// takeHeap notes that a map takes n more bytes. To save calls, the arena is
// charged only now and then, and when the document ends.
func (d *decoder) takeHeap(n int64) {
	if d.owed += n; d.owed > maxOwed {
		d.charge(d.owed)
		d.owed = 0
	}
	d.take(n)
}

// readKey reads a key and its colon. The key is stable even with ArenaStrings,
// because a map whose keys change can crash the runtime.
func (d *decoder) readKey(i int) (key string, next int) {
	toArena := d.toArena
	d.toArena = false
	i = decodeString(d, nil, addrTo(&key), i)
	d.toArena = toArena
	return key, scan.Colon(d.text, i)
}

func decodeStringMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return decodeNil(d, pl, p, i)
	}
	d.takeHeap(pl.mapCost.Make(0))
	m := *as[map[string]string](p)
	if m == nil {
		m = map[string]string{}
		*as[map[string]string](p) = m
	}
	d.enter()
	i, more := scan.Open(d.text, i, '}')
	for n := 0; more; n++ {
		var key, value string
		key, i = d.readKey(i)
		if i = decodeString(d, pl.elem, addrTo(&value), i); i < 0 {
			return scan.Bad
		}
		d.takeHeap(int64(pl.mapCost.Add(n)))
		m[key] = value
		i, more = scan.More(d.text, i, '}')
	}
	d.depth--
	return i
}

func decodeAnyMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return decodeNil(d, pl, p, i)
	}
	dst := as[map[string]any](p)
	m, i := d.anyObject(*dst, i)
	if i >= 0 {
		*dst = m
	}
	return i
}

func decodeMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return decodeNil(d, pl, p, i)
	}
	d.takeHeap(pl.mapCost.Make(0))
	m := pl.valueAt(p)
	if m.IsNil() {
		m.Set(reflect.MakeMap(pl.typ))
	}
	d.enter()
	i, more := scan.Open(d.text, i, '}')
	if more {
		// Each entry is decoded here, then copied into the map.
		d.take(int64(pl.key.size + pl.elem.size))
		keyAt, elemAt := d.alloc(pl.key, 1), d.alloc(pl.elem, 1)
		key, elem := pl.key.valueAt(keyAt), pl.elem.valueAt(elemAt)
		for n := 0; more; n++ {
			var ok bool
			if run, end := d.runAt(i, math.MaxInt, '}'); run > 0 {
				i = d.ask(pl.pointerTo(p), i, end, "{", d.text[i:end], "}")
			} else if i, ok = d.decodeEntry(pl, keyAt, elemAt, i); ok {
				d.takeHeap(int64(pl.mapCost.Add(n)))
				m.SetMapIndex(key, elem)
			}
			elem.SetZero()
			i, more = scan.More(d.text, i, '}')
		}
	}
	d.depth--
	return i
}

// decodeEntry decodes the member at start, and reports whether it goes into the map.
func (d *decoder) decodeEntry(pl *plan, key, elem addr, start int) (next int, ok bool) {
	if pl.keyForm == stringKey {
		*as[string](key), next = d.readKey(start)
	} else if fields.OnV2 { // which skips the value of a bad key
		next, ok = d.decodeKey(pl, key, start)
		if next = scan.Colon(d.text, next); !ok {
			return d.skip(next), false
		}
	} else { // before v2, a key is decoded after its value
		if next = pl.elem.decode(d, pl.elem, elem, scan.Colon(d.text, scan.SkipString(d.text, start))); next >= 0 {
			_, ok = d.decodeKey(pl, key, start)
		}
		return d.resume(next), ok
	}
	next = pl.elem.decode(d, pl.elem, elem, next)
	return next, next >= 0 || fields.OnV2 && d.stopped
}

// decodeKey decodes the key at start into p, for a map whose keys are not plain strings.
func (d *decoder) decodeKey(pl *plan, p addr, start int) (end int, ok bool) {
	key := pl.key.valueAt(p)
	switch pl.keyForm {
	case textKey:
		key.SetZero()
		return d.unmarshalText(pl.key, p, start)
	case jsonKey:
		key.SetZero()
		end = callUnmarshalJSON(d, pl.key, p, start)
		return end, end >= 0
	}
	text, end := d.readString(start)
	if end < 0 {
		return scan.Bad, false
	}
	if pl.keyForm == integerKey {
		d.allowScratch(int64(len(text))) // strconv copies a number that it refuses
		if setInteger(key, text, 8*int(pl.key.size)) {
			return end, true
		}
		d.charge(numberErrorBytes + int64(len(text)))
		if (text != "null" || !fields.OnV2) && !d.wants(false) { // v2 takes null for 0
			return end, false
		}
	}
	one := reflect.New(reflect.MapOf(pl.key.typ, reflect.TypeFor[int]()))
	d.charge(pl.mapCost.Make(1))
	end = d.ask(one.Interface(), start, end, "{", d.quotable(d.text[start:end]), ":0}")
	for k := range one.Elem().Seq() {
		key.Set(k)
		ok = end >= 0
	}
	return end, ok
}

// setInteger parses text into v, an integer of so many bits, and reports whether it could.
func setInteger(v reflect.Value, text string, bits int) bool {
	if v.CanInt() {
		n, err := strconv.ParseInt(text, 10, bits)
		v.SetInt(n)
		return err == nil
	}
	n, err := strconv.ParseUint(text, 10, bits)
	v.SetUint(n)
	return err == nil
}
