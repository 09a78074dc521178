package arena_test

import (
	"reflect"
	"runtime"
	"testing"
	"weak"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestTinyValuesPack(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := arena.NewArenaWith(o)
		for range 1000 {
			arena.New[byte](a)
		}
		if s := a.Stats(); s.Used != 1000 || s.Held > 2048 {
			t.Errorf("1,000 bytes: %+v", s)
		}
	})
}

func TestOneValueCostsUnderOneKiB(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		arenas := make([]*arena.Arena, 1000)
		before := testkit.HeapInUse()
		for i := range arenas {
			arenas[i] = arena.NewArenaWith(o)
			arena.New[int](arenas[i])
		}
		if each := (testkit.HeapInUse() - before) / int64(len(arenas)); each >= 1024 {
			t.Errorf("%d bytes each", each)
		}
		runtime.KeepAlive(arenas)
	})
}

func TestHeldIsCloseToUsed(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for size := 48; size < 300_000; size += size/7&^7 + 8 {
			for _, pointers := range []bool{false, true} {
				a := arena.NewArenaWith(o)
				for s := a.Stats(); s.Used < 3<<19; s = a.Stats() {
					if s.Used > 1<<20 && s.Held > s.Used*5/4 {
						t.Fatalf("values of %d bytes: %+v", size, s)
					}
					if pointers {
						arena.MakeSlice[string](a, size/16, size/16)
					} else {
						a.Alloc(uintptr(size), 8)
					}
				}
			}
		}
	})
}

func TestHeldIsCloseToUsedInAHugeArena(t *testing.T) {
	needsReuse(t)
	if testing.Short() {
		t.Skip("takes 200 MiB")
	}
	a := arena.NewArena()
	for s := a.Stats(); s.Used < 200<<20; s = a.Stats() {
		if s.Used > 1<<20 && s.Held > s.Used*5/4 {
			t.Fatalf("%+v", s)
		}
		a.Alloc(15_000, 8)
	}
}

func TestHeldIsWhatTheHeapGave(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		fill := func() *arena.Arena {
			a := arena.NewArenaWith(o)
			buildList(a, 100_000)
			for size := uintptr(1); size < 1<<20; size += size/3 + 1 {
				a.Alloc(size, 1)
			}
			return a
		}
		fill() // makes the chunk types
		before := testkit.HeapInUse()
		a := fill()
		if got, held := testkit.HeapInUse()-before, a.Stats().Held; got < held*98/100 || got > held*102/100 {
			t.Errorf("the heap grew by %d bytes, and Held is %d", got, held)
		}
	})
}

func TestAnOutlierDoesNotSetTheChunkSize(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := arena.NewArenaWith(o)
		for _, size := range []uintptr{10, 1e6, 10, 300} {
			a.Alloc(size, 1)
		}
		if s := a.Stats(); s.Held > 1.05e6 {
			t.Errorf("%+v", s)
		}
	})
}

func TestThousandsOfChunksAreReused(t *testing.T) {
	needsReuse(t)
	a := arena.NewArena()
	var first arena.Stats
	for round := range 2 {
		for i := range uintptr(2000) {
			a.Alloc(17_000+(i*uintptr(1+2*round))%2000, 8) // the same sizes in another order
		}
		if round == 0 {
			first = a.Stats()
		} else if got := a.Stats(); got.Chunks != first.Chunks || got.Chunks < 2000 {
			t.Errorf("first %+v, then %+v", first, got)
		}
		a.Reset()
	}
}

func TestASpikeIsNotKept(t *testing.T) {
	needsReuse(t)
	size := 256 << 20
	if testing.Short() {
		size = 8 << 20
	}
	for name, spike := range map[string]func(*arena.Arena){
		"one request": func(a *arena.Arena) { arena.MakeSlice[byte](a, size, size) },
		"many nodes":  func(a *arena.Arena) { buildList(a, 200_000) },
		"marks and Keep": func(a *arena.Arena) {
			for range 50_000 {
				a.Keep(arena.New[int](a))
				a.Mark()
			}
		},
		"other types": func(a *arena.Arena) {
			for n := range 20 {
				arena.NewValue(a, reflect.ArrayOf(1+n*500, reflect.TypeFor[string]()))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, o arena.Options) {
				a, before := arena.NewArenaWith(o), testkit.HeapInUse()
				a.Reset()
				spike(a)
				for range 2 * arena.IdleCycles {
					a.Reset()
					buildList(a, 10)
					arena.MakeSlice[byte](a, 20_000, 20_000)
				}
				if s, heap := a.Stats(), testkit.HeapInUse()-before; s.Held > 100<<10 || heap > 300<<10 || a.Lanes() != 1 {
					t.Errorf("%+v in %d lanes, and %d bytes of heap", s, a.Lanes(), heap)
				}
				runtime.KeepAlive(a)
			})
		})
	}
}

