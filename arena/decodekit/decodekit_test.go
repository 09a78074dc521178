package decodekit_test

import (
	"errors"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// reset releases behind a call, since the tests go on to use stale pointers.
func reset(a *arena.Arena) { a.Reset() }
func free(a *arena.Arena)  { a.Free() }

// fill returns pointers to small and large values in a and in a fork of it.
func fill(a *arena.Arena, n int, fork bool) (all []unsafe.Pointer) {
	for i := range n {
		size := 1 + i*i*7
		all = append(all, unsafe.Pointer(arena.New[*int](a)), unsafe.Pointer(&arena.MakeSlice[byte](a, size, size)[size-1]))
	}
	if fork {
		all = append(all, fill(a.Fork(), n, false)...)
	}
	return all
}

func TestContainsAndReleasedFollowAValuesLife(t *testing.T) {
	for _, o := range []arena.Options{{}, {Untraced: true}, {Checked: true}} {
		for _, n := range []int{1, 2, 100} {
			a := arena.NewArenaWith(o)
			want := func(when string, all []unsafe.Pointer, contains, released bool) {
				t.Helper()
				for i, p := range all {
					if got := decodekit.Released(a, p); got != released {
						t.Fatalf("%+v, %s: Released is %v for value %d of %d", o, when, got, i, len(all))
					}
					if got := decodekit.Contains(a, p); !released && got != contains {
						t.Fatalf("%+v, %s: Contains is %v for value %d of %d", o, when, got, i, len(all))
					}
				}
			}
			all := fill(a, n, n > 1)
			want("live", all, true, false)
			want("foreign", append(fill(nil, 3, false), nil, fill(arena.NewArena(), 1, false)[0]), false, false)
			m := a.Mark()
			later := fill(a, n, false)
			want("after the mark", later, true, false)
			a.Rewind(m)
			want("rewound", later, true, true)
			want("before the mark", all, true, false)
			reset(a)
			want("reset", all, true, true)
			all = fill(a, n, n > 1)
			free(a)
			fill(a, n, false)
			want("freed", all, false, false)
		}
	}
}

func TestContainsStringAllocatesNothing(t *testing.T) {
	a := arena.NewArena()
	for _, n := range []int{1, 100} {
		fill(a, n, false)
		in, out := arena.NewString(a, "in"), arena.StableString(a, "out")
		if n := testing.AllocsPerRun(10, func() {
			if !decodekit.ContainsString(a, in) || decodekit.ContainsString(a, out) ||
				decodekit.ContainsString(a, in[:0]) || decodekit.ContainsString(nil, in) {
				t.Error("wrong answer")
			}
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestCatchStopsOnlyTheLimitsPanic(t *testing.T) {
	try := func(f func()) (err error) {
		defer decodekit.Catch(&err)
		f()
		return errors.ErrUnsupported
	}
	if err := try(func() {}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("with no panic: %v", err)
	}
	a := arena.NewArenaWith(arena.Options{Limit: 10})
	if err := try(func() { a.Charge(11) }); !errors.Is(err, quarry.ErrLimit) || !strings.Contains(err.Error(), "11") {
		t.Errorf("at the limit: %v", err)
	}
	defer func() {
		if v := recover(); v != any(quarry.ErrLimit) {
			t.Errorf("recovered %v", v)
		}
	}()
	t.Error("Catch stopped another panic:", try(func() { panic(quarry.ErrLimit) }))
}

func TestStringsAreCountedAndStayAsLongAsPromised(t *testing.T) {
	for _, inArena := range []bool{false, true} {
		for _, a := range []*arena.Arena{nil, arena.NewArena(), arena.NewArenaWith(arena.Options{Checked: true})} {
			s := decodekit.Strings{InArena: inArena}
			var got, want []string
			for range 3 {
				total := int64(0)
				for n := range 300 {
					v := strings.Repeat(string(rune('a'+n%26)), n*7%300)
					if n%2 == 0 && v != "" && len(v) <= s.Room() {
						got = append(got, s.Cut(copy(unsafe.Slice((*byte)(s.Next()), s.Room()), v)))
					} else {
						got = append(got, s.Copy(a, v))
					}
					want, total = append(want, v), total+int64(len(v))
					if in := decodekit.ContainsString(a, got[len(got)-1]); in != (inArena && a != nil && v != "") {
						t.Fatalf("InArena is %v, but Contains is %v for %d bytes", inArena, in, len(v))
					}
				}
				s.Flush(a)
				if used := a.Stats().Used; a != nil && (used < total || used > total && !inArena || used > total*5/4) {
					t.Errorf("%d bytes used for %d", used, total)
				}
				runtime.GC()
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("InArena %v: the strings changed", inArena)
				}
				if reset(a); inArena {
					got, want = nil, nil
				}
			}
		}
	}
}

func TestStringsLeaveNoDebtAtTheLimit(t *testing.T) {
	var s decodekit.Strings
	a := arena.NewArenaWith(arena.Options{Limit: 10})
	s.Copy(a, "01234567890")
	if arena.Try(func() error { s.Flush(a); return nil }) == nil {
		t.Error("11 bytes passed a Limit of 10")
	}
	s.Copy(a, "01234")
	if s.Flush(a); a.Stats().Used != 5 {
		t.Errorf("%d bytes used, want 5", a.Stats().Used)
	}
}

func TestMapCostIsCloseAboveTheTruth(t *testing.T) {
	testMapCost[[2]string](t)
	testMapCost[bool](t)
	testMapCost[struct{}](t)
	testMapCost[[200]byte](t)
}

func testMapCost[V any](t *testing.T) {
	c := decodekit.MapCostOf(reflect.TypeFor[map[int]V]())
	for _, n := range []int{0, 1, 8, 9, 15, 57, 900} {
		for _, hint := range []int{0, n} {
			maps, cost := make([]map[int]V, 10000/(n+10)), c.Make(hint)
			// What earlier tests left may be collected meanwhile, and spoil a try.
			each := int64(0)
			for try := 0; try < 3 && each < cost/4; try++ {
				clear(maps)
				before := testkit.HeapInUse()
				for i := range maps {
					maps[i] = make(map[int]V, hint)
					for k := range n {
						maps[i][k] = *new(V)
					}
				}
				each = (testkit.HeapInUse() - before) / int64(len(maps))
				runtime.KeepAlive(maps)
			}
			for k := hint; k < n; k++ {
				cost += int64(c.Add(k))
			}
			if cost < each*9/10 || cost > 4*each {
				t.Errorf("%T with %d entries and hint %d takes %d bytes, and costs %d", maps[0], n, hint, each, cost)
			}
		}
	}
}
