package offmap

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/quarrytest"
)

func TestStringValuesAreCopiedInAndOut(t *testing.T) {
	m := newMap[int, string](t, quarrytest.NoLeaks(t, newHeap(t)))
	buffer := []byte("first")
	testkit.Check(t, m.Set(1, raw.View(buffer)))
	copy(buffer, "other")
	got, _ := m.Get(1)
	all := maps.Collect(m.All())
	var old string
	testkit.Check(t, m.Update(1, func(v string, _ bool) string { old = v; return "third" })) // in place
	m.Close()                                                                                // which poisons the map's memory
	runtime.GC()
	if got != "first" || all[1] != "first" || old != "first" {
		t.Errorf("Get gave %q, All %q and Update %q", got, all[1], old)
	}
}

// The records move while the loop runs, and no lookup can find a NaN to relink or reread it.
func TestFloatKeysWithStringValuesBehaveAsInTheBuiltinMap(t *testing.T) {
	m, want := newMap[float64, string](t, newHeap(t)), map[float64]string{}
	const n = 7000 // more NaNs than one table holds
	for i := range n {
		for _, k := range []float64{math.NaN(), float64(i + 1), 0, math.Copysign(0, -1)} {
			v := strconv.Itoa(i) + padding[:i%40]
			testkit.Check(t, m.Set(k, v))
			want[k] = v
		}
	}
	var got, wanted []string
	for k, v := range m.All() {
		if k > 0 {
			m.Delete(k)
		}
		got = append(got, fmt.Sprint(k, v))
	}
	for k, v := range want {
		wanted = append(wanted, fmt.Sprint(k, v))
	}
	slices.Sort(got)
	if slices.Sort(wanted); !slices.Equal(got, wanted) || m.Len() != n+1 {
		t.Errorf("All yields %d entries, want %d; Len is %d", len(got), len(wanted), m.Len())
	}
	for range m.All() {
		if m.Len() == 0 {
			t.Fatal("All goes on after Close")
		}
		m.Close()
	}
}

func TestReplacingValuesOfOtherLengthsDoesNotGrowAMap(t *testing.T) {
	heap := newHeap(t)
	m, live := newMap[int, string](t, heap), int64(0)
	for round := range 20 {
		live = 0
		for i := range 2000 {
			v := padding[:(i*31+round*977)%300]
			if (i+round)%500 == 0 {
				v = padding[:20_000+round]
			}
			testkit.Check(t, m.Set(i, v))
			live += int64(len(v)) + 20
		}
	}
	if used := heap.Stats().InUse; used > 2*live+192<<10 {
		t.Errorf("%d bytes of entries take %d", live, used)
	}
}

func TestAFullMapStillReplacesAValueWithOneOfTheSameLength(t *testing.T) {
	a := &flaky{Allocator: newHeap(t), rng: rand.New(rand.NewPCG(1, 1))}
	m := newMap[string, string](t, a)
	testkit.Check(t, errors.Join(m.Set("short", "old"), m.Set("long", padding)))
	a.oneIn = 1
	other := strings.ToUpper(padding)
	testkit.Check(t, errors.Join(m.Set("short", "new"), m.Set("long", other)))
	err := m.Set("short", padding)
	if got := maps.Collect(m.All()); !errors.Is(err, quarry.ErrLimit) || got["short"] != "new" || got["long"] != other {
		t.Errorf("got %v, and %.20q", err, got)
	}
}

func TestAnEntryOf2GiBIsRefusedUnread(t *testing.T) {
	m := newMap[string, string](t, newHeap(t))
	testkit.Check(t, m.Set("key", "old"))
	huge := raw.Text(raw.Array[byte]{}.From(4096), math.MaxInt32-8) // none of it is mapped
	for _, key := range []string{"key", "new"} {
		if err := m.Set(key, huge); !errors.Is(err, quarry.ErrSize) {
			t.Errorf("got %v", err)
		}
	}
	if v, _ := m.Get("key"); v != "old" || m.Len() != 1 {
		t.Errorf("the value is %q, and Len is %d", v, m.Len())
	}
}

