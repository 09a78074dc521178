package arenajson

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// These are the types that package reflect cannot make.
type (
	word          string
	octet         byte
	anything      any
	wordMap       map[string]string
	intPointer    *int
	keeperPointer *keeper
	bothPointer   *both
	textPointer   *textKeeper

	hidden struct {
		A    int
		Name string
	}
	Shown struct {
		A    string
		B    *int `json:"b,string"`
		NAME int
	}
	Wrapper     struct{ Shown }
	embedsValue struct {
		hidden
		word //nolint:unused // an embedded type that is not a struct, which decoders must ignore
		*Shown
		NamE []int
	}
	embedsPointer struct {
		*hidden
		Wrapper
		B int
	}
	embedsTagged struct {
		hidden `json:"key"`
		B      []int
	}
	embedsTaggedMethods struct {
		label    `json:"key"`
		keeper   `json:"a"`
		appender `json:"b"` //nolint:unused // only decoders see it
	}
	Loop struct {
		*Loop
		A int
	}
)

var leafTypes = []reflect.Type{
	reflect.TypeFor[bool](), reflect.TypeFor[string](), reflect.TypeFor[string](), reflect.TypeFor[word](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint](), reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[uintptr](), reflect.TypeFor[float32](), reflect.TypeFor[float64](), reflect.TypeFor[octet](),
	reflect.TypeFor[any](), reflect.TypeFor[any](), reflect.TypeFor[anything](), reflect.TypeFor[fmt.Stringer](),
	reflect.TypeFor[[]byte](), reflect.TypeFor[[]textByte](), reflect.TypeFor[complex64](), reflect.TypeFor[chan int](), reflect.TypeFor[struct{}](),
	reflect.TypeFor[json.Number](), reflect.TypeFor[json.RawMessage](), reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration](),
	reflect.TypeFor[keeper](), reflect.TypeFor[textKeeper](), reflect.TypeFor[label](), reflect.TypeFor[both](), reflect.TypeFor[textByte](),
	reflect.TypeFor[struct{ keeper }](), reflect.TypeFor[struct{ label }](), reflect.TypeFor[struct{ time.Time }](),
	reflect.TypeFor[wordMap](), reflect.TypeFor[map[string]any](), reflect.TypeFor[intPointer](), reflect.TypeFor[keeperPointer](),
	reflect.TypeFor[tree](), reflect.TypeFor[embedsValue](), reflect.TypeFor[embedsPointer](), reflect.TypeFor[embedsTagged](), reflect.TypeFor[Loop](),
	reflect.TypeFor[appender](), reflect.TypeFor[bothPointer](), reflect.TypeFor[textPointer](), reflect.TypeFor[embedsTaggedMethods](),
}

var keyTypes = []reflect.Type{
	reflect.TypeFor[string](), reflect.TypeFor[string](), reflect.TypeFor[string](), reflect.TypeFor[word](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint64](),
	reflect.TypeFor[label](), reflect.TypeFor[both](), reflect.TypeFor[textByte](), reflect.TypeFor[json.Number](),
	reflect.TypeFor[float64](), reflect.TypeFor[bool](), reflect.TypeFor[time.Duration](), reflect.TypeFor[time.Time](), reflect.TypeFor[any](),
}

