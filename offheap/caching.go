package offheap

import (
	"runtime"
	"slices"

	"github.com/quarry/quarry/offheap/internal/pin"
)

// A P uses its cache with no lock, so another goroutine can empty it only by
// pausing it and then stopping the world for a moment. A heap must empty every
// cache before it refuses a request, and a heap at its limit may refuse very often.
//
// So a P has to earn its cache, by making a number of calls during which the heap
// refuses nothing. That number is the price. Until then the P locks its shard for
// each call, and a refusal has no cache to empty. The price rises each time that a
// full heap drops its caches, so it seldom stops the world. Each tick lowers it.
const (
	minPrice    = 32
	maxPrice    = 1 << 20
	priceFactor = 4

	maxCachingPs = 1024 // any further Ps go without a cache
)

// cache returns the active cache of a slot, or nil. Only a caller that has pinned
// the slot may use it.
func (h *Heap) cache(slot int) *cache {
	if uint(slot) >= maxCachingPs {
		return nil
	}
	return h.active[slot].Load()
}

// currentSlot returns the slot that the caller had a moment ago.
func currentSlot() int {
	slot := pin.Pin()
	pin.Unpin(slot)
	return slot
}

// popCached takes a block of class from the cache of the caller's P, if it has one.
func (h *Heap) popCached(class uint8) (blk block, ok bool) {
	slot := pin.Pin()
	if c := h.cache(slot); c != nil && class != outbox && !c.empty(uint32(class)) {
		blk, ok = c.pop(uint32(class)), true
	}
	pin.Unpin(slot)
	return blk, ok
}

// earnCache counts a call that found no cache in its slot, and gives the slot one
// once it is earned. The caller must not be pinned.
func (h *Heap) earnCache(slot int) {
	sh := h.shardFor(slot)
	if sh.uncachedCalls.Add(1)%minPrice != 0 || slot >= maxCachingPs {
		return
	}
	// If another slot has a cache already, a refusal must stop the world anyway.
	earned := func() bool { return sh.uncachedCalls.Load() >= h.price.Load() || h.made.Load() > h.dropped.Load() }
	if refusals := h.refusals.Load(); sh.refusalsSeen.Swap(refusals) != refusals {
		sh.uncachedCalls.Store(0)
	} else if earned() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if earned() { // the holder of the lock may have been dropping the caches
			h.activate(slot)
		}
	}
}

// activate resumes the paused cache of a slot, or else makes one if it can. It needs h.mu.
func (h *Heap) activate(slot int) {
	i := slices.IndexFunc(h.caches, func(c *cache) bool { return c.slot == slot })
	if i < 0 {
		if h.pages.OverLimit() || !claimCredit(cacheCredit, true) {
			return
		}
		i = len(h.caches)
		h.caches = append(h.caches, newCache(slot, h.shardFor(slot).id))
		h.made.Add(1)
	}
	h.active[slot].Store(h.caches[i])
	h.scheduleTick()
}

// reclaim drops the caches of a heap that has no room, and raises their price.
func (h *Heap) reclaim() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.caches) > 0 {
		h.price.Store(min(max(h.price.Load(), minPrice)*priceFactor, maxPrice))
		for i := range h.shards {
			h.shards[i].uncachedCalls.Store(0)
		}
		h.dropCaches()
	}
}

// dropCaches drops every cache. Like the two methods below, it needs h.mu.
func (h *Heap) dropCaches() {
	h.pauseCaches()
	h.dropPaused(pin.Now().Wait)
}

// pauseCaches hides the caches from their Ps, though a goroutine that is pinned
// now may go on using its cache until it unpins.
func (h *Heap) pauseCaches() {
	for _, c := range h.caches {
		h.active[c.slot].Store(nil)
	}
}

// dropPaused drops the paused caches, and returns their blocks to their spans.
// First it calls wait, which must outlast any goroutine that is pinned to one.
func (h *Heap) dropPaused(wait func()) {
	h.caches = slices.DeleteFunc(h.caches, func(c *cache) bool {
		if h.cache(c.slot) != nil {
			return false
		}
		wait()
		for class := range c.bins {
			h.giveBack(c.contents(&c.bins[class]))
		}
		for c.spillsEnded.Load() != c.spillsBegun {
			runtime.Gosched()
		}
		c.refund()
		h.dropped.Add(1)
		return true
	})
}
