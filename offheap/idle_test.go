package offheap

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/pin"
)

// burst allocates 24 MiB in blocks of many sizes, and frees them.
func burst(t *testing.T, h *Heap) {
	var blocks [][]byte
	for _, size := range []int{512, 5000, 32 * kib, 100 * kib, mib} {
		blocks = append(blocks, reserveMany(t, h, 3*mib/size, size)...)
	}
	freeAll(h, append(blocks, reserveMany(t, h, 1, 9*mib)...))
}

// The tests below run on the fake clock of a synctest bubble.

func TestAnUnusedHeapGivesAllBackAndThenRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := open(t, 0)
		for _, phase := range []time.Duration{0, time.Second, 11 * time.Second} {
			burst(t, h)
			time.Sleep(phase)
			burst(t, h)
			if s := h.Stats(); s.Held < 24*mib {
				t.Fatalf("nothing was kept for reuse: %+v", s)
			}
			time.Sleep(2 * tickPeriod)
			synctest.Wait()
			if s := h.Stats(); s.Held != 0 || h.ticking.Load() {
				t.Fatalf("%+v, and a tick is scheduled: %t", s, h.ticking.Load())
			}
		}
	})
}

func TestEveryWayToFreePagesSchedulesATick(t *testing.T) {
	for _, size := range tierSizes {
		synctest.Test(t, func(t *testing.T) {
			h := open(t, 0)
			b := alloc(t, h, size+size/2)
			b, err := h.Realloc(b, size, 0)
			testkit.Check(t, err)
			time.Sleep(3 * tickPeriod)
			shrunk := h.Metrics()
			h.Free(b)
			time.Sleep(3 * tickPeriod)
			if s := h.Stats(); shrunk.Idle != 0 || s.Held != 0 {
				t.Errorf("size %d: %+v after shrinking, %+v after Free", size, shrunk, s)
			}
		})
	}
}

func TestABusyHeapKeepsWhatItUsesAndNeverStopsTheWorld(t *testing.T) {
	onOneP(t)
	synctest.Test(t, func(t *testing.T) {
		h := open(t, 0)
		burst(t, h)
		for second := range 60 {
			freeAll(h, allocMany(t, h, 100, 1000))
			h.Free(alloc(t, h, mib))
			if time.Sleep(time.Second); second < 25 {
				continue
			}
			synctest.Wait()
			if s, m := h.Stats(), h.Metrics(); s.Held > 8*mib || m.Idle < mib || h.dropped.Load() != 0 {
				t.Fatalf("second %d: %+v, %+v, %d caches dropped", second, s, m, h.dropped.Load())
			}
		}
	})
}

func TestOneStopOfTheWorldServesAllHeaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period, heaps = tickPeriod / 20, 60
		var all []*Heap
		first := pin.Now()
		for range heaps {
			h := withCaches(open(t, 0))
			h.Free(alloc(t, h, 16))
			all = append(all, h)
			time.Sleep(period)
		}
		time.Sleep(2 * tickPeriod)
		for _, h := range all {
			if h.Stats().Held != 0 {
				t.Fatalf("a heap still has %+v", h.Stats())
			}
		}
		if stops := pin.Now() - first; stops > 5 {
			t.Errorf("%d stops in 50 seconds", stops)
		}
	})
}

func TestATickIsSafeBesideClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i := range 20 {
			h := withCaches(open(t, 0))
			freeAll(h, allocMany(t, h, 100, 1000))
			time.Sleep(time.Duration(1+i%2) * tickPeriod) // ends just as a tick starts
			testkit.Check(t, h.Close())
		}
	})
}

func TestAHeapOutlivesTheBubbleThatItWasUsedIn(t *testing.T) {
	h := open(t, 0)
	synctest.Test(t, func(t *testing.T) { burst(t, h) })
	burst(t, h)
	if h.Trim(); h.Stats().Held != 0 {
		t.Errorf("after Trim: %+v", h.Stats())
	}
}

// collectUntil runs the garbage collector, and so cleanups, until done is true.
func collectUntil(t *testing.T, done func() bool) {
	t.Helper()
	for i := 0; !done(); i++ {
		if i == 1000 {
			t.Fatal("the heap's cleanup never did its work")
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

func TestADroppedHeapIsReleasedExceptForItsLiveBlocks(t *testing.T) {
	for _, sizes := range [][]int{nil, tierSizes} {
		credit := creditClaimed.Load()
		h, err := New(Options{})
		testkit.Check(t, err)
		var blocks [][]byte
		for _, size := range sizes {
			blocks = append(blocks, alloc(t, h, size))
			fill(blocks[len(blocks)-1], 7)
		}
		burst(t, h)
		c := h.core
		collectUntil(t, func() bool {
			s := c.pages.Stats()
			return s.Idle == 0 && s.Held < maxLarge+mib && creditClaimed.Load() <= credit
		})
		if held := c.pages.Stats().Held; c.closed.Load() != (sizes == nil) || sizes == nil && held != 0 {
			t.Errorf("with %d live blocks: closed %t, %d bytes held", len(sizes), c.closed.Load(), held)
		}
		for _, b := range blocks {
			if !all(b, 7) {
				t.Errorf("a block of %d bytes changed", len(b))
			}
		}
	}
}

// A hookedSystem runs a function in the middle of a heap's call.
type hookedSystem struct {
	mem.OS
	onCommit func()
}

func (s hookedSystem) Commit(b []byte) error {
	s.onCommit()
	return s.OS.Commit(b)
}

func TestAHeapStaysAliveUntilItsLastCallReturns(t *testing.T) {
	for _, size := range []int{16, 100 * kib} {
		var self weak.Pointer[Heap]
		h, err := newHeap(Options{}, hookedSystem{onCommit: func() {
			if runtime.GC(); self.Value() == nil {
				t.Errorf("the heap was collected while it allocated %d bytes", size)
			}
		}})
		testkit.Check(t, err)
		self = h.self
		fill(alloc(t, h, size), 7)
	}
}

func TestTheCachesOfAllHeapsShareOneBound(t *testing.T) {
	heaps, procs, pairs := 200, 64, 100_000
	if os.Getenv("CI") != "true" || testing.Short() || pageheap.SegmentSize < 32*mib {
		heaps, procs, pairs = 50, 16, 10_000
	}
	if osmem.OnGoHeap { // where every segment is cleared whole, and slowly
		heaps, pairs = 25, 2000
	}
	setProcs(t, procs)
	credit := creditClaimed.Load()
	all := make([]*Heap, heaps)
	for i := range all {
		all[i] = open(t, 0)
	}
	var wg sync.WaitGroup
	for g := range procs {
		wg.Go(func() {
			rng := seeded(g)
			for range pairs {
				h := all[rng.IntN(heaps)]
				b, err := h.AllocUninit(1+rng.IntN(4*kib), 0)
				if err != nil {
					t.Error(err)
				}
				h.Free(b)
			}
		})
	}
	wg.Wait()
	var cached, peak int64
	for _, h := range all {
		cached += h.Metrics().Cached
		peak += h.Stats().PeakHeld
	}
	bound := int64(baseCredit + creditPerP*procs)
	t.Logf("%d MiB held at the peak, %d cached, bound %d", peak/mib, cached/mib, bound/mib)
	if cached > bound || creditClaimed.Load() > max(bound, credit) || peak > bound*3/2 {
		t.Error("that is too much")
	}
	for _, h := range all {
		testkit.Check(t, errors.Join(h.Verify(), h.Close()))
	}
	if left := creditClaimed.Load() - credit; left > 0 {
		t.Errorf("%d bytes of the bound were never given back", left)
	}
}
