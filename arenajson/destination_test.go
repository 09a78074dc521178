package arenajson

import (
	"encoding/json"
	"errors"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
)

func mustDecode(t testing.TB, o Options, a *arena.Arena, doc string, v any) {
	t.Helper()
	if err := o.Unmarshal(a, []byte(doc), v); err != nil {
		t.Fatal(err)
	}
}

func TestDetachFollowsTheHeapPointersThatWereWrittenThrough(t *testing.T) {
	type Meta struct {
		ID   int `json:"id,string"`
		Tags []string
	}
	type job struct {
		Meta      *Meta
		Any       any
		Untouched *Meta
	}
	untouched := new(Meta)
	for name, decode := range map[string]func(*arena.Arena) any{
		"the destination": func(a *arena.Arena) any {
			var m Meta
			mustDecode(t, Options{}, a, `{"tags":["x"]}`, &m)
			return job{Meta: &m}
		},
		"pointers filled in beforehand": func(a *arena.Arena) any {
			j := job{new(Meta), new(Meta), untouched}
			mustDecode(t, Options{}, a, `{"Meta":{"tags":["x"]},"Any":{"tags":["x"]}}`, &j)
			return j
		},
		"an embedded pointer, with a delegated field": func(a *arena.Arena) any {
			var v struct{ *Meta }
			mustDecode(t, Options{}, a, `{"id":"\u0031","tags":["x"]}`, &v)
			return v
		},
		"a document with an error": func(a *arena.Arena) any {
			var m Meta
			if Unmarshal(a, []byte(`{"id":[],"tags":["x"]}`), &m) == nil {
				t.Error("no error")
			}
			return job{Meta: &m}
		},
	} {
		a := arena.NewArena()
		kept := arena.Detach(a, decode(a))
		if reuse(t, Options{}, a); !reflect.DeepEqual(kept, decode(nil)) {
			t.Errorf("%s became %s", name, show(&kept))
		}
		if j, ok := kept.(job); ok && j.Untouched != nil && j.Untouched != untouched {
			t.Errorf("%s: Detach copied a value that no decoder wrote to", name)
		}
	}
}

func TestScalarsInInterfacesOutliveTheArena(t *testing.T) {
	collectOften(t)
	long := strings.Repeat("long", 100)
	doc := `{"user":"ann","escaped":"a\nn","empty":"","long":"` + long + `","n":1.5,"ok":true,"list":["ann",2]}`
	for _, o := range []Options{{}, {ArenaStrings: true}, {ArenaStrings: true, UseNumber: true}} {
		a := arena.NewArena()
		var got, want []any
		for range 100 {
			var m, std map[string]any
			_, _ = agree(t, o, a, doc, &m, &std)
			for _, key := range []string{"user", "escaped", "empty", "long", "n", "ok"} {
				got, want = append(got, m[key]), append(want, std[key])
			}
			got, want = append(got, m["list"].([]any)...), append(want, std["list"].([]any)...)
			a.Reset()
		}
		runtime.GC()
		if reuse(t, o, a); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: they became %.200v", o, got)
		}
	}
}

func TestADestinationFromBeforeResetIsRefused(t *testing.T) {
	type Inner struct{ List []int }
	type job struct {
		*Inner
		Record *record
		Held   any
		Array  [2]*int
		Heap   []record
		Map    map[string][]int
	}
	for _, checked := range []bool{false, true} {
		for _, doc := range []string{
			`{"Record":{"Next":{}}}`, `{"Record":{"List":[1]}}`, `{"Record":{"Raw":1}}`, `{"Record":{"Bytes":"AQID"}}`,
			`{"Record":{"Name":"a"}}`, `{"Record":{"Any":[1]}}`, `{"Record":{"Any":{"a":{"b":[1]}}}}`, `{"Record":{"Labels":{"a":"b"}}}`,
			`{"List":[1]}`, `{"Held":{"List":[1]}}`, `{"Array":[null,1]}`, `{"Heap":[{},{"List":[1]}]}`, `{"Map":{"a":[1]}}`,
		} {
			a, o := arena.NewArenaWith(arena.Options{Checked: checked}), Options{ArenaStrings: true}
			j := job{Record: new(record), Held: new(record), Heap: make([]record, 2)}
			for range 2 { // live values are no fault
				mustDecode(t, o, a, doc, &j)
			}
			a.Reset()
			if err := Unmarshal(a, []byte("{}"), &j); err == nil || !strings.Contains(err.Error(), "zero it") {
				t.Errorf("%s, checked %t: error %v", doc, checked, err)
			}
			j = job{}
			mustDecode(t, o, a, doc, &j)
		}

		a := arena.NewArenaWith(arena.Options{Checked: checked})
		var outer struct{ Inner *Inner }
		mustDecode(t, Options{}, a, `{"Inner":{}}`, &outer)
		a.Reset()
		if err := Unmarshal(a, []byte("{}"), outer.Inner); err == nil || !strings.Contains(err.Error(), "released") {
			t.Errorf("into a released value, checked %t: error %v", checked, err)
		}
	}
}

func TestADestinationThatHoldsNoArenaMemoryServesAgainAfterReset(t *testing.T) {
	a := arena.NewArena()
	var dst struct {
		Name   string
		Empty  []int
		Any    map[string]any
		Hidden []int `json:"-"`
	}
	for range 3 {
		mustDecode(t, Options{}, a, `{"Name":"a","Empty":[],"Any":{"a":"b","c":1,"d":[]}}`, &dst)
		dst.Hidden = arena.MakeSlice[int](a, 1, 1)
		a.Reset()
	}
}

// A chain leads to the next one through an embedded pointer.
type (
	chain struct{ *Link }
	Link  struct{ Next chain }
)

func TestCyclesInTheDestinationEnd(t *testing.T) {
	ring := new(tree)
	ring.Next, ring.Tags = ring, map[string]*tree{"a": ring, "b": ring}
	mustDecode(t, Options{}, arena.NewArena(), `{"Next":{"Name":"a"}}`, ring)
	if ring.Name != "a" {
		t.Errorf("the name is %q", ring.Name)
	}

	link := new(Link)
	link.Next.Link = link
	mustDecode(t, Options{}, arena.NewArena(), `{}`, &link.Next)

	type endless *endless
	var x, y any
	x, y = &y, &x
	for _, dst := range []any{new(endless), &x} {
		if err := Unmarshal(arena.NewArena(), []byte("1"), dst); !errors.Is(err, errCycle) {
			t.Errorf("%T: error %v", dst, err)
		}
	}
}

func TestAMethodRunsOnceOnTheDestinationOfADocumentWithATypeError(t *testing.T) {
	type order struct {
		Tags     appender
		Qty      int
		Currency string
	}
	got := order{Currency: "EUR"}
	_, err := agree(t, Options{}, arena.NewArena(), `{"Tags":"red","Qty":"3"}`, &got, &order{Currency: "EUR"})
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || len(got.Tags) != 1 {
		t.Errorf("got %+v, error %v", got, err)
	}
}
