package arenajson

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
)

// A decodeFunc decodes the JSON value that starts at d.text[i] into the Go value
// at p, whose plan is pl. It returns the index after the JSON value.
//
// It returns scan.Bad for anything that encoding/json might call an error. Until
// then it stores only what encoding/json would, so that a replay can go over it.
type decodeFunc func(d *decoder, pl *plan, p addr, i int) int

// A plan says how to decode into one type.
type plan struct {
	decode    decodeFunc
	size      uintptr
	arenaType *arena.Type
	elem      *plan // of a pointer, slice, array or map

	length  int      // of an array, or the first capacity of a slice
	members *members // of a struct
	field   *field   // in a plan that stands for one field: see compileField
	key     *plan    // of a map
	mapCost mapCost

	typ        reflect.Type
	nilPointer any // a nil pointer to typ
	method     methodKind
}

// A methodKind says how a type decodes itself, if its method is not known here.
type methodKind uint8

const (
	noMethod   methodKind = iota
	jsonMethod            // takes any value
	textMethod            // takes a string
)

var (
	roots     sync.Map // from a pointer type to the plan for what it points at
	compiling sync.Mutex
	compiled  = map[planKey]*plan{} // guarded by compiling
)

// These types have methods, but are decoded here.
var (
	timeType       = reflect.TypeFor[time.Time]()
	rawMessageType = reflect.TypeFor[json.RawMessage]()
	numberType     = reflect.TypeFor[json.Number]()
)

type planKey struct {
	typ     reflect.Type
	methods bool // whether encoding/json looks at the type's methods
}

// planFor returns the plan for what the pointer type t points at.
func planFor(t reflect.Type) *plan {
	if pl, ok := roots.Load(t); ok {
		return pl.(*plan)
	}
	compiling.Lock()
	defer compiling.Unlock()
	c := compiler{}
	pl := c.plan(t.Elem(), fields.OnV2 || t.Name() == "")
	// Plans may refer to each other, so none is shared until all are whole.
	maps.Copy(compiled, c)
	roots.Store(t, pl)
	return pl
}

// A compiler holds the plans that are being made.
type compiler map[planKey]*plan

// part returns the plan for a field or an element. Before v2, encoding/json
// overlooks there the methods that a struct without a name gets by embedding.
func (c compiler) part(t reflect.Type) *plan {
	return c.plan(t, fields.OnV2 || t.Name() != "")
}

func (c compiler) plan(t reflect.Type, methods bool) *plan {
	m := methodsOf(t)
	if !methods {
		m = methodSet{}
	}
	key := planKey{t, m != methodSet{}}
	if pl := compiled[key]; pl != nil {
		return pl
	} else if pl := c[key]; pl != nil {
		return pl
	}
	pl := &plan{size: t.Size(), arenaType: arena.TypeOf(t), typ: t, nilPointer: reflect.Zero(reflect.PointerTo(t)).Interface()}
	c[key] = pl

	switch {
	case t == timeType && methods:
		pl.decode = decodeTime
	case t == rawMessageType && methods:
		pl.decode = decodeRawMessage
	case t == numberType:
		pl.decode = decodeNumber
	case m.from:
		pl.decode, pl.method = delegate, jsonMethod
	case m.json:
		pl.decode, pl.method = callUnmarshalJSON, jsonMethod
	case m.text:
		pl.decode, pl.method = callUnmarshalText, textMethod
	default:
		c.compileKind(pl)
	}
	return pl
}

func (c compiler) compileKind(pl *plan) {
	switch t := pl.typ; t.Kind() {
	case reflect.Pointer:
		pl.decode = decodePointer
		// Before v2, a named pointer type hides the methods of what it points at.
		pl.elem = c.plan(t.Elem(), fields.OnV2 || t.Name() == "")
		if pointsAtItself(t) {
			pl.decode = decodeNilPointer
		}
	case reflect.Slice:
		pl.decode = decodeSlice
		pl.elem = c.part(t.Elem())
		pl.length = firstCapacity(pl.elem.size)
	case reflect.Array:
		pl.decode = decodeArray
		pl.elem, pl.length = c.part(t.Elem()), t.Len()
	case reflect.Map:
		c.compileMap(pl)
	case reflect.Struct:
		c.compileStruct(pl)
	case reflect.Interface:
		pl.decode = decodeInterface
		if t.NumMethod() == 0 {
			pl.decode = decodeAny
		}
	default:
		if pl.decode = scalarDecoder(t); pl.decode == nil {
			pl.decode = decodeNull
		}
	}
}

// pointsAtItself reports whether t is a pointer type that leads only to more pointers.
func pointsAtItself(t reflect.Type) bool {
	seen := map[reflect.Type]bool{}
	for ; t.Kind() == reflect.Pointer && !seen[t]; t = t.Elem() {
		seen[t] = true
	}
	return seen[t]
}

// A methodSet says which of the methods that decode a value a type has.
type methodSet struct{ from, json, text bool }

func methodsOf(t reflect.Type) (m methodSet) {
	p := reflect.PointerTo(t)
	if fields.OnV2 {
		// Go 1.26 cannot name this method's interface. If the signature is
		// another, delegating is merely slower.
		_, m.from = p.MethodByName("UnmarshalJSONFrom")
	}
	m.json = p.Implements(reflect.TypeFor[json.Unmarshaler]())
	m.text = p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	return m
}
