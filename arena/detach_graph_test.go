package arena_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/quarry/quarry/arena"
)

// A graphNode can point at any part of another.
type graphNode struct {
	arr  [2]*graphNode
	id   int
	raw  [5]byte
	kids []graphNode
	ptrs []*graphNode
	pp   **graphNode
	pa   *[2]*graphNode
	pi   *int
	b    []byte
	s    string
	v    any
	m    map[string]*graphNode
}

// buildGraph returns the same random graph for a seed, in any arena.
func buildGraph(a *arena.Arena, seed uint64) []*graphNode {
	r := rand.New(rand.NewPCG(seed, 3))
	var all []*graphNode
	var runs [][]graphNode
	for range 1 + r.IntN(6) {
		n := 1 + r.IntN(14)
		s := arena.MakeSlice[graphNode](a, n, n)
		runs = append(runs, s)
		for i := range s {
			all = append(all, &s[i])
		}
	}
	pick := func() *graphNode { return all[r.IntN(len(all))] }
	heap := make([]*graphNode, 300)
	for i := range heap {
		if r.IntN(40) == 0 {
			heap[i] = pick()
		}
	}
	odds := 2 + r.IntN(25)
	for i, n := range all {
		n.id, n.raw = i, [5]byte{1, 2, 3, 4, byte(i)}
		for _, f := range []func(){
			func() { n.arr[r.IntN(2)] = pick() },
			func() { s := runs[r.IntN(len(runs))]; s = s[r.IntN(len(s)):]; n.kids = s[:r.IntN(len(s)+1)] },
			func() { n.ptrs = pick().arr[r.IntN(2):] },
			func() { s := heap[r.IntN(300):]; n.ptrs = s[:r.IntN(len(s)+1)] },
			func() { n.pp = &pick().arr[r.IntN(2)] },
			func() { n.pa = &pick().arr },
			func() { n.pi = &pick().id },
			func() { n.b = pick().raw[r.IntN(5):] },
			func() { n.s = arena.NewString(a, fmt.Sprint("name", i))[r.IntN(4):] },
			func() { n.v = arena.Box(a, [2]*graphNode{pick(), pick()}) },
			func() { n.v = []any{pick(), &pick().kids, &pick().v, &pick().m} },
			func() { n.m = map[string]*graphNode{arena.NewString(a, "k"): pick()} },
		} {
			if r.IntN(odds) == 0 {
				f()
			}
		}
	}
	return []*graphNode{pick(), pick(), pick()}
}

func TestDetachedGraphsEqualTheirTwinsOnTheHeap(t *testing.T) {
	for seed := range uint64(500) {
		a := arena.NewArena()
		got, want := arena.Detach(a, buildGraph(a, seed)), buildGraph(nil, seed)
		a.Reset()
		same := map[uintptr]uintptr{}
		type key struct {
			p uintptr
			t reflect.Type
		}
		seen := map[key]bool{}
		var walk func(g, w reflect.Value)
		walk = func(g, w reflect.Value) {
			if w.CanAddr() {
				if old, ok := same[w.UnsafeAddr()]; ok && old != g.UnsafeAddr() && w.Type() != reflect.TypeFor[*graphNode]() {
					t.Fatal(seed, "sharing lost", w.Type())
				}
				same[w.UnsafeAddr()] = g.UnsafeAddr()
				k := key{g.UnsafeAddr(), w.Type()}
				if seen[k] {
					return
				}
				seen[k] = true
			}
			switch w.Kind() {
			case reflect.Pointer, reflect.Interface:
				if g.IsNil() != w.IsNil() {
					t.Fatal(seed, "nil")
				} else if !w.IsNil() {
					walk(g.Elem(), w.Elem())
				}
			case reflect.Slice, reflect.Array:
				for i := range max(g.Len(), w.Len()) {
					walk(g.Index(i), w.Index(i))
				}
			case reflect.Struct:
				for i := range w.NumField() {
					walk(g.Field(i), w.Field(i))
				}
			case reflect.Map:
				if k := (key{g.Pointer(), w.Type()}); w.Len() > 0 && !seen[k] {
					seen[k] = true
					walk(g.MapIndex(reflect.ValueOf("k")), w.MapIndex(reflect.ValueOf("k")))
				}
			default:
				if !g.Equal(w) {
					t.Fatal(seed, g, w)
				}
			}
		}
		walk(reflect.ValueOf(got), reflect.ValueOf(want))
	}
}
