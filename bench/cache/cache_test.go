package cache

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/quarry/quarry/bench/internal/cacheload"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/offcache"
	"github.com/quarry/quarry/offheap"
)

var impls = []struct {
	name string
	open func(limit int64) (Cache, error)
}{
	{"offheap", func(limit int64) (Cache, error) {
		heap, err := offheap.New(offheap.Options{Limit: limit})
		return LRU(heap), err
	}},
	{"goheap", func(limit int64) (Cache, error) { return LRU(&GoHeap{Limit: limit}), nil }},
	// The Go heap's answer to RSS, paid for in GC cycles. Rounding and the index
	// take about a tenth over the limit, and the GC needs some room beyond that.
	{"goheap-memlimit", func(limit int64) (Cache, error) {
		debug.SetMemoryLimit(limit + limit/4)
		return LRU(&GoHeap{Limit: limit}), nil
	}},
	{"offcache", func(limit int64) (Cache, error) {
		c, err := offcache.New(offcache.Options{Limit: limit})
		return numbered{c}, err
	}},
}

// numbered gives an offcache the keys of package
type numbered struct{ *offcache.Cache }

const keyLen = 8

func (c numbered) Get(dst []byte, key uint64) ([]byte, bool) {
	return c.Cache.Get(dst, string(binary.LittleEndian.AppendUint64(make([]byte, 0, keyLen), key)))
}

func (c numbered) Set(key uint64, value []byte) error {
	return c.Cache.Set(string(binary.LittleEndian.AppendUint64(make([]byte, 0, keyLen), key)), value, 0)
}

func (c numbered) Bytes() int64 {
	s := c.Stats()
	return s.Bytes - keyLen*s.Entries
}

// Values of the graph and kv caches average about 340 bytes, and those of the
// cdn cache 33 KB.
var files = map[string]string{
	"graph": "graph_cache_leader_fbobj.sizes.json",
	"kv":    "kvcache_reg.sizes.json",
	"cdn":   "cdn.sizes.json",
}

// BenchmarkCache runs a cache with a limit of 2 GiB, or 64 MiB under -short,
// through a shift of value sizes. One iteration is a whole run in a process of
// its own, so -benchtime=1x is enough. Its metrics:
//
//	ns/op, ops/s     of one request, over all the workers
//	hit-ratio        requests that found their value
//	rss/limit        peak RSS
//	fill-before      value bytes over the limit, once the first sizes have settled
//	fill-lowest      the least during the shift
//	fill-after       once the second sizes have settled
//	rss-left-MiB     RSS after freeing all, Trim and a GC, less RSS at the start
//	gc-cycles        cycles during the requests
//	gc-cpu-ms        their CPU time
func BenchmarkCache(b *testing.B) {
	limit := int64(2 << 30)
	if testing.Short() {
		limit = 64 << 20
	}
	for _, shift := range [][2]string{{"graph", "cdn"}, {"cdn", "kv"}, {"kv", "graph"}} {
		for i, impl := range impls {
			b.Run(fmt.Sprintf("case=%s-to-%s/impl=%s", shift[0], shift[1], impl.name), func(b *testing.B) {
				j := job{
					Impl:    i,
					Limit:   limit,
					Workers: runtime.GOMAXPROCS(0),
					Before:  data.Path(b, "cache-sizes", files[shift[0]]),
					After:   data.Path(b, "cache-sizes", files[shift[1]]),
				}
				sums := map[string]float64{}
				for b.Loop() {
					for unit, v := range figures(j.spawn(b), limit) {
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

func figures(r Result, limit int64) map[string]float64 {
	m := map[string]float64{
		"ns/op":       float64(r.Elapsed) / float64(r.Requests),
		"ops/s":       float64(r.Requests) / r.Elapsed.Seconds(),
		"hit-ratio":   float64(r.Hits) / float64(r.Requests),
		"fill-before": r.FillBefore,
		"fill-lowest": r.FillLowest,
		"fill-after":  r.FillAfter,
		"gc-cycles":   float64(r.GCCycles),
		"gc-cpu-ms":   r.GCTime.Seconds() * 1e3,
	}
	if r.PeakRSS != 0 {
		m["rss/limit"] = float64(r.PeakRSS) / float64(limit)
	}
	if r.HasRSSLeft {
		m["rss-left-MiB"] = float64(r.RSSLeft) / (1 << 20)
	}
	return m
}

// jobEnv, when set, makes the test binary do the job in it and print the result.
const jobEnv = "QUARRY_CACHE_JOB"

type job struct {
	Impl          int // index in impls
	Limit         int64
	Workers       int
	Before, After string // paths
}

func TestMain(m *testing.M) {
	text := os.Getenv(jobEnv)
	if text == "" {
		m.Run()
	} else if err := work(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func work(text string) error {
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err != nil {
		return err
	}
	c := Config{Limit: j.Limit, Workers: j.Workers}
	if c.Before, err = cacheload.ReadSizes(j.Before); err != nil {
		return err
	}
	if c.After, err = cacheload.ReadSizes(j.After); err != nil {
		return err
	}
	r, err := Run(c, impls[j.Impl].open)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (j job) spawn(b *testing.B) (r Result) {
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	text, err := json.Marshal(j)
	if err != nil {
		b.Fatal(err)
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), jobEnv+"="+string(text), fmt.Sprint("GOMAXPROCS=", j.Workers))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatal(err)
	}
	if err := json.Unmarshal(out, &r); err != nil {
		b.Fatal(err)
	}
	return r
}
