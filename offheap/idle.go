package offheap

import (
	"time"

	"github.com/quarry/quarry/offheap/internal/pin"
)

// tickPeriod is the time between a heap's ticks. One tick pauses a cache and the
// next drops it, so an unused heap holds nothing after two periods.
const tickPeriod = 10 * time.Second

// scheduleTick is called after anything that can leave idle pages or a cache.
//
// Each tick has a new timer, which is never stopped or reset: one that was made
// in a testing/synctest bubble must not be touched from outside it.
func (h *Heap) scheduleTick() {
	if !h.ticking.Load() && !h.ticking.Swap(true) {
		self := h.self
		time.AfterFunc(tickPeriod, func() {
			if h := self.Value(); h != nil {
				h.tick()
			}
		})
	}
}

// tick drops the caches and releases the pages that were not used since the last
// tick. It pauses the other caches, which a busy P resumes within minPrice calls.
// It schedules the next tick only if a cache or recently used idle pages are left.
//
// To drop a cache, the world must have stopped since the last tick paused it. A
// stop that any heap made in that period will do. So the ticks of all heaps
// together stop the world at most once in a period.
func (h *Heap) tick() {
	h.mu.Lock()
	defer h.mu.Unlock()
	keep := h.pages.Recent()
	h.dropPaused(h.pausedAt.Wait)
	h.pauseCaches()
	h.pausedAt = pin.Now()
	h.price.Store(h.price.Load() / priceFactor)

	h.ticking.Store(false) // before Trim, so that whatever is freed after it schedules a tick
	h.pages.Trim(keep)
	if keep > 0 || len(h.caches) > 0 {
		h.scheduleTick()
	}
}

// abandon is the cleanup of a Heap that the program has dropped. No call is in
// progress or can begin, so the caches are dropped without stopping the world.
func abandon(c *core) {
	h := &Heap{core: c}
	h.mu.Lock()
	h.dropPaused(pin.Observe)
	h.mu.Unlock()
	if h.Stats().Blocks == 0 {
		_ = h.Close() // there is nobody to tell of an error
	}
	h.pages.Trim(0)
}
