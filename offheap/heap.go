package offheap

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/plural"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/pin"
)

// Options configure a [Heap].
type Options struct {
	// Limit bounds [quarry.Stats.Held] at every moment. 0 is no limit.
	Limit int64
}

// A Heap is a [quarry.Allocator] on memory from the operating system. All its
// methods but Close are safe for concurrent use. Make one with [New].
//
// A Heap that is dropped without Close is closed by the garbage collector if no
// block is live. Otherwise its live blocks stay usable, and are never unmapped.
type Heap struct {
	active [maxCachingPs]atomic.Pointer[cache] // by pin slot; set and cleared under mu
	*core
}

// A core is the part of a Heap that abandon needs once the Heap is unreachable, so
// it has no strong pointer to the Heap. A method that has reached the core no longer
// keeps the Heap alive, so each calls runtime.KeepAlive lest abandon run beside it.
type core struct {
	pages  pageheap.Heap
	shards []shard
	self   weak.Pointer[Heap] // for the timer, which must not keep the Heap alive

	closed        atomic.Bool
	ticking       atomic.Bool   // a tick is scheduled
	price         atomic.Uint32 // calls that earn a P the heap's first cache
	made, dropped atomic.Int64  // how many caches have been made, and dropped

	_        [128]byte // keeps the fields above out of the cache lines that are written
	refusals atomic.Int64

	// Locks are taken in this order: mu, shards by rising id, pages, a pin.
	mu       sync.Mutex
	caches   []*cache  // active or paused
	pausedAt pin.Epoch // when the last tick paused them
}

var _ quarry.Allocator = (*Heap)(nil)

const (
	maxShards = 64

	// Each shard may hold partly used spans of every class, so a heap has at
	// most one for each limitPerShard bytes of the limit that it is made with.
	limitPerShard = 4 << 20
)

// New returns an empty heap, which takes nothing from the system until it is
// used. It fails with [quarry.ErrSize] if the limit is negative.
func New(o Options) (*Heap, error) { return newHeap(o, mem.OS{}) }

func newHeap(o Options, sys mem.System) (*Heap, error) {
	limit, err := checkLimit(o.Limit)
	if err != nil {
		return nil, err
	}
	ps := int64(max(runtime.NumCPU(), runtime.GOMAXPROCS(0)))
	h := &Heap{core: &core{shards: make([]shard, max(1, min(ps, maxShards, limit/limitPerShard)))}}
	for id := range h.shards {
		h.shards[id].id = id
	}
	h.pages.Init(sys, limit, len(h.shards))
	h.self = weak.Make(h)
	runtime.AddCleanup(h, abandon, h.core)
	return h, nil
}

// SetLimit changes [Options.Limit], where 0 is no limit. It fails with
// [quarry.ErrSize] if the limit is negative, and [quarry.ErrClosed] after Close.
//
// It never takes a block away. If the live blocks need more than the limit, it
// releases all other memory, which stops the world for a moment. Held then only
// falls, until it is within the limit.
func (h *Heap) SetLimit(limit int64) error {
	defer runtime.KeepAlive(h)
	limit, err := checkLimit(limit)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed.Load() {
		return quarry.ErrClosed
	}
	if h.pages.SetLimit(limit); h.pages.OverLimit() {
		h.dropCaches()
	}
	return nil
}

// Metrics tell how a [Heap] stands toward its limit. See also [Heap.Stats].
type Metrics struct {
	Limit    int64 // as it was last set; 0 is none
	Idle     int64 // bytes of Held in free pages, which any request may reuse
	Cached   int64 // bytes of Held in free blocks that the Ps keep for reuse
	Released int64 // bytes returned to the system so far
	Refusals int64 // calls that have failed with [quarry.ErrLimit]

	_ struct{}
}

// Stats returns the heap's totals. Held and PeakHeld are always exact. Blocks
// and InUse are exact unless other calls are in progress.
//
// It does not stop the world or empty any cache. Its cost grows with GOMAXPROCS,
// and not with the heap.
func (h *Heap) Stats() quarry.Stats {
	s, _ := h.measure()
	return s
}

// Metrics returns further totals, as cheaply as [Heap.Stats].
func (h *Heap) Metrics() Metrics {
	_, m := h.measure()
	return m
}

func (h *Heap) measure() (quarry.Stats, Metrics) {
	defer runtime.KeepAlive(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.lockShards()()
	var cached tally
	for _, c := range h.caches {
		c.count(&cached)
	}
	pages := h.pages.Stats()
	live := tally{pages.Blocks - cached.blocks, pages.InUse - cached.bytes}
	for i := range h.shards {
		live.blocks += h.shards[i].excess.blocks
		live.bytes += h.shards[i].excess.bytes
	}
	m := Metrics{Idle: pages.Idle, Cached: cached.bytes, Released: pages.Released, Refusals: h.refusals.Load()}
	if limit := h.pages.Limit(); limit != pageheap.NoLimit {
		m.Limit = limit
	}
	// A block that moved from one cache to another during the count was subtracted twice.
	return quarry.Stats{Blocks: max(live.blocks, 0), InUse: max(live.bytes, 0), Held: pages.Held, PeakHeld: pages.PeakHeld}, m
}

// Held returns the sum of [quarry.Stats.Held] over all heaps of the process.
// The Go runtime does not count this memory, so subtract it from what you give
// to GOMEMLIMIT. It costs one atomic load.
func Held() int64 { return pageheap.ProcessHeld() }

// Trim empties the heap's caches and returns every free page to the system, as
// an unused heap does by itself within 30 seconds. It stops the world for a
// moment, as [runtime.ReadMemStats] does. After Close it does nothing.
func (h *Heap) Trim() {
	defer runtime.KeepAlive(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dropCaches()
	h.pages.Trim(0)
}

// Close returns all the heap's memory to the system, so that touching any block
// afterwards may crash the program. If blocks were live, it does so all the same
// and returns an error with their count. Flush each [Local] first, or its free
// blocks are counted too.
//
// Close must not be called while another call is in progress. Afterwards, the
// methods that return an error return [quarry.ErrClosed], and Free and
// UsableSize panic with it.
func (h *Heap) Close() error {
	defer runtime.KeepAlive(h)
	s := h.Stats()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed.Swap(true) {
		return quarry.ErrClosed
	}
	var leak error
	if s.Blocks != 0 {
		leak = fmt.Errorf("offheap: Close with %s, of %d bytes in all", plural.Of(s.Blocks, "live block"), s.InUse)
	}
	// No call is in progress, so the caches and spans can be dropped as they are.
	h.pauseCaches()
	for _, c := range h.caches {
		c.refund()
	}
	h.caches = nil
	defer h.lockShards()()
	for i := range h.shards {
		h.shards[i].holdings = holdings{}
	}
	if err := h.pages.Close(); err != nil {
		return errors.Join(leak, fmt.Errorf("offheap: Close: %w", err))
	}
	return leak
}
