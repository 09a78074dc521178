package jsonbench

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/bench/json/internal/tree"
	"github.com/quarry/quarry/internal/dev/data"
)

// A parser keeps its memory from one call to the next, if it can. If tally is
// not nil, it counts what it found there; benchmarks pass nil.
type parser func(input []byte, tally *tally) error

var impls = []struct {
	name      string
	newParser func() parser
	lazy      bool // it does less work than the others
}{
	{name: "arena", newParser: func() parser { return treeParser(arena.NewArena()) }},
	{name: "untraced", newParser: func() parser { return treeParser(arena.NewArenaWith(arena.Options{Untraced: true})) }},
	{name: "heap", newParser: func() parser { return treeParser(nil) }},
	{name: "encoding-json", newParser: func() parser { return unmarshal }},
	{name: "fastjson", newParser: lazyFastjson, lazy: true},
	{name: "fastjson-full", newParser: fullFastjson},
}

func treeParser(a *arena.Arena) parser {
	return func(input []byte, t *tally) error {
		v, err := tree.Parse(a, input)
		if t != nil && err == nil {
			t.add(v.Any())
		}
		a.Reset()
		return err
	}
}

func unmarshal(input []byte, t *tally) error {
	var v any
	err := json.Unmarshal(input, &v)
	if t != nil {
		t.add(v)
	}
	return err
}

func lazyFastjson() parser {
	var p fastjson.Parser
	return func(input []byte, _ *tally) error {
		_, err := p.ParseBytes(input)
		return err
	}
}

func fullFastjson() parser {
	var p fastjson.Parser
	return func(input []byte, t *tally) error {
		if !utf8.Valid(input) {
			return errors.New("invalid UTF-8")
		}
		if err := fastjson.ValidateBytes(input); err != nil {
			return err
		}
		v, err := p.ParseBytes(input)
		if err == nil {
			decode(v, t)
		}
		return err
	}
}

// decode makes fastjson unescape every key and string, and convert every number.
func decode(v *fastjson.Value, t *tally) {
	switch v.Type() { // unescapes a string
	case fastjson.TypeObject:
		v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			if t != nil {
				t.add(string(key))
			}
			decode(member, t)
		})
	case fastjson.TypeArray:
		for _, element := range v.GetArray() {
			decode(element, t)
		}
	case fastjson.TypeNumber:
		if f := v.GetFloat64(); t != nil {
			t.add(f)
		}
	case fastjson.TypeString:
		if t != nil {
			t.add(string(v.GetStringBytes()))
		}
	}
}

// A tally sums up the keys, strings and numbers of a document, in any order.
type tally struct {
	strings, runeSum, numbers int64
	magnitude                 float64
}

func (t *tally) add(v any) {
	switch v := v.(type) {
	case map[string]any:
		for key, member := range v {
			t.add(key)
			t.add(member)
		}
	case []any:
		for _, element := range v {
			t.add(element)
		}
	case float64:
		t.numbers++
		t.magnitude += math.Log1p(math.Abs(v))
	case string:
		t.strings++
		for _, r := range v {
			t.runeSum += int64(r)
		}
	}
}

type document struct {
	name  string
	input []byte
}

func corpus(tb testing.TB) (docs []document) {
	tb.Helper()
	paths, _ := filepath.Glob(filepath.Join(data.Path(tb, "json"), "*.json"))
	if len(paths) == 0 {
		tb.Fatal("the corpus is empty")
	}
	for _, path := range paths {
		input, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		docs = append(docs, document{strings.TrimSuffix(filepath.Base(path), ".json"), input})
	}
	return docs
}

func BenchmarkJSON(b *testing.B) {
	for _, doc := range corpus(b) {
		for _, impl := range impls {
			b.Run("case="+doc.name+"/impl="+impl.name, func(b *testing.B) {
				parse := impl.newParser()
				op := func() {
					if err := parse(doc.input, nil); err != nil {
						b.Fatal(err)
					}
				}
				op() // warm up
				b.SetBytes(int64(len(doc.input)))
				b.ReportAllocs()
				for b.Loop() {
					op()
				}
			})
		}
	}
}

func TestRivalsDecodeTheSameValues(t *testing.T) {
	for _, doc := range corpus(t) {
		if testing.Short() && len(doc.input) > 1<<19 {
			continue
		}
		var want tally
		if err := unmarshal(doc.input, &want); err != nil {
			t.Fatal(err)
		}
		for _, impl := range impls {
			if impl.lazy {
				continue
			}
			var got tally
			err := impl.newParser()(doc.input, &got)
			// The order of addition differs, and fastjson does not always round to nearest.
			if math.Abs(got.magnitude-want.magnitude) <= 1e-10*want.magnitude {
				got.magnitude = want.magnitude
			}
			if err != nil || got != want {
				t.Errorf("%s, %s: got %+v, %v; want %+v", doc.name, impl.name, got, err, want)
			}
		}
	}
}

func TestOnlyLazyRivalsSkipValidation(t *testing.T) {
	for _, input := range []string{`["\x"]`, "[\"\n\"]", `[1.2.3]`, `[01]`} {
		for _, impl := range impls {
			if err := impl.newParser()([]byte(input), nil); (err == nil) != impl.lazy {
				t.Errorf("%s on %q: got error %v", impl.name, input, err)
			}
		}
	}
}
