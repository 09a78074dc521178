//go:build !quarrynopin

package offheap

import (
	"runtime"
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