func TestAPeriodicPeakIsKept(t *testing.T) {
	needsOptimiser(t)
	a := arena.NewArena()
	wantNoAllocs(t, func() {
		buildList(a, 3000)
		a.Alloc(100_000, 8)
		for range arena.IdleCycles {
			buildList(a, 1)
			a.Reset()
		}
	})
}

func TestRetainBoundsWhatResetKeeps(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, c := range []struct{ retain, least, most int64 }{
			{-1, 0, 0}, {1, 0, 0}, {200_000, 100_000, 200_000}, {1 << 30, 1 << 20, 1 << 30},
		} {
			o.Retain = c.retain
			a := arena.NewArenaWith(o)
			for range 2 {
				checkList(t, buildList(a, 50_000), 50_000)
				a.Alloc(1<<20, 8)
				for range 3 * arena.IdleCycles {
					a.Reset()
					if held := a.Stats().Held; held < c.least || held > c.most || a.Audit() != nil {
						t.Fatalf("Retain %d keeps %d; %v", c.retain, held, a.Audit())
					}
				}
			}
		}
	})
}

func TestAGrowingBlobLeavesNoChunksBehind(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, percent := range []int{1, 5, 30} {
			a := arena.NewArenaWith(o)
			for size := 1 << 20; size < 3<<20; size += size / 100 * percent {
				arena.MakeSlice[byte](a, 0, size)
				arena.MakeSlice[byte](a, 0, size/3)
				arena.MakeSlice[*int](a.Fork(), 0, size/8)
				if s := a.Stats(); s.Held > 2*s.Used {
					t.Fatalf("growing by %d%%: %+v", percent, s)
				}
				a.Reset()
			}
		}
	})
}

func TestBlobsOfSeveralSizesSettle(t *testing.T) {
	needsOptimiser(t)
	a := arena.NewArena()
	wantNoAllocs(t, func() {
		for _, size := range []uintptr{20_000, 50_000, 120_000} {
			a.Alloc(size, 1)
			a.Reset()
		}
	})
}

// useTypes allocates n values of each of so many types.
func useTypes(a *arena.Arena, types []*arena.Type, n int) {
	for range n {
		for _, t := range types {
			a.AllocType(t, 1)
		}
	}
}

func arrayTypes(n int) []*arena.Type {
	types := []*arena.Type{intType}
	for i := 1; i < n; i++ {
		types = append(types, arena.TypeOf(reflect.ArrayOf(i, reflect.TypeFor[*int]())))
	}
	return types
}

func TestAFreedArenaTakesOneChunkForEachType(t *testing.T) {
	needsOptimiser(t)
	types := arrayTypes(10)
	for _, n := range []int{1, 8, 100} {
		a := arena.NewArena()
		use := func() { useTypes(a, types, n); a.Free() }
		for range 2 * arena.IdleCycles {
			use()
		}
		if allocs := testing.AllocsPerRun(2*arena.IdleCycles, use); int(allocs) != len(types) {
			t.Errorf("%v allocations for %d values of each of %d types", allocs, n, len(types))
		}
		if useTypes(a, types, n); a.Stats().Held > a.Stats().Used*3/2 {
			t.Errorf("%d values of each: %+v", n, a.Stats())
		}
	}
}

func TestOneLargeUseDoesNotMakeLaterOnesLarge(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a, types := arena.NewArenaWith(o), arrayTypes(20)
		for round := range 3 {
			useTypes(a, types, 2000)
			for range 1 + round*arena.IdleCycles {
				a.Free()
				if useTypes(a, types[:3], 2); a.Stats().Held > 2048 {
					t.Fatalf("round %d: %+v", round, a.Stats())
				}
			}
			a.Free()
		}
		if a.Lanes() != 2 {
			t.Errorf("%d lanes are kept for 2 types", a.Lanes())
		}
	})
}

func TestAFreedArenaHoldsNoneOfItsValues(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := arena.NewArenaWith(o)
		for range 3 {
			a.Mark()
			values := []weak.Pointer[node]{
				weak.Make(arena.New[node](a)), weak.Make(buildList(a, 2000)), weak.Make(&arena.MakeSlice[node](a, 9000, 9000)[0]),
			}
			a.Mark()
			free(a)
			runtime.GC()
			for i, w := range values {
				if w.Value() != nil {
					t.Errorf("value %d is still alive", i)
				}
			}
		}
	})
}

func TestASmallWarmWorkloadComesToFitOneChunk(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := arena.NewArenaWith(o)
		for range 2 * arena.IdleCycles {
			buildList(a, 200)
			a.Reset()
		}
		if s := a.Stats(); s.Chunks != 1 || s.Held > 8<<10 {
			t.Errorf("%+v", s)
		}
	})
}
