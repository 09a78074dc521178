package offheap

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A stamped block is filled with one byte, which any overlap would change.
type stamped struct {
	b     []byte
	stamp byte
}

func TestStress(t *testing.T) {
	setProcs(t, 4)
	for seed := range testkit.Seeds(t, 1) {
		for _, limit := range []int64{0, 8 * mib} {
			t.Run(fmt.Sprintf("seed=%d,limit=%d", seed, limit), func(t *testing.T) { stress(t, int(seed), limit) })
		}
	}
}

// stress has thousands of goroutines trade blocks through a shared table, while
// others change GOMAXPROCS and call everything that reaches into the caches.
func stress(t *testing.T, seed int, limit int64) {
	goroutines := 2000
	if testing.Short() {
		goroutines = 500
	}
	h := open(t, limit)
	var table [4096]atomic.Pointer[stamped]
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			rng := seeded(seed*goroutines + g)
			for i := range 40 {
				if old := table[rng.IntN(len(table))].Swap(newStamped(t, h, rng)); old != nil {
					old.checkAndFree(t, h)
				}
				if i == 20 && g%50 == 0 {
					disturb(t, h, rng)
				} else if i%16 == 0 {
					runtime.Gosched()
				}
			}
		})
	}
	wg.Wait()

	var want quarry.Stats
	for i := range table {
		if s := table[i].Load(); s != nil {
			want.Blocks++
			want.InUse += int64(h.UsableSize(s.b))
		}
	}
	if got := h.Stats(); got.Blocks != want.Blocks || got.InUse != want.InUse || limit > 0 && got.PeakHeld > limit {
		t.Errorf("Stats are %+v, want %d blocks of %d bytes", got, want.Blocks, want.InUse)
	}
	for i := range table {
		if s := table[i].Load(); s != nil {
			s.checkAndFree(t, h)
		}
	}
	h.Trim()
	if s := h.Stats(); s != (quarry.Stats{PeakHeld: s.PeakHeld}) {
		t.Errorf("an empty, trimmed heap has %+v", s)
	}
}

// newStamped returns nil at the limit.
func newStamped(t *testing.T, h *Heap, rng *rand.Rand) *stamped {
	size := func() int {
		if rng.IntN(20) == 0 {
			return 1 + rng.IntN(80*kib)
		}
		return 1 + rng.IntN(8<<rng.IntN(8))
	}
	b, err := h.Alloc(size(), 8<<rng.IntN(3))
	if err == nil && rng.IntN(8) == 0 {
		var moved []byte
		if moved, err = h.Realloc(b, size(), 0); err != nil {
			h.Free(b)
		}
		b = moved
	}
	if err != nil {
		if !errors.Is(err, quarry.ErrLimit) {
			t.Error(err)
		}
		return nil
	}
	if !all(b, 0) {
		t.Errorf("a new block of %d bytes is not zero", len(b))
	}
	s := &stamped{b, byte(1 + rng.IntN(255))}
	fill(b, s.stamp)
	return s
}

func (s *stamped) checkAndFree(t *testing.T, h *Heap) {
	if !all(s.b, s.stamp) {
		t.Errorf("a live block of %d bytes was overwritten", len(s.b))
	}
	h.Free(s.b)
}

func disturb(t *testing.T, h *Heap, rng *rand.Rand) {
	if s := h.Stats(); s.Blocks < 0 || s.InUse > s.Held || s.Held > s.PeakHeld {
		t.Errorf("Stats are %+v", s)
	}
	switch rng.IntN(7) {
	case 0:
		runtime.GOMAXPROCS(1 + rng.IntN(8))
	case 1:
		h.Trim()
	case 2:
		if err := h.Verify(); err != nil {
			t.Error(err)
		}
	case 3:
		runtime.GC()
	case 4:
		h.tick()
	case 5: // so that a full heap keeps making and dropping caches
		withCaches(h)
	case 6:
		if limit := h.Metrics().Limit; limit != 0 {
			_ = h.SetLimit(4*mib + rng.Int64N(4*mib))
		}
	}
}

func TestAGoroutineThatOnlyFreesHoardsNothing(t *testing.T) {
	const producers, each = 8, 5000
	setProcs(t, 4)
	h := open(t, 0)
	queue := make(chan []byte, 256)
	for range producers {
		go func() {
			for range each {
				b, err := h.AllocUninit(1000, 0)
				if err != nil {
					t.Error(err)
				}
				queue <- b
			}
		}()
	}
	for range producers * each {
		h.Free(<-queue)
	}
	if s := h.Stats(); s.Blocks != 0 || s.PeakHeld > mib+h.made.Load()*256*kib {
		t.Errorf("after passing 40 MB through a queue of 256 KB: %+v", s)
	}
}

// TestStress has no block large enough for a mapping, and few that grow in place.
func TestLargeBlocksResizeBesideTicksAndChangesOfLimit(t *testing.T) {
	const limit, stride = 6 * maxLarge, 64 * kib
	setProcs(t, 4)
	h := open(t, limit)
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			rng, stamp := seeded(g), byte(1+g)
			var b []byte
			for range 100 {
				size := rng.IntN(2 * maxLarge >> rng.IntN(8))
				if rng.IntN(2) == 0 {
					size = len(b) + len(b)/8
				}
				next, err := h.Realloc(b, size, 0)
				if errors.Is(err, quarry.ErrLimit) || errors.Is(err, quarry.ErrSize) {
					next = b
				} else if err != nil {
					t.Error(err)
				}
				for i := 0; i < len(next); i += stride {
					if i < len(b) && next[i] != stamp || i >= len(b) && next[i] != 0 {
						t.Errorf("from %d bytes to %d: byte %d is %d", len(b), len(next), i, next[i])
					}
					next[i] = stamp
				}
				switch b = next; rng.IntN(20) {
				case 0:
					h.tick()
				case 1:
					_ = h.SetLimit(limit - rng.Int64N(limit/2))
				}
			}
			h.Free(b)
		})
	}
	wg.Wait()
	if h.Trim(); h.Stats().Held != 0 || h.Stats().PeakHeld > limit {
		t.Errorf("an empty, trimmed heap has %+v", h.Stats())
	}
}
