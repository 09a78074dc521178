package arena_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestStableStringsNeverChange(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		var got, want []string
		for i, n := range []int{0, 1, 16, 127, 128, 300, 512, 513, 4096, 5000, 300 << 10, 1, 16} {
			m := a.Mark()
			text := strings.Repeat(string(rune('a'+i)), n)
			b := []byte(text)
			got = append(got, arena.StableString(a, b), arena.Concat(a, arena.NewString(a, b)),
				arena.Concat(a, "<", text, ">"), arena.Sprintf(a, "%d%s", i, b))
			want = append(want, text, text, "<"+text+">", fmt.Sprint(i, text))
			clear(b)
			[]func(){func() { a.Rewind(m) }, a.Reset, a.Free}[i%3]()
		}
		churn()
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("string %d is %.20q, want %.20q", i, got[i], want[i])
			}
		}
	})
}

func TestStableStringsAndChargesCountUntilReset(t *testing.T) {
	withEachMode(t, 100, func(t *testing.T, a *arena.Arena) {
		m := a.Mark()
		arena.StableString(a, "0123456789")
		arena.Concat(a, "01234", "56789")
		a.Charge(70)
		arena.New[int64](a)
		a.Rewind(m)
		if used := a.Stats().Used; used != 90 {
			t.Errorf("%d bytes used after Rewind, want 90", used)
		}
		for i, f := range []func(){
			func() { arena.StableString(a, "0123456789a") },
			func() { arena.Sprintf(a, "%11d", 1) },
			func() { a.Charge(11) },
			func() { arena.New[[11]byte](a) },
		} {
			if fits(f) || a.Stats().Used != 90 {
				t.Errorf("request %d left %+v", i, a.Stats())
			}
		}
		if !fits(func() { arena.StableString(a, "0123456789") }) {
			t.Error("the last ten bytes were refused")
		}
		a.Reset()
		if used := a.Stats().Used; used != 0 {
			t.Errorf("%d bytes used after Reset", used)
		}
		testkit.WantPanic(t, "negative", func() { a.Charge(-1) })
	})
}

func TestUntracedArenaKeepsItsStableStrings(t *testing.T) {
	for _, o := range []arena.Options{{Untraced: true}, {Untraced: true, Checked: true}} {
		for _, a := range []*arena.Arena{arena.NewArenaWith(o), watched(o)} {
			arena.StableString(a, "of an earlier cycle")
			a.Reset()
			names := arena.MakeSlice[string](a, 60, 60)
			for i := range names {
				names[i] = arena.StableString([]*arena.Arena{a, a.Fork()}[i%2], strings.Repeat("x", i*i/4))
			}
			if err := a.Verify(); err != nil {
				t.Error(err)
			}
			free(a)
			churn()
			for i, name := range names {
				if name != strings.Repeat("x", i*i/4) {
					t.Fatalf("%+v: string %d is %.20q", o, i, name)
				}
			}
		}
	}
}

func TestOneStableStringHoldsOnToLittle(t *testing.T) {
	needsOptimiser(t)
	for _, release := range []func(*arena.Arena){reset, free} {
		kept := make([]string, 2000)
		a, before := arena.NewArena(), testkit.HeapInUse()
		for i := range kept {
			for range 50 {
				kept[i] = arena.StableString(a, "0123456789abcdef")
			}
			release(a)
		}
		if each := (testkit.HeapInUse() - before) / int64(len(kept)); each > 256 {
			t.Errorf("each kept string holds %d bytes", each)
		}
		runtime.KeepAlive(kept)
	}
	a := arena.NewArena()
	var b [16]byte
	if n := testing.AllocsPerRun(10, func() {
		for range 1024 {
			arena.StableString(a, b[:])
		}
	}); n > 64 {
		t.Errorf("%v heap allocations for 16 KiB of strings", n)
	}
}
