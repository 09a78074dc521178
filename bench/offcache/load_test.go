package offcache

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/quarry/quarry/bench/internal/cacheload"
	"github.com/quarry/quarry/internal/dev/procstat"
)

const (
	keyLen     = 16
	largeValue = 4 << 10
)

// figures are metrics by their unit.
type figures map[string]float64

// An item is a key's number and the size of its value.
type item struct{ number, size uint32 }

// A client makes requests from one goroutine. A value starts with its key, as
// far as it is long enough, and the rest is arbitrary.
type client struct {
	cache
	key []byte
	buf []byte
}

func newClient(sizes *cacheload.Sizes) *client {
	// The key has a cache line to itself, and the buffer is resident from the start.
	return &client{key: make([]byte, keyLen, 128), buf: bytes.Repeat([]byte{1}, sizes.Largest()+128)}
}

func (c *client) name(it item) {
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], uint64(it.number)*0x9E3779B97F4A7C15)
	hex.Encode(c.key, number[:])
}

func (c *client) put(it item) {
	c.name(it)
	copy(c.buf, c.key)
	c.set(c.key, c.buf[:it.size])
}

// fetch reports whether the cache has an item, and panics if its value is wrong.
func (c *client) fetch(it item) bool {
	c.name(it)
	value, ok := c.get(c.buf, c.key, int(it.size))
	if ok && (len(value) != int(it.size) || !bytes.HasPrefix(value, c.key[:min(keyLen, len(value))])) {
		panic(fmt.Sprintf("the value of %+v is wrong", it))
	}
	return ok
}

// A rig is an open cache with a client for each processor.
type rig struct {
	clients  []*client
	startRSS int64
}

// newRig is called when the benchmark's own tables have been made, so that any
// later rise in RSS is the cache's.
func newRig(j job) (r rig, err error) {
	for range runtime.GOMAXPROCS(0) {
		r.clients = append(r.clients, newClient(j.Sizes))
	}
	debug.FreeOSMemory()
	r.startRSS, _ = procstat.RSS()
	c, err := impls[j.Impl].open(j.Limit, j.Sizes.Mean())
	for _, client := range r.clients {
		client.cache = c
	}
	return r, err
}

func (r rig) settle() {
	if settle := r.clients[0].settle; settle != nil {
		settle()
	}
}

// rss returns the most that RSS has risen since the cache was opened.
func (r rig) rss() (float64, error) {
	peak, ok := procstat.PeakRSS()
	if !ok || r.startRSS == 0 {
		return 0, errors.New("this system does not report RSS")
	}
	return float64(peak - r.startRSS), nil
}

// turns is how many pieces [rig.time] cuts its items into.
const turns = 64

// time calls do for the items, and records the wall and CPU time of a call. One
// client and all of them take turns, so that both meet any work that a cache does
// only now and then, as fastcache rebuilds its index once a lap.
func (r rig) time(f figures, name string, items []item, do func(*client, item)) {
	piece := len(items) / turns / len(r.clients) * len(r.clients)
	calls := float64(piece * turns / 2)
	for turn := range turns {
		name, clients := name, r.clients[:1]
		if turn%2 == 1 {
			name, clients = name+"-parallel", r.clients
		}
		wall, cpu := r.share(clients, items[turn*piece:][:piece], do)
		f[name+"-ns"] += float64(wall) / calls
		f[name+"-cpu-ns"] += float64(cpu) / calls
	}
}

// share divides items among clients, and returns the time that they take.
func (r rig) share(clients []*client, items []item, do func(*client, item)) (wall, cpu time.Duration) {
	startCPU, _ := procstat.CPU()
	start := time.Now()
	var wg sync.WaitGroup
	for i, c := range clients {
		wg.Go(func() {
			n := len(items) / len(clients)
			for _, it := range items[i*n:][:n] {
				do(c, it)
			}
		})
	}
	wg.Wait()
	r.settle()
	wall = time.Since(start)
	cpu, _ = procstat.CPU() // every system that reports RSS has it
	return wall, cpu - startCPU
}

// capacity returns how many entries would fit if they had no overhead.
func (j job) capacity() int { return int(float64(j.Limit) / (j.Sizes.Mean() + keyLen)) }

func (j job) item(number int) item { return item{uint32(number), uint32(j.Sizes.Of(uint64(number)))} }

// agingLaps is how often a cache of large values turns over before it is timed.
// That scatters the blocks of offcache's values as far as they will go.
const agingLaps = 64

