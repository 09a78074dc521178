package arenajson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
)

// A decodeFunc decodes the JSON value that starts at d.text[i] into the Go value
// at p, whose plan is pl. It returns the index after the JSON value.
//
// It stores just what encoding/json would, and notes any error in d.failure. It
// returns scan.Bad if the text is not valid JSON, or if the error stops decoding.
// i may be scan.Bad too. Invalid text may also end the call in requireValid.
type decodeFunc func(d *decoder, pl *plan, p addr, i int) int

// A plan says how to decode into one type.
type plan struct {
	decode    decodeFunc
	size      uintptr
	arenaType *arena.Type
	elem      *plan // of a pointer, slice, array or map; see also decodeEmbedded and decodeQuoted

	length  int      // of an array, or the first capacity of a slice
	members *members // of a struct
	field   *field   // in a plan that stands for one field: see compileField
	key     *plan    // of a map
	keyForm keyForm
	mapCost decodekit.MapCost

	typ        reflect.Type
	kind       reflect.Kind
	nilPointer any        // a nil pointer to typ
	asField    func() any // see fieldSample; only where delegate needs it
	byText     bool       // UnmarshalText decodes the value
	byFrom     bool       // UnmarshalJSONFrom decodes the value

	// Before v2, encoding/json overlooks the methods of a value that it reaches
	// through a named pointer type, and of a struct without a name that is a field
	// or an element. hiddenBy is then a pointer type that hides them likewise.
	hiddenBy reflect.Type
}

// isPlain reports whether pl's type is a boolean or a number.
func (pl *plan) isPlain() bool { return pl.kind <= reflect.Complex128 }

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

// anyStruct is the plan.hiddenBy of a struct that no pointer hides. It suits any
// JSON value that the struct does.
var anyStruct = reflect.TypeFor[*struct{}]()

type planKey struct{ typ, hiddenBy reflect.Type }

// planFor returns the plan for what the pointer type t points at. The other
// functions that make plans run under its lock.
func planFor(t reflect.Type) *plan {
	if pl, ok := roots.Load(t); ok {
		return pl.(*plan)
	}
	compiling.Lock()
	defer compiling.Unlock()
	pl := targetPlan(t)
	roots.Store(t, pl)
	return pl
}

// targetPlan returns the plan for what the pointer type t points at.
func targetPlan(t reflect.Type) *plan {
	if t.Name() != "" {
		return planOf(t.Elem(), t)
	}
	return planOf(t.Elem(), nil)
}

// partPlan returns the plan for a field or an element.
func partPlan(t reflect.Type) *plan {
	if t.Name() == "" {
		return planOf(t, anyStruct)
	}
	return planOf(t, nil)
}

func planOf(t, hiddenBy reflect.Type) *plan {
	m := methodsOf(t)
	if fields.OnV2 || m == (methodSet{}) {
		hiddenBy = nil
	}
	key := planKey{t, hiddenBy}
	if pl := compiled[key]; pl != nil {
		return pl
	}
	pl := &plan{size: t.Size(), arenaType: arena.TypeOf(t), typ: t, kind: t.Kind(), hiddenBy: hiddenBy}
	pl.nilPointer = reflect.Zero(reflect.PointerTo(t)).Interface()
	compiled[key] = pl // before its parts, which may lead back to it

	switch {
	case hiddenBy != nil:
		compileKind(pl)
	case t == timeType:
		pl.decode = decodeTime
	case t == rawMessageType:
		pl.decode = decodeRawMessage
	case t == numberType:
		pl.decode = decodeNumber
	case m.from:
		pl.decode, pl.byFrom, pl.asField = delegate, true, fieldSample(t, "")
	case m.json:
		pl.decode = callUnmarshalJSON
	case m.text:
		pl.decode, pl.byText = callUnmarshalText, true
	default:
		compileKind(pl)
	}
	return pl
}

func compileKind(pl *plan) {
	switch t := pl.typ; t.Kind() {
	case reflect.Pointer:
		pl.decode, pl.elem = decodePointer, targetPlan(t)
		if pointsAtItself(t) {
			pl.decode = decodeEndlessPointer
		}
	case reflect.Slice:
		pl.decode = decodeSlice
		pl.elem = partPlan(t.Elem())
		pl.length = int(max(1, spareBytes/max(pl.elem.size, 4)))
	case reflect.Array:
		pl.decode = decodeArray
		pl.elem, pl.length = partPlan(t.Elem()), t.Len()
	case reflect.Map:
		compileMap(pl)
	case reflect.Struct:
		compileStruct(pl)
	case reflect.Interface:
		pl.decode = decodeInterface
		if t.NumMethod() == 0 {
			pl.decode = decodeAny
		}
	default:
		if pl.decode = scalarDecoder(t); pl.decode == nil {
			pl.decode = mismatch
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