var (
	goNames  = []string{"A", "B", "C", "Name", "NAME", "Key", "Sk", "Éa", "ExactlyThirte", "AVeryLongFieldNameOfSomeKind"}
	tagNames = []string{
		"a", "A", "b", "name", "key", "\u212aey", "ſk", "é", "a b", "a_b", "a/~.b", "-", "a'b", "'a'", "a\\b", "a\tb", "a\u00a0",
		"fourteen_bytes", "a_very_long_key_that_differs_here_1", "a_very_long_key_that_differs_there1",
	}
	tagOptions = []string{
		",omitempty", ",omitzero", ",string", ",string", ",string", ",", ",required", ",inline", ",unknown",
		",embed", ",case:strict", ",case:ignore", ", string", ",string x",
	}
	numbers = []string{
		"0", "-0", "1", "-1", "7", "42", "127", "128", "-128", "-129", "255", "256", "65536", "12345678", "4294967296",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
		"18446744073709551615", "18446744073709551616", "1.0", "1e5", "0.1", "-2.5E-3", "1e39", "1e999", "3.141592653589793238462",
	}
	texts = []string{
		`""`, `"a"`, `"bad"`, `"null"`, `"true"`, `"12"`, `"+1"`, `"01"`, `"1.5"`, `"-"`, `" 1"`, `"\u0031"`, `"0x10"`, `"Inf"`,
		`"\"a\""`, `"\"a\\nb\""`, `"\"é\""`, `"\"\""`, `"\"a"`, `"a longer string, of more than two words"`, `"tab\there\/"`,
		`"é世😀"`, `"\ud83d\ude00"`, `"\ud83d"`, `"\ude00\u0041"`, "\"\xff\xe4\xb8\"", `"AQID"`, `"AQ=="`, `"AQ\n=="`, `"AQ"`,
	}
	times = []string{
		`"2024-02-29T23:59:59Z"`, `"2023-02-29T00:00:00Z"`, `"1969-12-31T01:02:03.5+05:30"`, `"2020-01-01T00:00:00.123456789-08:00"`,
		`"0000-01-01T00:00:00+00:00"`, `"2020-01-01T00:00:00.1234567891Z"`, `"2020-01-01T1:00:00Z"`, `"2020-01-01T00:00:00\u005a"`,
	}
)

// A generator makes random types, and documents that mostly suit them.
type generator struct {
	*rand.Rand
	noise  int // one value in so many ignores its type
	spaces bool
	budget int // how many more values the document may have
	out    strings.Builder
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) typ(depth int) reflect.Type {
	if depth == 0 {
		return pick(g, leafTypes)
	}
	switch g.IntN(10) {
	case 0, 1:
		return pick(g, leafTypes)
	case 2, 3:
		return reflect.PointerTo(g.typ(depth - 1))
	case 4:
		return reflect.SliceOf(g.typ(depth - 1))
	case 5:
		if g.oneIn(2) {
			return reflect.SliceOf(g.typ(depth - 1))
		}
		return reflect.ArrayOf(g.IntN(3), g.typ(depth-1))
	case 6:
		return reflect.MapOf(pick(g, keyTypes), g.typ(depth-1))
	}
	return g.structType(depth)
}

func (g *generator) structType(depth int) reflect.Type {
	var list []reflect.StructField
	for _, i := range g.Perm(len(goNames))[:g.IntN(6)] {
		sf := reflect.StructField{Name: goNames[i]}
		if depth > 1 && g.oneIn(5) {
			if sf.Anonymous, sf.Type = true, g.structType(depth-1); g.oneIn(2) {
				sf.Type = reflect.PointerTo(sf.Type)
			}
		} else {
			sf.Type = g.typ(g.IntN(depth))
		}
		var tag string
		if g.oneIn(3) {
			tag = pick(g, tagNames)
		}
		for g.oneIn(5) {
			tag += pick(g, tagOptions)
		}
		sf.Tag = reflect.StructTag("json:" + strconv.Quote(tag))
		list = append(list, sf)
	}
	return reflect.StructOf(list)
}

