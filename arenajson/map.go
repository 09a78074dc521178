package arenajson

import (
	"math"
	"reflect"
	"strconv"

	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

func (c compiler) compileMap(pl *plan) {
	key, elem := pl.typ.Key(), pl.typ.Elem()
	pl.key, pl.elem, pl.mapCost = c.plan(key, nil), c.part(elem), decodekit.MapCostOf(pl.typ)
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
	intKey
	uintKey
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
	case zero.CanInt():
		return intKey
	case zero.CanUint():
		return uintKey
	}
	return otherKey
}

const maxOwed = 4 << 10

// takeHeap notes that a map takes n more bytes, and reports whether to go on. To
// save calls, the arena is charged only now and then, and when the document ends.
func (d *decoder) takeHeap(n int64) bool {
	if d.owed += n; d.owed > maxOwed {
		d.charge(d.owed)
		d.owed = 0
	}
	return d.afford(n)
}

// readKey reads a key and its colon. The key is stable even with ArenaStrings,
// because a map whose keys change can crash the runtime.
func (d *decoder) readKey(i int) (key string, next int) {
	if scan.At(d.text, i) != '"' {
		return "", scan.Bad
	}
	toArena := d.toArena
	d.toArena = false
	i = decodeString(d, nil, addrTo(&key), i)
	d.toArena = toArena
	return key, scan.Colon(d.text, i)
}

func decodeStringMap(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '{' {
		return decodeNil(d, pl, p, i)
	} else if !d.enter() || !d.takeHeap(pl.mapCost.Make(0)) {
		return scan.Bad
	}
	m := *as[map[string]string](p)
	if m == nil {
		m = map[string]string{}
		*as[map[string]string](p) = m
	}
	i, more := scan.Open(d.text, i, '}')
	for n := 0; more; n++ {
		var key, value string
		key, i = d.readKey(i)
		if i = decodeString(d, pl.elem, addrTo(&value), i); i < 0 || !d.takeHeap(int64(pl.mapCost.Add(n))) {
			return scan.Bad
		}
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
	} else if !d.enter() || !d.takeHeap(pl.mapCost.Make(0)) {
		return scan.Bad
	}
	m := pl.valueAt(p)
	if m.IsNil() {
		m.Set(reflect.MakeMap(pl.typ))
	}
	i, more := scan.Open(d.text, i, '}')
	if more && d.afford(int64(pl.key.size+pl.elem.size)) {
		// Each entry is decoded here, then copied into the map.
		keyAt, elemAt := d.alloc(pl.key, 1), d.alloc(pl.elem, 1)
		key, elem := pl.key.valueAt(keyAt), pl.elem.valueAt(elemAt)
		for n := 0; more; n++ {
			var ok bool
			if run, end := d.runAt(i, math.MaxInt, '}'); run > 0 {
				i = d.ask(pl.pointerTo(p), i, end, "{", d.text[i:end], "}")
			} else if i, ok = d.decodeEntry(pl, keyAt, elemAt, i); ok {
				if !d.takeHeap(int64(pl.mapCost.Add(n))) {
					return scan.Bad
				}
				m.SetMapIndex(key, elem)
			}
			elem.SetZero()
			i, more = scan.More(d.text, i, '}')
		}
	}
	if more {
		return scan.Bad
	}
	d.depth--
	return i
}

// decodeEntry decodes the member at start, and reports whether it goes into the map.
// v2 skips the value of a bad key. Before v2, a key was decoded after its value.
func (d *decoder) decodeEntry(pl *plan, key, elem addr, start int) (next int, ok bool) {
	text, keyEnd := d.readString(start)
	i := scan.Colon(d.text, keyEnd)
	if i < 0 {
		return scan.Bad, false
	}
	ok = d.plainKey(pl, key, text)
	if !ok && fields.OnV2 {
		if next, ok = d.unusualKey(pl, key, start, keyEnd); next < 0 {
			return scan.Bad, false
		} else if !ok {
			return scan.Skip(d.text, i, d.depth), false
		}
	}
	if i = pl.elem.decode(d, pl.elem, elem, i); i < 0 {
		return scan.Bad, fields.OnV2 && d.stopped
	}
	if !ok {
		if next, ok = d.unusualKey(pl, key, start, keyEnd); next < 0 {
			return scan.Bad, false
		}
	}
	return i, ok
}

// plainKey stores text at p, if the map's keys are strings, or are integers and text is one.
func (d *decoder) plainKey(pl *plan, p addr, text string) (ok bool) {
	var err error
	switch pl.keyForm {
	case stringKey:
		*as[string](p) = d.stable.Copy(d.arena, text)
	case intKey:
		d.allowScratch(int64(len(text))) // strconv copies a number that it refuses
		var n int64
		n, err = strconv.ParseInt(text, 10, 8*int(pl.key.size))
		pl.key.valueAt(p).SetInt(n)
	case uintKey:
		d.allowScratch(int64(len(text)))
		var n uint64
		n, err = strconv.ParseUint(text, 10, 8*int(pl.key.size))
		pl.key.valueAt(p).SetUint(n)
	default:
		return false
	}
	if err != nil {
		d.charge(numberErrorBytes + int64(len(text)))
	}
	return err == nil
}

// unusualKey decodes into p the key d.text[start:end], which plainKey did not take.
func (d *decoder) unusualKey(pl *plan, p addr, start, end int) (next int, ok bool) {
	key := pl.key.valueAt(p)
	key.SetZero()
	switch pl.keyForm {
	case textKey:
		return d.unmarshalText(pl.key, p, start)
	case jsonKey:
		next = callUnmarshalJSON(d, pl.key, p, start)
		return next, next >= 0
	case intKey, uintKey:
		if text, _ := d.readString(start); (text != "null" || !fields.OnV2) && !d.wants(false) { // v2 takes null for 0
			return end, false
		}
	}
	one := reflect.New(reflect.MapOf(pl.key.typ, reflect.TypeFor[int]()))
	d.charge(pl.mapCost.Make(1))
	next = d.ask(one.Interface(), start, end, "{", d.quotable(d.text[start:end]), ":0}")
	for k := range one.Elem().Seq() {
		key.Set(k)
		ok = true
	}
	return next, ok
}