// fillCount is the number of Sets that make a lap of the cache, after which it is
// full. Large values take few Sets, so they do several laps, or many to age it.
func (j job) fillCount() int {
	if j.Aged {
		return agingLaps * j.capacity()
	}
	if j.Sizes.Mean() > largeValue {
		return 3 * j.capacity()
	}
	return j.capacity()
}

// maxTimedSets is more than a lap of 256 MiB, and keeps a larger cache's run short.
const maxTimedSets = 2_500_000

// costs does the work of BenchmarkOffcache.
func costs(j job) (figures, error) {
	fill := j.fillCount()
	items := make([]item, fill+min(fill, 3*j.capacity(), maxTimedSets))
	for i := range items {
		items[i] = j.item(i)
	}
	r, err := newRig(j)
	if err != nil {
		return nil, err
	}
	for i, it := range items[:fill] {
		r.clients[0].put(it)
		if j.Aged && i%3 == 0 {
			r.clients[0].fetch(it) // so that entries do not leave in the order in which they came
		}
	}
	r.settle()
	f := figures{}
	r.time(f, "set", items[fill:], (*client).put)
	rss, err := r.rss()
	if err != nil {
		return nil, err
	}

	present, entries, stored := census(r.clients[0], items, j.Sizes.Mean())
	if len(present) == 0 {
		return nil, errors.New("the cache kept nothing")
	}
	f["rss/byte"], f["rss/limit"] = rss/stored, rss/float64(j.Limit)
	f["overhead-B/entry"] = (rss-stored)/entries - keyLen

	// Each pass reads the keys in a new order, and none twice.
	rng := rand.New(rand.NewPCG(1, 2))
	var reads []item
	gets := min(400_000, len(items)-fill, int(1e9/j.Sizes.Mean()))
	for len(reads) < gets {
		rng.Shuffle(len(present), func(a, b int) { present[a], present[b] = present[b], present[a] })
		reads = append(reads, present...)
	}
	r.time(f, "get", reads[:gets], func(c *client, it item) {
		if !c.fetch(it) {
			panic(fmt.Sprintf("%+v was lost while nothing was set", it))
		}
	})
	return f, nil
}

// census estimates how many of items the cache has, and the bytes of their
// values. Where values are small it asks for every large one and for one in
// five of the rest. It returns an even sample of the items that are there.
func census(c *client, items []item, mean float64) (sample []item, entries, stored float64) {
	stride := 5
	if mean > largeValue {
		stride = 1
	}
	for i, it := range items {
		weight := float64(stride)
		if it.size > largeValue {
			weight = 1
		} else if i%stride != 0 {
			continue
		}
		if c.fetch(it) {
			entries += weight
			stored += weight * float64(it.size)
			if i%stride == 0 {
				sample = append(sample, it)
			}
		}
	}
	return sample, entries, stored
}

// footprint fills a cache, and reports its RSS in bytes.
func footprint(j job) (figures, error) {
	r, err := newRig(j)
	if err != nil {
		return nil, err
	}
	for i := range 2 * j.fillCount() {
		r.clients[0].put(j.item(i))
	}
	rss, err := r.rss()
	return figures{"rss": rss}, err
}

// hitRatios does the work of BenchmarkOffcacheHits, once the limit is chosen.
func hitRatios(j job) (figures, error) {
	r, err := newRig(j)
	if err != nil {
		return nil, err
	}
	c, rng := r.clients[0], rand.New(rand.NewPCG(3, 4))
	zipf, scanned := cacheload.NewZipf(j.Keys, 0.9), j.Keys
	request := func(it item) bool {
		hit := c.fetch(it)
		if !hit {
			c.put(it)
		}
		return hit
	}
	run := func(requests int) (hitPercent, bytePercent float64) {
		var hits, hitBytes, allBytes float64
		for range requests {
			it := j.item(zipf.Rank(rng))
			if allBytes += float64(it.size); request(it) {
				hits, hitBytes = hits+1, hitBytes+float64(it.size)
			}
		}
		return 100 * hits / float64(requests), 100 * hitBytes / allBytes
	}
	lap := j.Keys / keysPerEntry
	run(max(3*lap, 150_000))
	f := figures{}
	f["hit-%"], f["byte-hit-%"] = run(max(lap/2, 50_000))
	const scans = 2
	for range scans {
		for range lap / 2 {
			request(j.item(scanned))
			scanned++
		}
		hits, _ := run(lap / 4)
		f["scan-hit-%"] += hits / scans
	}
	f["rss"], err = r.rss()
	return f, err
}