// document returns JSON for t, which now and then is not valid.
func (g *generator) document(t reflect.Type) string {
	g.out.Reset()
	g.noise, g.spaces, g.budget = pick(g, []int{5, 30, 1000}), g.oneIn(3), 60
	g.value(t)
	g.write("")
	doc := g.out.String()
	if g.oneIn(10) {
		i := g.IntN(len(doc))
		return doc[:i] + pick(g, []string{"", ",", `"`, "]", "}", ":", "\x00", "0", ".", "e", `\`, "\n"}) + doc[min(len(doc), i+g.IntN(3)):]
	}
	return doc
}

func (g *generator) write(token string) {
	if g.spaces {
		g.out.WriteString(pick(g, []string{"", "", " ", "\n\t", "\r\n                  "}))
	}
	g.out.WriteString(token)
}

func (g *generator) sequence(open, closer string, n int, each func()) {
	g.write(open)
	for i := range n {
		if i > 0 {
			g.write(",")
		}
		each()
	}
	g.write(closer)
}

func (g *generator) value(t reflect.Type) {
	if g.budget--; g.budget < 0 || g.oneIn(10) {
		g.write("null")
		return
	}
	if g.oneIn(g.noise) || t.Kind() == reflect.Interface {
		t = pick(g, []reflect.Type{
			reflect.TypeFor[bool](), reflect.TypeFor[string](), reflect.TypeFor[float64](), reflect.TypeFor[[]any](), reflect.TypeFor[map[string]any](),
		})
	}
	switch kind := t.Kind(); {
	case t == timeType:
		g.write(pick(g, times))
	case kind == reflect.Pointer:
		g.value(t.Elem())
	case kind == reflect.Bool:
		g.write(strconv.FormatBool(g.oneIn(2)))
	case kind == reflect.String, methodsOf(t).text && !g.oneIn(5), kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && g.oneIn(2):
		g.write(pick(g, texts))
	case kind == reflect.Slice, kind == reflect.Array:
		g.sequence("[", "]", pick(g, []int{0, 1, 1, 2, 3, 5, 20}), func() { g.value(t.Elem()) })
	case kind == reflect.Map:
		g.sequence("{", "}", pick(g, []int{0, 1, 2, 3, 12}), func() {
			switch {
			case t.Key().Kind() == reflect.String || g.oneIn(10):
				g.write(pick(g, texts))
			case t.Key() == timeType:
				g.write(pick(g, times[:2])) // keys in other zones would differ by their pointers
			default:
				g.write(`"` + pick(g, numbers[:7]) + `"`)
			}
			g.write(":")
			g.value(t.Elem())
		})
	case kind == reflect.Struct:
		g.sequence("{", "}", g.IntN(2+2*t.NumField()), func() { g.member(t) })
	case g.oneIn(4):
		g.write(pick(g, numbers))
	default:
		g.write(strconv.Itoa(g.IntN(128)))
	}
}

func (g *generator) member(t reflect.Type) {
	key, typ, quoted := pick(g, tagNames), reflect.TypeFor[any](), false
	for t.Kind() == reflect.Struct && t.NumField() > 0 && !g.oneIn(10) {
		sf := t.Field(g.IntN(t.NumField()))
		name, options, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if key, typ, quoted = name, sf.Type, strings.Contains(options, "string"); name == "" || g.oneIn(10) {
			key = sf.Name
		}
		if name != "" || !sf.Anonymous && !strings.Contains(options, "embed") {
			break
		}
		if t = sf.Type; t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	switch g.IntN(12) {
	case 0:
		key = strings.ToUpper(key)
	case 1:
		key = strings.ToLower(key)
	case 2:
		key = strings.NewReplacer("k", "\u212a", "K", "\u212a", "S", "ſ", "_", "").Replace(key)
	}
	text, _ := json.Marshal(key)
	if g.oneIn(12) {
		text = []byte(strings.Replace(string(text), "e", `\u0065`, 1))
	}
	g.write(string(text))
	g.write(":")
	switch {
	case !quoted || g.oneIn(5):
		g.value(typ)
	case g.oneIn(2) || strings.Contains(typ.String(), "[]"): // what v2 leaves of long, bad base64 depends on a slice's capacity
		g.write(pick(g, texts))
	default:
		g.write(`"` + pick(g, numbers) + `"`)
	}
}

// plantPointers fills some of the empty interfaces, pointers and slices inside v from the heap.
func (g *generator) plantPointers(v reflect.Value) {
	if g.budget--; g.budget < -200 { // a recursive type would have no end
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		if v.CanSet() && v.NumMethod() == 0 && g.oneIn(2) {
			p := reflect.New(g.typ(1))
			g.plantPointers(p.Elem())
			v.Set(p)
		}
	case reflect.Pointer:
		if v.CanSet() && v.IsNil() && g.oneIn(3) {
			v.Set(reflect.New(v.Type().Elem()))
		}
		g.plantPointers(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			g.plantPointers(field)
		}
	case reflect.Slice, reflect.Array:
		if v.CanSet() && v.Kind() == reflect.Slice && g.oneIn(3) {
			v.Set(reflect.MakeSlice(v.Type(), 2, 3))
		}
		for i := range v.Len() {
			g.plantPointers(v.Index(i))
		}
	}
}
