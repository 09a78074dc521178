package arena_test

import (
	"errors"
	"io"
	"math"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func fits(f func()) bool { return arena.Try(func() error { f(); return nil }) == nil }

func TestLimitIsExactAcrossTypes(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, o.Limit = range []int64{8, 1000, 20_000} {
			a := arena.NewArenaWith(o)
			for range 2 {
				for fits(func() { arena.New[[4]*int](a); arena.New[[2]string](a); arena.New[int64](a) }) {
				}
				for fits(func() { arena.New[byte](a) }) {
				}
				if used := a.Stats().Used; used != o.Limit {
					t.Errorf("refused at %d of %d bytes", used, o.Limit)
				}
				a.Reset()
			}
			var s []byte
			for fits(func() { s = arena.Append(a, s, 1) }) {
			}
			if int64(len(s)) != o.Limit {
				t.Errorf("Append was refused at %d of %d bytes", len(s), o.Limit)
			}
		}
	})
}

func TestARefusedRequestChangesNothing(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Limit: 400})
	m := arena.NewMap[int, int](a)
	s := arena.MakeSlice[byte](a, 8, 8)
	before := a.Stats()
	for range 3 {
		for i, f := range []func(){
			func() { arena.New[[500]byte](a) },
			func() { arena.MakeSlice[node](a, 0, 100) },
			func() { arena.MakeSlice[byte](a, 0, math.MaxInt) },
			func() { arena.Grow(a, s, 400) },
			func() { a.Realloc(a.Alloc(0, 1), 0, 400, 1) },
			func() { arena.Box(a, [50]string{}) },
			func() { arena.NewString(a, make([]byte, 400)) },
		} {
			if fits(f) || a.Stats() != before {
				t.Errorf("request %d: %+v, want %+v", i, a.Stats(), before)
			}
		}
	}
	n := 0
	for ; fits(func() { m.Set(n, n) }); n++ {
		before = a.Stats()
	}
	if _, ok := m.Get(n); ok || m.Len() != n || a.Stats() != before {
		t.Errorf("a refused Set left %d of %d entries and %+v, want %+v", m.Len(), n, a.Stats(), before)
	}
}

func TestTryCatchesOnlyTheLimit(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Limit: 10})
	if err := arena.Try(func() error { a.Alloc(11, 1); return nil }); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("at the limit: %v", err)
	}
	if err := arena.Try(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("f's error became %v", err)
	}
	testkit.WantPanic(t, "alignment", func() { fits(func() { a.Alloc(1, 3) }) })
	testkit.WantPanic(t, "limit", func() { fits(func() { panic(quarry.ErrLimit) }) })
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, quarry.ErrLimit) {
			t.Errorf("without Try: %v", err)
		}
	}()
	a.Alloc(11, 1)
}
