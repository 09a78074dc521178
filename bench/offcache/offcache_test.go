// Package offcache sets package offcache beside freecache, fastcache, bigcache
// and otter. Keys have 16 bytes. Values have 100, or the sizes of two production
// caches from Meta's CacheLib (Apache-2.0): kvcache_reg, whose mean is 335 bytes,
// and cdn, whose mean is 33 KB.
//
// One iteration of each benchmark but HotKey is a whole run in a process of its
// own, so -benchtime=1x is enough, and there is no ns/op.
package offcache

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/quarry/quarry/bench/internal/cacheload"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/procstat"
)

var cases = []string{"100B", "kvcache_reg", "cdn"}

func sizesOf(tb testing.TB, name string) *cacheload.Sizes {
	switch name {
	case "100B":
		return cacheload.Spread(100, 100)
	case "8-120KiB":
		return cacheload.Spread(8<<10, 120<<10)
	}
	sizes, err := cacheload.ReadSizes(data.Path(tb, "cache-sizes", name+".sizes.json"))
	if err != nil {
		tb.Fatal(err)
	}
	return sizes
}

// baseLimit is 256 MiB, or under -short 32 MiB, which is fastcache's least.
func baseLimit() int64 {
	if testing.Short() {
		return 32 << 20
	}
	return 256 << 20
}

// each runs a sub-benchmark for each case and each of the first n impls.
func each(b *testing.B, cases []string, n int, limit int64, measure func(*testing.B, job) figures) {
	for _, name := range cases {
		for i, impl := range impls[:n] {
			b.Run(fmt.Sprintf("case=%s/impl=%s", name, impl.name), func(b *testing.B) {
				j := job{Impl: i, Limit: limit, Sizes: sizesOf(b, name)}
				sums := figures{"ns/op": 0}
				for b.Loop() {
					for unit, v := range measure(b, j) {
						sums[unit] += v
					}
				}
				for unit, sum := range sums {
					b.ReportMetric(sum/float64(b.N), unit)
				}
			})
		}
	}
}

// BenchmarkOffcache fills a cache of 256 MiB, and measures it over the next lap.
// Its cases are 100B, kvcache_reg and cdn, and its impls are offcache, freecache,
// fastcache, bigcache and otter. Its metrics:
//
//	set-ns              a Set of a new key, which evicts, from one goroutine
//	get-ns              a Get of a random key that is there, copied to a buffer
//	set-parallel-ns     the same from GOMAXPROCS goroutines: wall time over all calls
//	get-parallel-ns
//	set-cpu-ns, …       each of the four as the process's CPU time, the GC's included
//	rss/byte            peak RSS over the bytes of the values that can be read back
//	rss/limit           peak RSS over the 256 MiB
//	overhead-B/entry    peak RSS for each entry, less its key and value
//
// freecache refuses values over 256 KiB, which are 26% of the bytes of
// kvcache_reg and 16% of cdn, so it copies less than the others.
func BenchmarkOffcache(b *testing.B) {
	each(b, cases, len(impls), baseLimit(), func(b *testing.B, j job) figures { return j.spawn(b, "costs") })
}

// BenchmarkOffcacheAged is BenchmarkOffcache once the cache has turned over 64
// times, with values that span many of offcache's blocks and that no rival refuses.
func BenchmarkOffcacheAged(b *testing.B) {
	each(b, []string{"8-120KiB"}, len(impls), baseLimit(), func(b *testing.B, j job) figures {
		j.Aged = true
		return j.spawn(b, "costs")
	})
}

// BenchmarkOffcacheHotKey reads one value from GOMAXPROCS goroutines.
func BenchmarkOffcacheHotKey(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for _, size := range []int{100, 4000} {
		for _, impl := range impls {
			b.Run(fmt.Sprintf("case=%dB/impl=%s", size, impl.name), func(b *testing.B) {
				sizes, hot := cacheload.Spread(size, size), item{size: uint32(size)}
				first := newClient(sizes)
				var err error
				if first.cache, err = impl.open(32<<20, sizes.Mean()); err != nil {
					b.Fatal(err)
				}
				first.put(hot)
				b.ResetTimer()
				b.RunParallel(func(pb *testing.PB) {
					c := newClient(sizes)
					c.name(hot)
					for pb.Next() {
						if _, ok := first.get(c.buf, c.key, size); !ok {
							b.Error("the key is missing")
							return
						}
					}
				})
			})
		}
	}
}

