package arena_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

const perType = 64 << 10

// wastefulCalls each take far more memory than they use, if an arena lets them. A
// call is repeated until it is refused. fills says that the arena must be nearly
// full by then.
var wastefulCalls = []struct {
	name  string
	fills bool
	call  func(a *arena.Arena, i int)
}{
	{"rising sizes", false, func(a *arena.Arena, i int) {
		m := a.Mark()
		arena.MakeSlice[byte](a, 0, 20<<10+i*8<<10)
		a.Rewind(m)
	}},
	{"rising sizes in forks", false, func(a *arena.Arena, i int) {
		f := a.Fork()
		m := f.Mark()
		arena.MakeSlice[byte](f, 0, 20<<10+i*8<<10)
		f.Rewind(m)
	}},
	{"large alignment", false, func(a *arena.Arena, _ int) { a.Alloc(64, 16<<10) }},
	{"huge alignment", false, func(a *arena.Arena, _ int) { a.Alloc(1, 1<<19) }},
	{"shrinking", true, func(a *arena.Arena, _ int) { a.Realloc(a.Alloc(64<<10, 1), 64<<10, 100, 1) }},
	{"shrinking between others", true, func(a *arena.Arena, i int) {
		size := uintptr(17<<10 + i%40<<10)
		a.Realloc(a.Alloc(size, 1), size, 100, 1)
		arena.New[int](a)
	}},
	{"shrinking a type", true, func(a *arena.Arena, _ int) {
		t := arena.TypeOf(reflect.TypeFor[node]())
		a.ReallocType(t, a.AllocType(t, 2000), 2000, 10)
	}},
	{"short reads", false, func(a *arena.Arena, _ int) {
		b := arena.NewBuffer(a)
		if _, err := b.ReadFrom(strings.NewReader(strings.Repeat("x", 33<<10))); err != nil {
			a.Charge(1 << 30)
		}
	}},
	{"growing", true, func(a *arena.Arena, _ int) {
		var b []byte
		for range 33 {
			b = arena.Append(a, b, make([]byte, 1<<10)...)
		}
	}},
	{"forks", true, func(a *arena.Arena, _ int) { arena.New[node](a.Fork()) }},
}

func TestLimitBoundsHeld(t *testing.T) {
	for _, c := range wastefulCalls {
		t.Run(c.name, func(t *testing.T) {
			for _, limit := range []int64{256 << 10, 1 << 20} {
				withEachMode(t, limit, func(t *testing.T, a *arena.Arena) {
					o := a.Options()
					if o.Checked {
						return
					}
					peak, i := int64(0), 0
					for ; fits(func() { c.call(a, i) }); i++ {
						if i < 200 || i%64 == 0 {
							peak = max(peak, a.Stats().Held)
						}
					}
					const types = 2
					s, bound := a.Stats(), 4*limit+types*perType
					if o.Untraced {
						bound = types * (4*limit + perType)
					}
					if a.Watched() {
						bound += 256 << 10
					}
					if peak = max(peak, s.Held); peak > bound {
						t.Errorf("held %d bytes with Limit %d", peak, limit)
					}
					if c.fills && s.Used+64<<10 < limit*3/4 {
						t.Errorf("call %d was refused with %+v of Limit %d", i, s, limit)
					}
				})
			}
		})
	}
}

func TestEverySizeUpToTheLimitFitsAfterRewinds(t *testing.T) {
	const limit = 1 << 20
	withEachMode(t, limit, func(t *testing.T, a *arena.Arena) {
		m := a.Mark()
		for size := 20 << 10; size <= limit; size += 8 << 10 {
			if !fits(func() { arena.MakeSlice[byte](a, 0, size) }) {
				t.Fatalf("%d bytes were refused with %+v", size, a.Stats())
			}
			a.Rewind(m)
		}
	})
}

// If Grow let the slice fill up, each step would copy it, and the copies would reach
// the bound on Held first.
func TestGrowAndTheBuiltinAppendReachTheLimit(t *testing.T) {
	const limit = 1 << 20
	for _, step := range []int{8, 512} {
		withEachMode(t, limit, func(t *testing.T, a *arena.Arena) {
			var s []byte
			fits(func() {
				for more := make([]byte, step); ; {
					s = append(arena.Grow(a, s, step), more...)
				}
			})
			if len(s) < limit-2*step {
				t.Errorf("steps of %d were refused at %d bytes, with %+v", step, len(s), a.Stats())
			}
		})
	}
}

func TestSparesOfOtherTypesMakeWay(t *testing.T) {
	needsReuse(t)
	const limit, size = 1 << 20, 900 << 10
	a := arena.NewArenaWith(arena.Options{Limit: limit})
	for n := 1; n <= 12; n++ {
		typ := reflect.ArrayOf(n, reflect.TypeFor[*int]())
		m := a.Mark()
		for range size / int(typ.Size()) / 16 {
			a.AllocType(arena.TypeOf(typ), 16)
		}
		if held := a.Stats().Held; held > 4*limit+int64(n+1)*perType {
			t.Fatalf("held %d bytes with %d types", held, n)
		}
		if n%2 == 0 {
			a.Rewind(m)
		} else {
			a.Reset()
		}
	}
}

