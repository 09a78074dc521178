package offmap

import (
	"runtime"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

type benchCase struct {
	name      string
	asStrings bool
	n         int
}

var smallCases = []benchCase{{"string-10k", true, 10_000}, {"int-10k", false, 10_000}}

func allCases() []benchCase {
	large := 5_000_000
	if testing.Short() {
		large = 50_000
	}
	return slices.Concat(smallCases, []benchCase{{"string-5M", true, large}, {"int-5M", false, large}})
}

// each runs f for every case and implementation, with the case's keys in random order.
func each(b *testing.B, cases []benchCase, impls []string, f func(b *testing.B, c benchCase, keys keyList, impl string)) {
	for _, c := range cases {
		var keys keyList
		for _, impl := range impls {
			b.Run("case="+c.name+"/impl="+impl, func(b *testing.B) {
				if keys.len() == 0 {
					keys = keysFor(c.asStrings, upTo(c.n))
				}
				runtime.GC()
				f(b, c, keys, impl)
			})
		}
	}
}

func reportEach(b *testing.B, keys int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(keys), "ns/op")
}

// BenchmarkMapGet looks up keys at random. ns/op is one lookup of a key that is
// present. The impls are builtin and offmap.
func BenchmarkMapGet(b *testing.B) { benchmarkGet(b, allCases(), true) }

// BenchmarkMapMiss is BenchmarkMapGet for keys that are absent, in the small cases.
func BenchmarkMapMiss(b *testing.B) { benchmarkGet(b, smallCases, false) }

func benchmarkGet(b *testing.B, cases []benchCase, present bool) {
	each(b, cases, []string{"builtin", "offmap"}, func(b *testing.B, c benchCase, keys keyList, impl string) {
		m := open(b, impl, newHeap(b), keys)
		defer m.close()
		testkit.Check(b, m.set(keys))
		first := c.n
		if present {
			first = 0
		}
		// There are too many lookups for the branch predictor to learn, and in the
		// large cases too many for the processor's caches to keep their entries.
		lookups := keysFor(c.asStrings, numbers(first, c.n, max(c.n/2, 100_000)))
		runtime.GC()
		for b.Loop() {
			if (m.get(lookups) != 0) != present {
				b.Fatal("a lookup went wrong")
			}
		}
		reportEach(b, lookups.len())
	})
}

// BenchmarkMapScan loops over a map. ns/op is one entry. The loop reads no bytes of a
// string key, so the builtin map never fetches them, while offmap copies them all.
func BenchmarkMapScan(b *testing.B) {
	cases := append(slices.Clone(smallCases), benchCase{"string-2.8M", true, allCases()[2].n / 25 * 14})
	each(b, cases, []string{"builtin", "offmap"}, func(b *testing.B, c benchCase, keys keyList, impl string) {
		m := open(b, impl, newHeap(b), keys)
		defer m.close()
		testkit.Check(b, m.set(keys))
		runtime.GC()
		for b.Loop() {
			if m.scan() == 0 {
				b.Fatal("the scan found nothing")
			}
		}
		reportEach(b, c.n)
	})
}

// BenchmarkMapSet fills an empty map. ns/op is one Set of a new key, with the
// map's growth and the GC's assists. The impls are builtin, offmap and
// builtin-presized, which is told the number of keys beforehand.
func BenchmarkMapSet(b *testing.B) {
	each(b, allCases(), []string{"builtin", "builtin-presized", "offmap"}, func(b *testing.B, c benchCase, keys keyList, impl string) {
		heap := newHeap(b)
		for b.Loop() {
			m := open(b, impl, heap, keys)
			testkit.Check(b, m.set(keys))
			m.close()
		}
		reportEach(b, c.n)
	})
}

// BenchmarkMapGC runs the GC while a full map is live. ns/op is one whole cycle.
// B/entry is the map's memory, keys included: its live bytes on the Go heap, plus
// Held for offmap. The impls are builtin, offmap and none, which has no map.
func BenchmarkMapGC(b *testing.B) {
	each(b, allCases(), []string{"none", "builtin", "offmap"}, func(b *testing.B, c benchCase, keys keyList, impl string) {
		var bytes int64
		if impl != "none" {
			before := liveBytes()
			m := open(b, impl, newHeap(b), keys)
			defer m.close()
			testkit.Check(b, m.set(keys))
			bytes = liveBytes() - before + m.held()
			defer runtime.KeepAlive(m)
		}
		for b.Loop() {
			runtime.GC()
		}
		b.ReportMetric(float64(bytes)/float64(c.n), "B/entry")
	})
}

func liveBytes() int64 {
	var s runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&s)
	return int64(s.HeapAlloc)
}
