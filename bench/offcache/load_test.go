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

	"github.com/quarry/quarry/internal/dev/cacheload"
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

// time shares items among some clients, and records the wall and CPU time for each.
func (r rig) time(f figures, name string, clients int, items []item, do func(*client, item)) {
	startCPU, _ := procstat.CPU()
	start := time.Now()
	var wg sync.WaitGroup
	for i, c := range r.clients[:clients] {
		wg.Go(func() {
			for _, it := range items[len(items)/clients*i:][:len(items)/clients] {
				do(c, it)
			}
		})
	}
	wg.Wait()
	r.settle()
	done := float64(len(items) / clients * clients)
	f[name+"-ns"] = float64(time.Since(start)) / done
	if cpu, ok := procstat.CPU(); ok {
		f[name+"-cpu-ns"] = float64(cpu-startCPU) / done
	}
}

// capacity returns how many entries would fit if they had no overhead.
func (j job) capacity() int { return int(float64(j.Limit) / (j.Sizes.Mean() + keyLen)) }

func (j job) item(number int) item { return item{uint32(number), uint32(j.Sizes.Of(uint64(number)))} }

// fillCount is the number of Sets after which a cache is in its steady state.
// Large values take few Sets for a lap, so they do several, and fragment memory.
func (j job) fillCount() int {
	if j.Sizes.Mean() > largeValue {
		return 4 * j.capacity()
	}
	return j.capacity() * 11 / 10
}

// costs does the work of BenchmarkOffcache.
func costs(j job) (figures, error) {
	fill, sets := j.fillCount(), min(250_000, 2*j.capacity())
	items := make([]item, fill+2*sets)
	for i := range items {
		items[i] = j.item(i)
	}
	r, err := newRig(j)
	if err != nil {
		return nil, err
	}
	for _, it := range items[:fill] {
		r.clients[0].put(it)
	}
	r.settle()
	f := figures{}
	r.time(f, "set", 1, items[fill:][:sets], (*client).put)
	r.time(f, "set-parallel", len(r.clients), items[fill+sets:], (*client).put)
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
	for len(reads) < 4*sets && (len(reads) < 2*sets || j.Sizes.Mean() > largeValue) {
		rng.Shuffle(len(present), func(a, b int) { present[a], present[b] = present[b], present[a] })
		reads = append(reads, present[:min(len(present), 2*sets)]...)
	}
	get := func(c *client, it item) {
		if !c.fetch(it) {
			panic(fmt.Sprintf("%+v was lost while nothing was set", it))
		}
	}
	r.time(f, "get", 1, reads[:len(reads)/2], get)
	r.time(f, "get-parallel", len(r.clients), reads[len(reads)/2:], get)
	return f, nil
}

// census estimates how many of items the cache has, and the bytes of their
// values. Where values are small it asks for every large one and for one in
// three of the rest. It returns an even sample of the items that are there.
func census(c *client, items []item, mean float64) (sample []item, entries, stored float64) {
	stride := 3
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
	for i := range j.fillCount() * 3 / 2 {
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
	request := func(number int) bool {
		it := j.item(number)
		hit := c.fetch(it)
		if !hit {
			c.put(it)
		}
		return hit
	}
	run := func(requests int) float64 {
		hits := 0
		for range requests {
			if request(zipf.Rank(rng)) {
				hits++
			}
		}
		return 100 * float64(hits) / float64(requests)
	}
	lap := j.Keys / keysPerEntry
	run(max(3*lap, 150_000))
	f := figures{"hit-%": run(max(lap/2, 50_000))}
	const scans = 2
	for range scans {
		for range lap / 2 {
			request(scanned)
			scanned++
		}
		f["scan-hit-%"] += run(lap/4) / scans
	}
	f["rss"], err = r.rss()
	return f, err
}
