package arena_test

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

var (
	stringType = arena.TypeOf(reflect.TypeFor[string]())
	nodeType   = arena.TypeOf(reflect.TypeFor[node]())
	intType    = arena.TypeOf(reflect.TypeFor[int64]())
)

func TestAllocTypeSharesLanesWithNew(t *testing.T) {
	needsReuse(t)
	a := arena.NewArena()
	p, q := &arena.MakeSlice[node](a, 2, 2)[1], a.AllocType(nodeType, 2) // an even number keeps q 8-aligned
	if uintptr(q) != addr(p)+unsafe.Sizeof(*p) || a.Lanes() != 1 || arena.TypeOf(reflect.TypeFor[node]()) != nodeType {
		t.Errorf("got %p after %p, in %d lanes", q, p, a.Lanes())
	}
}

func TestRunTimeTypesAreTraced(t *testing.T) {
	withEachMode(t, 0, func(t *testing.T, a *arena.Arena) {
		if a.Options().Untraced {
			return
		}
		// A type that the program does not contain.
		typ := reflect.StructOf([]reflect.StructField{
			{Name: "B", Type: reflect.TypeFor[byte]()}, {Name: "P", Type: reflect.TypeFor[*[4]int]()},
		})
		var p unsafe.Pointer
		for n := 1; n <= 2000; n++ {
			p = a.ReallocType(arena.TypeOf(typ), p, n-1, n)
			reflect.SliceAt(typ, p, n).Index(n - 1).Field(1).Set(reflect.ValueOf(&[4]int{n}))
		}
		churn()
		for i, v := range reflect.SliceAt(typ, p, 2000).Seq2() {
			if got := v.Field(1).Interface().(*[4]int)[0]; got != int(i.Int())+1 {
				t.Fatalf("value %v leads to %d", i, got)
			}
		}
		if used := a.Stats().Used; used > 2001*int64(typ.Size()) {
			t.Errorf("growing in steps used %d bytes", used)
		}
	})
}

func TestReallocTypeShrinksAndMoves(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		values := func(p unsafe.Pointer, n int) []string { return unsafe.Slice((*string)(p), n) }
		local := [3]string{"a", "b", "c"}
		p := a.ReallocType(stringType, unsafe.Pointer(&local), 3, 4)
		if q := a.ReallocType(stringType, p, 4, 1); q != p || a != nil && a.Stats().Used != int64(unsafe.Sizeof("")) {
			t.Errorf("shrinking gave %p for %p, and %+v", q, p, a.Stats())
		}
		if got := values(a.ReallocType(stringType, p, 1, 3), 3); !slices.Equal(got, []string{"a", "", ""}) || local[1] != "b" {
			t.Errorf("got %q from %q", got, local)
		}
		empty := arena.TypeOf(reflect.TypeFor[struct{}]())
		if a.AllocType(nodeType, 0) == nil || a.AllocType(empty, 5) == nil || a.ReallocType(nodeType, nil, 0, 0) == nil {
			t.Error("an empty allocation is nil")
		}
	})
}

func TestMakeSliceValue(t *testing.T) {
	type names []string
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		v := arena.MakeSliceValue(a, reflect.TypeFor[names](), 2, 5)
		v.Index(1).SetString("b")
		if s := v.Interface().(names); !slices.Equal(s, names{"", "b"}) || cap(s) != 5 || v.CanAddr() {
			t.Errorf("got %q with capacity %d", s, cap(s))
		}
		if arena.MakeSliceValue(a, reflect.TypeFor[[]int](), 0, 0).IsNil() {
			t.Error("an empty slice is nil")
		}
	})
}

