package offheap

import (
	"bytes"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/dev/procstat"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
)

// reserveMany allocates without touching the memory.
func reserveMany(t *testing.T, h *Heap, n, size int) [][]byte {
	t.Helper()
	blocks := make([][]byte, n)
	for i := range blocks {
		var err error
		blocks[i], err = h.AllocUninit(size, 0)
		testkit.Check(t, err)
	}
	return blocks
}

// smallPages keeps sparse blocks from becoming resident.
type smallPages struct{ mem.OS }

func (smallPages) HugePageSize() int { return 0 }

func TestASpikeIsReturnedWithoutTrim(t *testing.T) {
	h := openOn(t, 0, smallPages{})
	alloc(t, h, 10)
	for _, size := range []int{8 * kib, 512 * kib, 64 * mib} {
		freeAll(h, reserveMany(t, h, 64*mib/size, size))
		if s := h.Stats(); s.PeakHeld < 64*mib || s.Held > 34*mib {
			t.Errorf("after blocks of %d bytes: %+v", size, s)
		}
	}
}

func TestRSSFollowsHeld(t *testing.T) {
	before, ok := procstat.RSS()
	if !ok || osmem.OnGoHeap {
		t.Skip("needs mapped memory and a reading of RSS")
	}
	const slack = 8 * mib // for the rest of the process
	h := open(t, 0)
	checkRSS := func(when string) {
		t.Helper()
		now, _ := procstat.RSS()
		if held := h.Stats().Held; now-before > held+slack {
			t.Errorf("%s: RSS grew by %d bytes, and Held is %d", when, now-before, held)
		}
	}
	blocks := append(reserveMany(t, h, 2000, 16*kib), reserveMany(t, h, 128, 256*kib)...)
	for _, b := range blocks {
		fill(b, 1)
	}
	checkRSS("full")
	for i, b := range blocks {
		if i%50 != 0 {
			h.Free(b)
		}
	}
	h.Trim()
	checkRSS("trimmed")
	if s := h.Stats(); s.Held > s.InUse+4*mib {
		t.Errorf("after Trim: %+v", s)
	}
}

func TestHeldDoesNotClimbOverBurstsAndCollections(t *testing.T) {
	h := open(t, 0)
	for range 20 {
		freeAll(h, allocMany(t, h, 2000, 500))
		runtime.GC()
	}
	if s := h.Stats(); s.PeakHeld > 2*mib+h.made.Load()*binBytes {
		t.Errorf("bursts of 1 MB: %+v", s)
	}
}

func TestMetadataPerBlockDoesNotGrow(t *testing.T) {
	overhead := func(n int) float64 {
		h := openOn(t, 0, newFakeSystem(t, pageSize))
		reserveMany(t, h, n, 512)
		h.Trim()
		s := h.Stats()
		return float64(s.Held-s.InUse) / float64(n)
	}
	if few, many := overhead(4000), overhead(40_000); many > few || many > 512*0.03 {
		t.Errorf("%.1f bytes a block, and %.1f with ten times the blocks", few, many)
	}
}

func TestHolesDoNotMultiplyMappings(t *testing.T) {
	mappings := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil || osmem.OnGoHeap {
			t.Skip("needs mapped memory and /proc/self/maps")
		}
		return bytes.Count(maps, []byte("\n"))
	}
	n := 100_000
	if testing.Short() || pageheap.SegmentSize < 32*mib {
		n = 5000
	}
	before := mappings()
	h := openOn(t, 0, smallPages{})
	blocks := reserveMany(t, h, n, 36*kib)
	for i := 0; i < n; i += 2 {
		h.Free(blocks[i])
	}
	h.Trim()
	if added := mappings() - before; added > 200 {
		t.Errorf("%d holes added %d mappings", n/2, added)
	}
}

func TestFreeBlocksFollowDemandToAnotherShard(t *testing.T) {
	h := openTwoShards(t)
	h.price.Store(maxPrice) // no caches, so that the test picks the shard
	take := func(shard, n int) (blocks [][]byte) {
		for range n {
			blocks = append(blocks, allocFrom(t, h, shard, 20))
		}
		return blocks
	}
	for i, b := range take(0, 20_000) {
		if i%2 == 0 {
			h.Free(b)
		}
	}
	before := h.Stats().Held
	take(1, 10_000)
	if grown := h.Stats().Held - before; grown > 2*surplusBytes {
		t.Errorf("Held grew by %d bytes, though enough blocks were free", grown)
	}
}

func openTwoShards(t *testing.T) *Heap {
	setProcs(t, 2)
	h := open(t, 0)
	if len(h.shards) < 2 {
		t.Skip("this platform has one P")
	}
	h.shards = h.shards[:2]
	return h
}

func allocFrom(t *testing.T, h *Heap, shard int, class uint8) []byte {
	g, err := h.allocSmall(shard, class)
	testkit.Check(t, err)
	return g.Start.Bytes(1)
}

// The only span moves from a stock that the asking shard has yet to look at into
// one that it has seen.
func TestASpanThatMovesDuringTheSearchIsFound(t *testing.T) {
	const class = 20
	sys := newFakeSystem(t, pageSize)
	h := openOn(t, 0, sys)
	h.price.Store(maxPrice)
	h.shards = []shard{{id: 0}, {id: 1}, {id: 2}}
	h.pages.Init(sys, pageheap.NoLimit, len(h.shards))
	allocFrom(t, h, 2, class)
	testkit.Check(t, h.SetLimit(h.Stats().Held))

	first, last := &h.shards[1], &h.shards[2]
	first.mu.Lock()
	last.mu.Lock()
	result := make(chan error)
	go func() { _, err := h.allocSmall(0, class); result <- err }()
	time.Sleep(20 * time.Millisecond) // for it to pass the first, and wait for the last
	adoptAndUnlock(first, last, class)
	first.mu.Unlock()
	testkit.Check(t, <-result)
}
