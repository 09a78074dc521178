package offheap

import (
	"runtime"
	"time"

	"github.com/quarry/quarry/offheap/internal/pin"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A P uses its cache with no lock, so the only way to reach another P's is to
// unpublish it and stop the world for a moment. That is fine for Trim, but a
// heap under a limit may refuse requests all day, and must drain its caches
// before each refusal.
//
// So the first refusal makes the heap tight: it drains its caches and makes no
// new ones. Every call then takes a shard's lock, and a refusal costs no more
// than a success. The heap relaxes once it has plenty of room again, but not
// within minTight, which bounds how often the world is stopped.
const (
	minTight     = time.Second
	plentyShare  = 8       // plenty is this fraction of the limit,
	minPlenty    = 1 << 20 // and at least this much
	relaxEvery   = 1024    // allocations by a shard's Ps between checks
	maxCachingPs = 1024    // any further Ps go without a cache
)

// cache returns the cache of a slot that the caller has pinned, or nil.
func (h *Heap) cache(slot int) *cache {
	if uint(slot) >= maxCachingPs {
		return nil
	}
	return h.caches[slot].Load()
}

// currentSlot returns the slot that the caller had a moment ago.
func currentSlot() int {
	slot := pin.Pin()
	pin.Unpin(slot)
	return slot
}

func (h *Heap) shardFor(slot int) *shard {
	if slot >= len(h.shards) {
		slot %= len(h.shards)
	}
	return &h.shards[slot]
}

// ensureCache gives a slot a cache if it has none and may have one. The caller
// must not be pinned.
func (h *Heap) ensureCache(slot int) {
	if h.tight.Load() || slot >= maxCachingPs || h.cache(slot) != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tight.Load() || h.cache(slot) != nil {
		return
	}
	c := newCache(h.shardFor(slot).id)
	if !h.pages.addCache(c) {
		h.tightenLocked()
		return
	}
	h.caches[slot].Store(c)
	h.slots.Store(max(h.slots.Load(), int32(slot)+1))
}

// drain drops every cache and gives its blocks back. h.mu is held,
// so no new one is made meanwhile.
func (h *Heap) drain() {
	var dropped []*cache
	for slot := range h.slots.Load() {
		if c := h.caches[slot].Swap(nil); c != nil {
			dropped = append(dropped, c)
		}
	}
	if len(dropped) == 0 {
		return
	}
	pin.Wait()
	h.pages.dropCaches()
	for _, c := range dropped {
		for class := range uint8(sizeclass.Count) {
			h.giveBack(c.contents(class))
		}
		for c.spillsEnded.Load() != c.spillsBegun {
			runtime.Gosched()
		}
	}
}

func (h *Heap) tighten() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tightenLocked()
}

// tightenLocked sets the flag last, so whoever sees it sees the caches drained.
func (h *Heap) tightenLocked() {
	if !h.tight.Load() {
		h.drain()
		h.tightSince = time.Now()
		h.tight.Store(true)
	}
}

// maybeRelax is called for each allocation in a tight heap.
func (h *Heap) maybeRelax() {
	if h.shardFor(currentSlot()).tightAllocs.Add(1)%relaxEvery != 0 || !h.pages.hasPlenty() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.tightSince) >= minTight {
		h.tight.Store(false)
	}
}

func (p *pageHeap) hasPlenty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.couldAfford(max(p.limit/plentyShare, minPlenty))
}

// addCache counts a new cache toward Held and lets sweeps reach its shelf. It
// reports false if the cache does not fit.
func (p *pageHeap) addCache(c *cache) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.makeRoom(cacheBytes) {
		return false
	}
	p.shelves = append(p.shelves, &c.shelf)
	p.charge(cacheBytes)
	return true
}

// dropCaches undoes every addCache, and empties the shelves. No P may be using one.
func (p *pageHeap) dropCaches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.shelves {
		p.emptyShelf(s)
	}
	p.charge(-p.cached())
	p.shelves = nil
}

// cached returns the size of the caches themselves.
func (p *pageHeap) cached() int64 { return int64(len(p.shelves)) * cacheBytes }