func TestBadRunTimeTypesPanic(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		var x int64
		for cause, f := range map[string]func(){
			"TypeOf of a nil type":         func() { arena.TypeOf(nil) },
			"not one of package reflect's": func() { arena.TypeOf(struct{ reflect.Type }{}) },
			"TypeOf did not return":        func() { a.AllocType(nil, 1) },
			"Type that TypeOf":             func() { a.ReallocType(new(arena.Type), nil, 0, 1) },
			"AllocType with negative":      func() { a.AllocType(intType, -1) },
			"overflows":                    func() { a.AllocType(intType, math.MaxInt) },
			"size overflows":               func() { a.ReallocType(intType, unsafe.Pointer(&x), 1, math.MaxInt) },
			"ReallocType with negative":    func() { a.ReallocType(intType, unsafe.Pointer(&x), 1, -1) },
			"nil pointer":                  func() { a.ReallocType(intType, nil, 1, 2) },
			"not a slice type":             func() { arena.MakeSliceValue(a, reflect.TypeFor[int](), 1, 1) },
			"larger than cap":              func() { arena.MakeSliceValue(a, reflect.TypeFor[[]int](), 2, 1) },
		} {
			testkit.WantPanic(t, cause, f)
		}
		if a.Stats() != (arena.Stats{}) {
			t.Errorf("the panics left %+v", a.Stats())
		}
	})
}

func TestReallocTypeFindsReleasedMemory(t *testing.T) {
	old, a := arena.NewArenaWith(arena.Options{Checked: true}), arena.NewArenaWith(arena.Options{Checked: true})
	nodes, ints := old.AllocType(nodeType, 2), old.AllocType(intType, 2)
	a.ReallocType(nodeType, nodes, 2, 2)
	reset(old)
	testkit.WantPanic(t, "after its arena's Reset", func() { a.ReallocType(nodeType, nodes, 2, 2) })
	testkit.WantPanic(t, "after its arena's Reset", func() { a.ReallocType(intType, ints, 2, 3) })
}

func TestSliceOfNeverAliases(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		for _, n := range []int{1, 3, 100_000} {
			s := arena.MakeSlice[int](a, n, n)
			s[n-1] = 7
			c := arena.SliceOf(a, s...)
			if s[n-1] = 8; len(c) != n || cap(c) != n || c[n-1] != 7 {
				t.Errorf("a copy of %d values has length %d, capacity %d and last value %d", n, len(c), cap(c), c[n-1])
			}
		}
	})
}

func TestManyTypesReachTheFastPath(t *testing.T) {
	needsReuse(t)
	const count = 40
	for _, byReset := range []bool{false, true} {
		a := arena.NewArena()
		for round := 0; round == 0 || !byReset && round < 200; round++ {
			for n := range count {
				a.AllocType(arena.TypeOf(reflect.ArrayOf(n+1, reflect.TypeFor[*int]())), 1)
			}
		}
		if byReset {
			a.Reset()
		}
		if n := a.Displaced(); n > 2 {
			t.Errorf("%d of %d types still take the slow path", n, count)
		}
	}
}

//go:noinline
func reallocFromStack(a *arena.Arena, typ *arena.Type, depth int) int {
	if depth > 0 {
		return reallocFromStack(a, typ, depth-1) + 1
	}
	var local [4]int
	return *(*int)(a.ReallocType(typ, unsafe.Pointer(&local), 4, 2))
}

// At some depth the stack moves during the call. An address of the old one is fatal to look up.
func TestReallocTypeOfStackMemory(t *testing.T) {
	a, typ := arena.NewArenaWith(arena.Options{Checked: true}), arena.TypeOf(reflect.TypeFor[int]())
	for depth := range 1000 {
		var wg sync.WaitGroup
		wg.Go(func() { reallocFromStack(a, typ, depth) })
		wg.Wait()
	}
}

func TestMakeSliceValueRefusalChangesNothing(t *testing.T) {
	for limit := int64(1); limit < 200; limit++ {
		a := arena.NewArenaWith(arena.Options{Limit: limit})
		for {
			before := a.Stats().Used
			if !fits(func() { arena.MakeSliceValue(a, reflect.TypeFor[[]byte](), 5, 5) }) {
				if got := a.Stats().Used; got != before {
					t.Fatalf("Limit %d: a refusal took Used from %d to %d", limit, before, got)
				}
				break
			}
		}
	}
}