// BenchmarkOffcacheLarge is BenchmarkOffcache at 2.5 GiB, for offcache alone. Most
// of its time goes to filling the cache, so give it one round.
func BenchmarkOffcacheLarge(b *testing.B) {
	each(b, cases, 1, 10*baseLimit(), func(b *testing.B, j job) figures { return j.spawn(b, "costs") })
}

// keysPerEntry is how many more keys BenchmarkOffcacheHits has than would fit.
const keysPerEntry = 8

// BenchmarkOffcacheHits measures hit ratios at an RSS of 256 MiB, with the cases
// and impls of BenchmarkOffcache. A first run finds the setting at which the cache
// takes that much. Requests follow Zipf's law with a skew of 0.9, over 8 times the
// keys that would fit with no overhead, and a miss sets the key. Nothing is timed,
// so one round is enough. Its metrics:
//
//	hit-%         requests that hit, once the cache is warm
//	byte-hit-%    the same by bytes, which shows what refusing large values costs
//	scan-hit-%    requests that hit after scans, each of new keys that would fill half the cache
//	rss-MiB       the peak RSS that the run had in fact
func BenchmarkOffcacheHits(b *testing.B) {
	each(b, cases, len(impls), baseLimit(), func(b *testing.B, j job) figures {
		j.Keys = keysPerEntry * j.capacity()
		// Hash tables grow in steps, so the first guess is corrected once.
		target := float64(j.Limit)
		for range 2 {
			ratio := target / j.spawn(b, "footprint")["rss"]
			if ratio > 0.98 && ratio < 1.02 {
				break
			}
			j.Limit = int64(float64(j.Limit) * ratio)
		}
		f := j.spawn(b, "hits")
		f["rss-MiB"] = f["rss"] / (1 << 20)
		delete(f, "rss")
		return f
	})
}

// jobEnv, when set, makes the test binary do that task, for the job on its
// standard input, and print the figures.
const jobEnv = "QUARRY_OFFCACHE_JOB"

var tasks = map[string]func(job) (figures, error){"costs": costs, "footprint": footprint, "hits": hitRatios}

type job struct {
	Impl  int // index in impls
	Limit int64
	Sizes *cacheload.Sizes
	Aged  bool // for costs
	Keys  int  // for hitRatios
}

func TestMain(m *testing.M) {
	task := tasks[os.Getenv(jobEnv)]
	if task == nil {
		m.Run()
	} else if err := work(task); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func work(task func(job) (figures, error)) error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return err
	}
	f, err := task(j)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(f)
}

func (j job) spawn(tb testing.TB, task string) (f figures) {
	if _, ok := procstat.RSS(); !ok {
		tb.Skip("this system does not report RSS")
	}
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	text, err := json.Marshal(j)
	if err != nil {
		tb.Fatal(err)
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), jobEnv+"="+task, fmt.Sprint("GOMAXPROCS=", runtime.GOMAXPROCS(0)))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(text), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatal(err)
	}
	if err := json.Unmarshal(out, &f); err != nil {
		tb.Fatal(err)
	}
	return f
}

func TestAllCachesReturnWhatWasSet(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	sizes := cacheload.Spread(1, 100<<10) // to past the size at which fastcache changes method
	for _, impl := range impls {
		c, j := newClient(sizes), job{Sizes: sizes}
		var err error
		if c.cache, err = impl.open(128<<20, sizes.Mean()); err != nil {
			t.Fatal(err)
		}
		for i := range 200 {
			it := j.item(i)
			if c.fetch(it) {
				t.Fatalf("%s has %+v before it is set", impl.name, it)
			}
			c.put(it)
			got, ok := c.get(make([]byte, it.size), c.key, int(it.size))
			if !ok || !bytes.Equal(got, c.buf[:it.size]) {
				t.Fatalf("%s: %+v came back as %d bytes, %v", impl.name, it, len(got), ok)
			}
		}
	}
}

func TestCensusEstimatesWhatIsStored(t *testing.T) {
	j := job{Sizes: cacheload.Spread(8, 8<<10)}
	c := newClient(j.Sizes)
	var err error
	if c.cache, err = openOffcache(64<<20, 0); err != nil {
		t.Fatal(err)
	}
	items := make([]item, 20_000)
	var want float64
	for i := range items {
		if items[i] = j.item(i); i < len(items)/2 {
			c.put(items[i])
			want += float64(items[i].size)
		}
	}
	_, entries, stored := census(c, items, j.Sizes.Mean())
	if entries < 9900 || entries > 10_100 || stored < 0.99*want || stored > 1.01*want {
		t.Errorf("got %v entries of %v bytes, want 10000 of %v", entries, stored, want)
	}
}
