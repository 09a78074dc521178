// Package cache drives offcache, and an LRU cache on offheap and on the Go heap,
// with a seeded stream of requests, and measures the process while it does. The
// sizes of values are those of production caches, from Meta's CacheLib (Apache-2.0).
//
// A request reads a key and checks its value, or on a miss stores one. A run
// has two phases with different keys and value sizes, so that the second must
// take over the memory of the first. Each phase has four times the keys that
// would fill the limit, and as many requests as keys, half of which go to a
// quarter of the keys.
package cache

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/quarry/quarry/bench/internal/cacheload"
	"github.com/quarry/quarry/internal/dev/procstat"
)

// A Cache is what a run drives. It must be safe for concurrent use.
type Cache interface {
	Get(dst []byte, key uint64) ([]byte, bool) // appends to dst
	Set(key uint64, value []byte) error
	Bytes() int64 // of the values
	Clear()       // also returns what memory it can to the system
	Close() error
}

// Config describes a run.
type Config struct {
	Limit         int64 // of the cache, in bytes
	Before, After *cacheload.Sizes
	Workers       int // goroutines that make requests
}

// Result is what a run measured. The memory figures are of the whole process,
// so they mean something only if it did nothing else.
type Result struct {
	Requests, Hits int64
	Elapsed        time.Duration

	// The bytes of cached values over the limit: the mean over the last quarter
	// of each phase, and the least seen during the second.
	FillBefore, FillAfter, FillLowest float64

	GCCycles uint64
	GCTime   time.Duration // CPU time, less what the GC took from idle processors

	PeakRSS    int64 // 0 if unknown
	RSSLeft    int64 // the rise since the start, once the cache is cleared
	HasRSSLeft bool
}

// Run opens a cache with c.Limit, runs both phases on it, and clears and closes it.
func Run(c Config, open func(limit int64) (Cache, error)) (r Result, err error) {
	if c.Limit < 1 || c.Workers < 1 {
		return r, fmt.Errorf("the limit (%d) and the workers (%d) must be positive", c.Limit, c.Workers)
	}
	debug.FreeOSMemory()
	startRSS, _ := procstat.RSS()
	cache, err := open(c.Limit)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, cache.Close()) }()
	err = r.measure(c, cache)
	cache.Clear()
	debug.FreeOSMemory()
	r.PeakRSS, _ = procstat.PeakRSS()
	if rss, ok := procstat.RSS(); ok {
		r.RSSLeft, r.HasRSSLeft = rss-startRSS, true
	}
	return r, err
}

func (r *Result) measure(c Config, cache Cache) error {
	cycles, gcTime := gcWork()
	start := time.Now()
	before, err := r.phase(c, cache, 0, c.Before)
	if err != nil {
		return err
	}
	after, err := r.phase(c, cache, 1, c.After)
	if err != nil {
		return err
	}
	r.Elapsed = time.Since(start)
	r.GCCycles, r.GCTime = gcWork()
	r.GCCycles -= cycles
	r.GCTime -= gcTime
	r.FillBefore, r.FillAfter, r.FillLowest = before.settled, after.settled, after.lowest
	return nil
}

func gcWork() (cycles uint64, cpu time.Duration) {
	s := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/cpu/classes/gc/total:cpu-seconds"},
		{Name: "/cpu/classes/gc/mark/idle:cpu-seconds"},
	}
	metrics.Read(s)
	return s[0].Value.Uint64(), time.Duration((s[1].Value.Float64() - s[2].Value.Float64()) * float64(time.Second))
}

// samples is how often each worker notes the fill during a phase.
const samples = 256

type fill struct{ settled, lowest float64 }

func (r *Result) phase(c Config, cache Cache, number uint64, sizes *cacheload.Sizes) (fill, error) {
	keys := 4 * float64(c.Limit) / sizes.Mean()
	batch := int(keys)/c.Workers/samples + 1
	workers := make([]worker, c.Workers)
	var wg sync.WaitGroup
	for i := range workers {
		wg.Go(func() {
			// A local, so that workers do not write to one cache line.
			w := worker{cache: cache, sizes: sizes, keys: keys, firstKey: number << 48}
			w.run(rand.New(rand.NewPCG(number, uint64(i))), batch)
			workers[i] = w
		})
	}
	wg.Wait()

	f := fill{lowest: 1}
	var err error
	for i := range workers {
		w := &workers[i]
		err = cmp.Or(err, w.err)
		r.Requests += int64(batch) * samples
		r.Hits += w.hits
		for n, bytes := range w.cached {
			share := float64(bytes) / float64(c.Limit)
			f.lowest = min(f.lowest, share)
			if n >= samples*3/4 {
				f.settled += share / float64(samples/4*c.Workers)
			}
		}
	}
	return f, err
}

type worker struct {
	cache    Cache
	sizes    *cacheload.Sizes
	keys     float64
	firstKey uint64

	hits   int64
	cached [samples]int64 // the cache's Bytes after each batch
	err    error
}

func (w *worker) run(rng *rand.Rand, batch int) {
	buf := make([]byte, w.sizes.Largest())
	for n := range samples {
		for range batch {
			u := rng.Float64()
			if w.err = w.request(w.firstKey+uint64(u*u*w.keys), buf); w.err != nil {
				return
			}
		}
		w.cached[n] = w.cache.Bytes()
	}
}

// request copies the value out, as a server would, or on a miss copies one in.
// A value starts with its key, so that a mix-up of blocks is noticed.
func (w *worker) request(key uint64, buf []byte) error {
	size := w.sizes.Of(key)
	var stamp [8]byte
	binary.LittleEndian.PutUint64(stamp[:], key)
	got, hit := w.cache.Get(buf[:0], key)
	if !hit {
		copy(buf, stamp[:])
		return w.cache.Set(key, buf[:size])
	}
	w.hits++
	if len(got) != size || !bytes.HasPrefix(got, stamp[:min(size, len(stamp))]) {
		return fmt.Errorf("key %#x has the wrong value", key)
	}
	return nil
}
