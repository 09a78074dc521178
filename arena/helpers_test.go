package arena_test

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

type node struct {
	left, right *node
	id          int
}

var sink [][]byte

// inBothModes runs f with the options of a default and of an untraced arena.
func inBothModes(t *testing.T, f func(*testing.T, arena.Options)) {
	t.Run("default", func(t *testing.T) { f(t, arena.Options{}) })
	t.Run("untraced", func(t *testing.T) { f(t, arena.Options{Untraced: true}) })
}

// withEachArena runs f on every sort of arena, the nil one included.
func withEachArena(t *testing.T, f func(*testing.T, *arena.Arena)) {
	t.Run("nil", func(t *testing.T) { f(t, nil) })
	t.Run("zero", func(t *testing.T) { f(t, new(arena.Arena)) })
	t.Run("untraced", func(t *testing.T) { f(t, arena.NewArenaWith(arena.Options{Untraced: true})) })
	t.Run("checked", func(t *testing.T) {
		f(t, arena.NewArenaWith(arena.Options{Untraced: true, Checked: true}))
	})
	t.Run("watched", func(t *testing.T) { f(t, watched(arena.Options{})) })
}

// withEachMode runs f on every sort of arena but the nil one, with the given limit.
func withEachMode(t *testing.T, limit int64, f func(*testing.T, *arena.Arena)) {
	for name, o := range map[string]arena.Options{
		"default": {}, "untraced": {Untraced: true}, "checked": {Checked: true},
		"checked,untraced": {Checked: true, Untraced: true},
	} {
		o.Limit = limit
		t.Run(name, func(t *testing.T) { f(t, arena.NewArenaWith(o)) })
		if !o.Checked {
			t.Run(name+",watched", func(t *testing.T) { f(t, watched(o)) })
		}
	}
}

// watched returns an arena that a Pool watches, and whose escapes are ignored.
func watched(o arena.Options) *arena.Arena {
	return (&arena.Pool{Options: o, CheckOneIn: 1, OnEscape: func(arena.Escape) {}}).Get()
}

func needsReuse(t *testing.T) {
	if arena.CheckAll {
		t.Skip("a checked arena neither packs nor reuses memory")
	}
}

// needsOptimiser skips tests of allocation counts that hold only in a normal build.
func needsOptimiser(t *testing.T) {
	needsReuse(t)
	info, _ := debug.ReadBuildInfo()
	if info != nil && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-gcflags"
	}) {
		t.Skip("instrumented or unoptimised builds allocate more")
	}
}

// needsFaults skips where a fault cannot be raised or recovered from.
func needsFaults(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("no memory protection")
	}
}

// churn collects garbage, and overwrites the memory that this frees.
func churn() {
	for range 2 {
		runtime.GC()
		for size := 8; size <= 4096; size += size / 2 {
			for range 50 {
				sink = append(sink, []byte(strings.Repeat("\xff", size)))
			}
		}
		sink = nil
	}
}

// collectInBackground keeps the GC running until the test ends.
func collectInBackground(tb testing.TB) {
	if runtime.GOARCH == "wasm" { // one thread, which the test never yields
		old := debug.SetGCPercent(1)
		tb.Cleanup(func() { debug.SetGCPercent(old) })
		return
	}
	var stop atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !stop.Load() {
			runtime.GC()
		}
	})
	tb.Cleanup(func() { stop.Store(true); wg.Wait() })
}

func wantNoAllocs(t *testing.T, f func()) {
	t.Helper()
	f()
	var n float64
	for range 4 { // now and then the runtime allocates, as to cache a type assertion
		if n = testing.AllocsPerRun(1, func() {
			for range 3 * arena.IdleCycles {
				f()
			}
		}); n == 0 {
			return
		}
	}
	t.Errorf("%v heap allocations once warm, want none", n)
}

func addr[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

func allZero(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }

// mappings returns the number of the process's mappings, or skips.
func mappings(t *testing.T) int {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Skip("cannot count mappings:", err)
	}
	return strings.Count(string(maps), "\n")
}

// These release behind a call, since the tests go on to use the stale values on
// purpose, which quarryvet would report.
func reset(a *arena.Arena)                { a.Reset() }
func free(a *arena.Arena)                 { a.Free() }
func rewind(a *arena.Arena, m arena.Mark) { a.Rewind(m) }
func put(p *arena.Pool, a *arena.Arena)   { p.Put(a) }
