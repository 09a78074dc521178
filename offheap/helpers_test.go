package offheap

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	pageSize = pageheap.PageSize
	maxLarge = pageheap.MaxRun
)

// tierSizes has a size for each way that a block can be laid out.
var tierSizes = []int{8, 24, 200, 5000, 32 * kib, 100 * kib, maxLarge + 1}

// open returns a heap that must be sound when the test ends.
func open(t testing.TB, limit int64) *Heap { return openOn(t, limit, mem.OS{}) }

func openOn(t testing.TB, limit int64, sys mem.System) *Heap {
	t.Helper()
	h, err := newHeap(Options{Limit: limit}, sys)
	testkit.Check(t, err)
	t.Cleanup(func() {
		if h.closed.Load() {
			return
		}
		verified, leaked := h.Verify(), h.Stats().Blocks != 0
		closed := h.Close()
		testkit.Check(t, verified)
		if !leaked {
			testkit.Check(t, closed)
		}
	})
	return h
}

// setProcs sets GOMAXPROCS until the test ends. With 1, a test has one cache.
func setProcs(t testing.TB, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func wantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func alloc(t testing.TB, h *Heap, size int) []byte {
	b, err := h.Alloc(size, 0)
	if err != nil {
		t.Helper()
		t.Fatalf("Alloc(%d): %v", size, err)
	}
	return b
}

func allocMany(t testing.TB, h *Heap, n, size int) [][]byte {
	t.Helper()
	blocks := make([][]byte, n)
	for i := range blocks {
		blocks[i] = alloc(t, h, size)
	}
	return blocks
}

// fillUp allocates until the heap says ErrLimit.
func fillUp(t testing.TB, h *Heap, size int) (blocks [][]byte) {
	t.Helper()
	for {
		b, err := h.AllocUninit(size, 0)
		if err != nil {
			wantErr(t, err, quarry.ErrLimit)
			return blocks
		}
		blocks = append(blocks, b)
	}
}

func freeAll(h *Heap, blocks [][]byte) {
	for _, b := range blocks {
		h.Free(b)
	}
}

func all(b []byte, v byte) bool { return bytes.Count(b, []byte{v}) == len(b) }

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func newFakeSystem(t testing.TB, pageSize int) *fakemem.System {
	return fakemem.New(t, pageSize)
}

// withCaches gives each P a cache at once, where it would have to earn one.
func withCaches(h *Heap) *Heap {
	h.mu.Lock()
	defer h.mu.Unlock()
	for slot := range runtime.GOMAXPROCS(0) {
		h.activate(slot)
	}
	return h
}

// onOneP makes every call of the test meet the same cache and shard.
func onOneP(t *testing.T) {
	if !pinsToP {
		t.Skip("a goroutine may get another slot at any time")
	}
	setProcs(t, 1)
}
