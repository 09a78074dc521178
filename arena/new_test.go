package arena_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"sort"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestValuesAreAligned(t *testing.T) {
	type counter struct {
		n int64
		_ *counter
	}
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		for i := range 200 {
			arena.MakeSlice[byte](a, i%9, i%9)
			arena.New[int32](a)
			for j, p := range []*int64{
				arena.New[int64](a), &arena.New[counter](a).n, &arena.MakeSlice[counter](a, 3, 3)[0].n,
				&arena.Append(a, []counter(nil), counter{})[0].n,
				&arena.NewValue(a, reflect.TypeFor[counter]()).Interface().(*counter).n,
			} {
				if addr(p)%8 != 0 || atomic.AddInt64(p, 1) != 1 {
					t.Fatalf("value %d is at %p", j, p)
				}
			}
		}
		for align := uintptr(1); align <= 1<<20; align *= 2 {
			for _, size := range []uintptr{0, 1, 20_000} {
				if p := a.Alloc(size, align); p == nil || uintptr(p)%align != 0 {
					t.Errorf("Alloc(%d, %d) = %p", size, align, p)
				}
			}
		}
	})
}

func TestBadInputPanicsAndChangesNothing(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		ints, p := arena.MakeSlice[int64](a, 2, 2), a.Alloc(8, 8)
		before := a.Stats()
		for _, c := range []struct {
			cause string
			call  func()
		}{
			{"negative len", func() { arena.MakeSlice[int](a, -1, 4) }},
			{"negative len", func() { arena.MakeSlice[int](a, -2, -1) }},
			{"negative cap", func() { arena.MakeSlice[int](a, 0, -1) }},
			{"negative cap", func() { arena.MakeSlice[struct{}](a, 0, -1) }},
			{"larger than cap", func() { arena.MakeSlice[*int](a, 5, 4) }},
			{"overflows", func() { arena.MakeSlice[[16]byte](a, 0, math.MaxInt/8+1) }},
			{"overflows", func() { arena.MakeSlice[node](a, 0, math.MaxInt) }},
			{"too large", func() { arena.MakeSlice[byte](a, 0, math.MaxInt) }},
			{"negative count", func() { arena.Grow(a, ints, -1) }},
			{"overflows", func() { arena.Grow(a, ints, math.MaxInt) }},
			{"overflows", func() { arena.Grow(a, ints, math.MaxInt/4) }},
			{"too large", func() { arena.Grow(a, ints, math.MaxInt/8-2) }},
			{"alignment 0", func() { a.Alloc(8, 0) }},
			{"alignment 24", func() { a.Alloc(0, 24) }},
			{"alignment", func() { a.Alloc(8, math.MaxInt+1) }},
			{"alignment 3", func() { a.Realloc(p, 8, 16, 3) }},
			{"overflows", func() { a.Alloc(math.MaxUint, 1) }},
			{"too large", func() { a.Alloc(math.MaxInt, 4096) }},
			{"overflows", func() { a.Realloc(p, 8, math.MaxUint-3, 8) }},
			{"too large", func() { a.Realloc(p, 8, math.MaxInt, 8) }},
			{"nil pointer", func() { a.Realloc(nil, 8, 16, 8) }},
			{"nil type", func() { arena.NewValue(a, nil) }},
			{"not a pointer, slice or string", func() { arena.Clone(7) }},
			{"not a pointer, slice or string", func() { arena.Clone[any](nil) }},
			{"Limit is negative", func() { arena.NewArenaWith(arena.Options{Limit: -1}) }},
		} {
			testkit.WantPanic(t, c.cause, c.call)
			if got := a.Stats(); got != before || a.Audit() != nil {
				t.Fatalf("after %q: %+v, want %+v; %v", c.cause, got, before, a.Audit())
			}
		}
		checkList(t, buildList(a, 100), 100)
	})
}

func TestNewStringCopies(t *testing.T) {
	type name string
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		b := []byte("quarry")
		s := arena.NewString(a, b)
		b[0] = 'Q'
		again := arena.NewString(a, name(s))
		if s != "quarry" || again != s || unsafe.StringData(again) == unsafe.StringData(s) {
			t.Errorf("got %q and %q, or one is not a copy", s, again)
		}
		if s := arena.NewString(a, []byte(nil)); s != "" {
			t.Errorf("got %q from nil", s)
		}
	})
}