func TestMixedWasteStaysWithinTheBound(t *testing.T) {
	needsReuse(t)
	const limit = 256 << 10
	r := rand.New(rand.NewPCG(3, 4))
	a := arena.NewArenaWith(arena.Options{Limit: limit})
	for range 3000 {
		target := a
		if r.IntN(4) == 0 && !fits(func() { target = a.Fork() }) || r.IntN(60) == 0 {
			a.Reset()
			continue
		}
		fits(func() { wastefulCalls[r.IntN(len(wastefulCalls))].call(target, r.IntN(30)) })
		if err := a.Audit(); err != nil || a.Stats().Held > 4*limit+3*perType {
			t.Fatalf("%+v, %v", a.Stats(), err)
		}
	}
}

func TestRefusalForWasteNamesItsCause(t *testing.T) {
	needsReuse(t)
	a := arena.NewArenaWith(arena.Options{Limit: 1000})
	defer func() {
		err, _ := recover().(error)
		if !errors.Is(err, quarry.ErrLimit) || !strings.Contains(err.Error(), "held") || a.Stats() != (arena.Stats{}) {
			t.Errorf("got %v, and %+v", err, a.Stats())
		}
	}()
	a.Alloc(1, 1<<20)
}

func TestWatchedArenaTakesAtMostThreeTimesItsUse(t *testing.T) {
	const limit = 2 << 20
	for name, fill := range map[string]func(*arena.Arena){
		"strings": func(a *arena.Arena) { arena.NewString(a, "12345678") },
		"nodes":   func(a *arena.Arena) { arena.New[node](a) },
		"forks":   func(a *arena.Arena) { f := a.Fork(); arena.NewString(f, "12345678"); arena.New[node](f) },
		"slices":  func(a *arena.Arena) { arena.Append(a, arena.Append(a, []int(nil), 1), 2) },
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, o arena.Options) {
				o.Limit = limit
				before, a := testkit.HeapInUse(), watched(o)
				fits(func() {
					for {
						fill(a)
					}
				})
				grown, used := testkit.HeapInUse()-before, a.Stats().Used
				if used < limit/2 || grown > 3*used {
					t.Errorf("%d bytes of heap for %d used", grown, used)
				}
				runtime.KeepAlive(a)
			})
		})
	}
}

func fillType[T any](a *arena.Arena, bytes int) {
	m := a.Mark()
	arena.MakeSlice[T](a, 0, bytes/int(unsafe.Sizeof(*new(T))))
	a.Rewind(m)
}

func TestForkGetsTheAllowanceOfAllTypes(t *testing.T) {
	needsReuse(t)
	const limit = 1 << 20
	a := arena.NewArenaWith(arena.Options{Limit: limit, Untraced: true})
	fillType[*int8](a, limit)
	fillType[*int16](a, limit)
	fillType[*int32](a, limit)
	fillType[*int64](a, limit)
	fillType[*uint8](a, limit)
	f := a.Fork()
	if got := testkit.PanicOf(func() { arena.New[int](f) }); got != "" {
		t.Errorf("with %+v: %s", a.Stats(), got)
	}
}

func growTo[T any](a *arena.Arena, bytes int) {
	var s []T
	piece := make([]T, 4096/unsafe.Sizeof(s[0]))
	for len(s)*int(unsafe.Sizeof(s[0])) < bytes {
		s = arena.Append(a, s, piece...)
	}
}

func TestWarmParentLeavesAForkTheWholeLimit(t *testing.T) {
	needsReuse(t)
	for _, limit := range []int{1 << 20, 5_000_000} {
		for warm := limit / 4; warm < limit; warm += limit / 16 {
			for two := range 2 {
				a := arena.NewArenaWith(arena.Options{Limit: int64(limit)})
				arena.MakeSlice[byte](a, 0, warm)
				a.Reset()
				arena.MakeSlice[*int](a, 0, two*warm/int(unsafe.Sizeof(new(int))))
				a.Reset()
				f := a.Fork()
				fits(func() { growTo[byte](f, limit) })
				if s := a.Stats(); s.Used < int64(limit)-32<<10 {
					t.Errorf("Limit %d, warmed with %d x %d: refused at %+v", limit, two+1, warm, s)
				}
			}
		}
	}
}

func TestSeldomUsedForkLetsGoOfASpike(t *testing.T) {
	needsReuse(t)
	a := arena.NewArena()
	arena.MakeSlice[byte](a.Fork(), 0, 8<<20)
	for i := range 4 * arena.IdleCycles {
		a.Reset()
		if i%10 == 0 {
			arena.New[int](a.Fork())
		}
	}
	if held := a.Stats().Held; held > 1<<20 {
		t.Errorf("%d bytes are still held", held)
	}
}
