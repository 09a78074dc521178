//go:build !quarrynopin

package offheap

import (
	"runtime"
	"sync"
	"testing"
)

func TestDrainWaitsForBlocksOnTheirWayOutOfACache(t *testing.T) {
	h := openTwoShards(t)
	setProcs(t, 1)

	// Blocks of another shard go to the outbox, and the last Free spills it.
	var blocks [][]byte
	for range outboxBlocks + 1 {
		blocks = append(blocks, allocFrom(t, h, 1, 2))
	}
	h.Trim()
	withCaches(h)
	far := &h.shards[1]
	far.mu.Lock()
	freed, drained := make(chan struct{}), make(chan struct{})
	go func() { freeAll(h, blocks); close(freed) }()
	yield()
	go func() { h.reclaim(); close(drained) }()
	yield()
	early := h.dropped.Load() == h.made.Load()
	far.mu.Unlock()
	<-freed
	<-drained
	if early {
		t.Error("the caches count as drained while freed blocks are not back in their spans")
	}
}

func yield() {
	for range 100 {
		runtime.Gosched()
	}
}

// If such a P got a cache, the refusal would have to stop the world again, and
// again for as long as other Ps kept calling.
func TestAPEarnsNoCacheFromOneThatARefusalIsDropping(t *testing.T) {
	h := openTwoShards(t)
	setProcs(t, 1)
	foreign := allocFrom(t, h, 1, 2)
	withCaches(h).Free(foreign)

	far := &h.shards[1]
	far.mu.Lock() // holds up the drop, which has a block to return there
	var wg sync.WaitGroup
	wg.Go(h.reclaim)
	for h.cache(0) != nil {
		runtime.Gosched()
	}
	wg.Go(func() {
		for range minPrice {
			h.earnCache(0)
		}
	})
	yield()
	far.mu.Unlock()
	wg.Wait()
	if left := h.made.Load() - h.dropped.Load(); left != 0 {
		t.Errorf("after %d calls at a price of %d, the heap has %d caches", minPrice, h.price.Load(), left)
	}
}