func checkBox[T any](t *testing.T, a *arena.Arena, v T) {
	t.Helper()
	got := arena.Box(a, v)
	churn()
	if !reflect.DeepEqual(got, any(v)) {
		t.Errorf("Box(%#v) = %#v", v, got)
	}
}

func TestBoxEqualsTheConversion(t *testing.T) {
	type wrapped struct {
		_ [0]int
		p *int
	}
	a, n := arena.NewArena(), 1000
	checkBox(t, a, n)
	checkBox(t, a, struct{}{})
	checkBox(t, a, "text")
	checkBox(t, a, &n)
	checkBox(t, a, wrapped{p: &n})
	checkBox(t, a, [1]*int{&n})
	checkBox(t, a, map[int]int{1: 2})
	checkBox(t, a, node{id: 4})
	checkBox(t, a, errors.New("inside an interface"))
	checkBox(t, a, error(nil))
	checkBox(t, nil, node{id: 5})
}

var boxed any

func TestWarmArenaAllocatesNothing(t *testing.T) {
	needsOptimiser(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		o.Limit = 1 << 30
		a, err := arena.NewArenaWith(o), errors.New("boxed")
		wantNoAllocs(t, func() {
			s := arena.Append(a, sort.IntSlice(nil), 3, 1, 2)
			sort.Sort(arena.Box(a, s).(sort.Interface))
			boxed = arena.Box(a, err)
			boxed = arena.Box(a, struct {
				_ [0]int
				p *node
			}{p: buildList(a, 500)})
			arena.NewValue(a, reflect.TypeFor[[2]string]())
			arena.MakeSlice[node](a, 2000, 2000)
			a.Keep(err)
			m, b, ints := arena.NewMap[string, int](a), arena.NewBuffer(a), arena.NewSlice[int](a)
			for i := range 300 {
				outer := a.Mark()
				buildList(a, 3)
				a.Mark()
				a.Alloc(20_000, 64)
				a.Rewind(outer)
				n, _ := b.WriteString("0123456789012345678901234567890123456789012345678901234567890123456789")
				ints.Append(n)
				m.Set(b.String()[:i], i)
			}
			for _, v := range m.All() {
				ints.Append(v)
			}
			a.Reset()
		})
	})
}

func TestCloneIsAShallowHeapCopy(t *testing.T) {
	type (
		ref  *node
		text string
	)
	a, shared := arena.NewArena(), new(node)
	p := arena.Clone(ref(arena.NewFrom(a, node{left: shared, id: 3})))
	s := arena.Clone(arena.Append(a, sort.IntSlice(nil), 1, 2))
	str := arena.Clone(text(arena.NewString(a, "text")))
	inside := arena.Clone[any](arena.NewFrom(a, 9))
	a.Reset()
	if *p != (node{left: shared, id: 3}) || !slices.Equal(s, []int{1, 2}) || str != "text" || *inside.(*int) != 9 {
		t.Errorf("got %v, %v, %q, %v", *p, s, str, inside)
	}
	if arena.Clone(shared) == shared {
		t.Error("a heap value was not copied")
	}
	if arena.Clone((*int)(nil)) != nil || arena.Clone([]int(nil)) != nil || arena.Clone([]int{}) == nil {
		t.Error("nil and empty were not kept apart")
	}
}

func TestManyTypesKeepTheirOwnLanes(t *testing.T) {
	a := arena.NewArena()
	var values []reflect.Value
	for round := range 2 {
		for n := 1; n <= 150; n++ {
			v := arena.NewValue(a, reflect.ArrayOf(n, reflect.TypeFor[*int]())).Elem()
			v.Index(n - 1).Set(reflect.ValueOf(new(n)))
			values = append(values, v)
			checkList(t, buildList(a, round+1), round+1)
		}
	}
	churn()
	for _, v := range values {
		if got := v.Index(v.Len() - 1).Elem().Int(); got != int64(v.Len()) {
			t.Fatalf("a %v holds %d", v.Type(), got)
		}
	}
	if a.Lanes() != 151 {
		t.Errorf("%d lanes for 151 types", a.Lanes())
	}
}

func TestNewValueRefusesAWrappedType(t *testing.T) {
	type wrapped struct{ reflect.Type }
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		testkit.WantPanic(t, "not one of package reflect", func() { arena.NewValue(a, wrapped{reflect.TypeFor[node]()}) })
		if s := a.Stats(); s != (arena.Stats{}) {
			t.Errorf("Stats are %+v afterwards", s)
		}
	})
}