func TestUpdateMayPanicOrUseTheMap(t *testing.T) {
	updateMisbehaves(t, intKey, func(i int) int { return i })
	updateMisbehaves(t, stringKey, func(i int) int { return i })
	updateMisbehaves(t, intKey, strconv.Itoa)
	updateMisbehaves(t, stringKey, strconv.Itoa)
}

func updateMisbehaves[K, V comparable](t *testing.T, key func(int) K, value func(int) V) {
	m := newMap[K, V](t, quarrytest.NoLeaks(t, newHeap(t)))
	want := func(when string, v V, found bool, entries int) {
		t.Helper()
		if got, ok := m.Get(key(0)); got != v || ok != found || m.Len() != entries {
			t.Errorf("%T, after f %s: got %v, %t with Len %d", m, when, got, ok, m.Len())
		}
	}
	var zero V
	fails := func() { _ = m.Update(key(0), func(V, bool) V { panic("in f") }) }
	testkit.PanicOf(fails)
	want("panicked", zero, false, 0)
	testkit.Check(t, m.Update(key(0), func(V, bool) V { testkit.Check(t, m.Set(key(0), value(7))); return value(1) }))
	want("set the key", value(1), true, 1)
	testkit.PanicOf(fails)
	want("panicked", value(1), true, 1)
	testkit.Check(t, m.Update(key(0), func(V, bool) V {
		for i := range 500 {
			testkit.Check(t, m.Set(key(i), value(i)))
		}
		return value(2)
	}))
	want("grew the map", value(2), true, 500)
	testkit.Check(t, m.Update(key(0), func(V, bool) V { m.Delete(key(0)); return value(3) }))
	want("deleted the key", value(3), true, 500)
	if err := m.Update(key(0), func(old V, _ bool) V { m.Close(); return old }); !errors.Is(err, quarry.ErrClosed) {
		t.Errorf("f closed the map, and the error is %v", err)
	}
	if err := m.Update(key(0), nil); !errors.Is(err, quarry.ErrClosed) {
		t.Errorf("on a closed map: %v", err)
	}
}

func TestUpdateLooksAKeyUpOnce(t *testing.T) {
	m := newMap[string, int](t, newHeap(t))
	testkit.Check(t, m.Set("key", 1))
	right := m.hasher
	// A second lookup would miss under the other hash, and add an entry.
	testkit.Check(t, m.Update("key", func(old int, _ bool) int { m.hasher = newHasher(); return old + 1 }))
	m.hasher = right
	if v, _ := m.Get("key"); v != 2 || m.Len() != 1 {
		t.Errorf("got %d with Len %d", v, m.Len())
	}
}

func TestWhatAllocatesOnTheGoHeap(t *testing.T) {
	heap := newHeap(t)
	texts, counts := newMap[string, string](t, heap), newMap[string, int](t, heap)
	const n = 5000
	for i := range n {
		testkit.Check(t, counts.Set(stringKey(i), i))
	}
	buffer := []byte("a key")
	for name, c := range map[string]struct {
		most float64
		f    func()
	}{
		"Set of a string": {0, func() { testkit.Check(t, texts.Set(string(buffer), string(buffer))) }},
		"Get of a string": {1, func() { _ = texts.Set("key", "value"); texts.Get("key") }},
		"Update": {0, func() {
			testkit.Check(t, counts.Update(string(buffer), func(old int, _ bool) int { return old + len(buffer) }))
		}},
		"All": {n / 8, func() {
			for range counts.All() {
			}
		}},
	} {
		if got := testing.AllocsPerRun(5, c.f); got > c.most {
			t.Errorf("%s: %v allocations, want at most %v", name, got, c.most)
		}
	}
}
