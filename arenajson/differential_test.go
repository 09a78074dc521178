package arenajson

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 1))} }

// compareOnSeed makes a type from seed, and compares the two decoders on
// documents for it: extra first, if there are any. It counts the routes of the
// documents that have no error.
func compareOnSeed(t testing.TB, a *arena.Arena, seed uint64, routes map[route]int, extra ...string) {
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	g := newGenerator(seed)
	typ := g.typ(1 + g.IntN(4))
	for round := range 6 {
		o := Options{UseNumber: g.oneIn(5), DisallowUnknownFields: g.oneIn(8), ArenaStrings: g.oneIn(2)}
		in := a
		if g.oneIn(8) {
			in = nil
		}
		got, want := reflect.New(typ), reflect.New(typ)
		if round%3 == 2 {
			for _, v := range []reflect.Value{got, want} {
				newGenerator(seed + uint64(round)).plantPointers(v)
			}
		}
		// The later documents go into a destination that has values.
		for _, doc := range append(extra[:len(extra):len(extra)], g.document(typ), g.document(typ), g.document(typ)) {
			// What v2 leaves of bad base64 in an old slice depends on its capacity.
			if fields.OnV2 && errors.As(reference(o, []byte(doc), reflect.New(typ).Interface()), new(base64.CorruptInputError)) {
				_, _ = agree(t, o, in, doc, reflect.New(typ).Interface(), reflect.New(typ).Interface())
			} else if how, err := agree(t, o, in, doc, got.Interface(), want.Interface()); err == nil {
				routes[how]++
			}
		}
		// Inside another value the destination is a heap pointer, which Detach
		// follows only if the decoder has told it to.
		kept := arena.Detach(in, [1]any{got.Interface()})[0]
		if a.Reset(); !reflect.DeepEqual(kept, want.Interface()) {
			t.Fatalf("a detached %v with %+v changed at Reset:\n got %s\nwant %s", typ, o, show(kept), show(want.Interface()))
		}
	}
}

func TestGeneratedTypesAndDocumentsDecodeAsWithEncodingJSON(t *testing.T) {
	collectOften(t)
	seeds := uint64(600)
	if testing.Short() {
		seeds = 200
	}
	a, routes := arena.NewArena(), map[route]int{}
	for seed := range seeds {
		compareOnSeed(t, a, seed, routes)
	}
	for start := time.Now(); time.Since(start) < *testkit.Soak; {
		compareOnSeed(t, a, rand.Uint64(), routes)
	}
	// A delegated value agrees with encoding/json whatever the decoder does, so it must be rare.
	t.Logf("documents without errors, by route: %v", routes)
	if routes[delegated]*5 > routes[direct] {
		t.Errorf("too few documents were decoded directly: %v", routes)
	}
}

func FuzzGeneratedTypes(f *testing.F) {
	collectOften(f)
	for seed := range uint64(40) {
		g := newGenerator(seed)
		f.Add(uint16(seed), g.document(g.typ(1+g.IntN(4))))
	}
	a := arena.NewArena()
	// The seed is small because reflect never frees a type.
	f.Fuzz(func(t *testing.T, seed uint16, doc string) { compareOnSeed(t, a, uint64(seed), map[route]int{}, doc) })
}

func FuzzAny(f *testing.F) {
	collectOften(f)
	for _, list := range [][]string{numbers, texts, times, {`{"a":[1,{"b":null}],"a":true}`, " [ ] "}} {
		for _, doc := range list {
			f.Add(doc)
		}
	}
	a := arena.NewArena()
	f.Fuzz(func(t *testing.T, doc string) {
		defer a.Reset()
		if how, err := agree(t, Options{}, a, doc, new(any), new(any)); err == nil && how != direct {
			t.Errorf("%q was %s", doc, how)
		}
		agreeAs[float32](t, doc)
		agreeAs[int64](t, doc)
		agreeAs[time.Time](t, doc)
		agreeAs[struct{}](t, doc)
	})
}
