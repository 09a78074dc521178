package offheap

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

func TestANegativeLimitIsRefused(t *testing.T) {
	_, err := New(Options{Limit: -1})
	wantErr(t, err, quarry.ErrSize)
}

// Otherwise a loop of "evict and retry" would not end.
func TestATinyHeapGrantsEverySizeBelowOneThatItGrants(t *testing.T) {
	for _, limit := range []int64{24 * kib, 40 * kib, 64 * kib} {
		h, refused := openOn(t, limit, newFakeSystem(t, 4*kib)), 0
		for size := 1; size < 64*kib; size += 100 {
			b, err := h.Alloc(size, 0)
			switch h.Free(b); {
			case err != nil:
				wantErr(t, err, quarry.ErrSize)
				refused = size
			case refused != 0:
				t.Fatalf("limit %d: %d bytes were refused, and %d granted", limit, refused, size)
			}
		}
	}
}

func TestAnEmptyHeapGrantsAllThatFitsAndNeverSaysErrLimit(t *testing.T) {
	for _, pageSize := range []int{4 * kib, 64 * kib} {
		for _, limit := range []int{1, 20 * kib, 300 * kib, mib + 5, maxLarge + 16*kib, maxLarge + 100*kib} {
			h := openOn(t, int64(limit), newFakeSystem(t, pageSize))
			for below := 256 * kib; below > -8*kib; below -= 8*kib - 1 {
				for _, size := range []int{1, max(limit-below, 1)} {
					b, err := h.AllocUninit(size, 0)
					if fits := mem.RoundUp(size, pageSize) <= limit; fits && err != nil || !fits && !errors.Is(err, quarry.ErrSize) {
						t.Fatalf("page %d, limit %d, size %d: %v", pageSize, limit, size, err)
					}
					h.Free(b)
				}
			}
		}
	}
}

func TestNoClassStarves(t *testing.T) {
	const limit = 4 * mib
	h := openOn(t, limit, newFakeSystem(t, pageSize))
	for _, size := range []int{64, 200 * kib, 1024, 32 * kib, 256, 5120} {
		blocks := fillUp(t, h, size)
		if got := len(blocks) * size; got < limit*9/10 {
			t.Errorf("blocks of %d bytes fill only %d", size, got)
		}
		freeAll(h, blocks)
	}
}

func TestAFreedSizeIsGrantedAgainInAFullHeap(t *testing.T) {
	for _, pageSize := range []int{4 * kib, 16 * kib} {
		for _, size := range []int{1, 777, 9001, 40_001, 600_001, maxLarge + 1} {
			h := openOn(t, int64(size)+2*mib, newFakeSystem(t, pageSize))
			alloc(t, h, 100)
			b := alloc(t, h, size)
			for _, filler := range []int{50 * kib, 8 * kib, 256} {
				fillUp(t, h, filler)
			}
			h.Free(b)
			alloc(t, h, size)
		}
	}
}

func TestScatteredFreePagesServeALargerBlock(t *testing.T) {
	h := open(t, 4*mib)
	blocks := fillUp(t, h, 64*kib)
	for i := 0; i < len(blocks); i += 2 {
		h.Free(blocks[i])
	}
	if got := len(fillUp(t, h, 256*kib)); got < 7 {
		t.Errorf("2 MiB of holes gave %d blocks of 256 KiB", got)
	}
}

func TestEveryCacheIsDrainedBeforeErrLimit(t *testing.T) {
	const limit = 16 * mib
	setProcs(t, 4)
	h := open(t, limit)
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			for size := 16; size <= 32*kib; size += size / 8 {
				b, err := h.AllocUninit(size, 0)
				if err != nil {
					t.Error(err)
				}
				h.Free(b)
			}
		})
	}
	wg.Wait()
	setProcs(t, 1) // some caches now have no P
	h.Free(alloc(t, h, limit))
}

func TestAFullHeapRefusesCheaply(t *testing.T) {
	sys := newFakeSystem(t, pageSize)
	h := openOn(t, 4*mib, sys)
	blocks := fillUp(t, h, 1000)
	stats, made, calls := h.Stats(), h.made.Load(), fmt.Sprint(sys.Calls)
	allocs := testing.AllocsPerRun(2000, func() {
		h.Free(blocks[0])
		blocks[0] = alloc(t, h, 1000)
		_, err := h.Alloc(1000, 0)
		_, moveErr := h.Realloc(blocks[0], 100*kib, 0)
		if bare := quarry.ErrLimit; !slices.Equal([]error{err, moveErr}, []error{bare, bare}) {
			t.Fatalf("got %v and %v, want the bare ErrLimit", err, moveErr)
		}
	})
	if pinsToP && allocs != 0 || h.Stats() != stats || fmt.Sprint(sys.Calls) != calls {
		t.Errorf("refusals made %v allocations, changed Stats to %+v or system calls to %v", allocs, h.Stats(), sys.Calls)
	}
	if m := h.Metrics(); h.made.Load() != made || m.Cached != 0 || m.Refusals != 1+2*2001 {
		t.Errorf("the heap made %d caches while it was refusing, and has %+v", h.made.Load()-made, m)
	}
}

func TestANearlyFullHeapServesFromItsCache(t *testing.T) {
	onOneP(t)
	for _, scattered := range []bool{false, true} {
		h := open(t, 8*mib)
		blocks := fillUp(t, h, 128)
		for i, b := range blocks {
			if scattered && i%20 == 0 || !scattered && i < len(blocks)/20 {
				h.Free(b)
			}
		}
		churn := func() {
			var held [16][]byte
			for i := range 2000 {
				h.Free(held[i%len(held)])
				held[i%len(held)] = alloc(t, h, 128)
			}
			freeAll(h, held[:])
		}
		churn()
		unlock := h.lockShards() // so a call that needs one hangs
		churn()
		unlock()
		if got := len(fillUp(t, h, 128)); got < len(blocks)/20 || h.Stats().PeakHeld > 8*mib {
			t.Errorf("%d of %d blocks were free at the refusal: %+v", got, len(blocks), h.Stats())
		}
	}
}

func TestAHeapThatKeepsFillingUpSeldomStopsTheWorld(t *testing.T) {
	onOneP(t)
	h := open(t, 2*mib)
	blocks := fillUp(t, h, 128)
	for range 200 {
		freeAll(h, blocks[len(blocks)-500:])
		blocks = append(blocks[:len(blocks)-500], fillUp(t, h, 128)...)
	}
	if stops := h.dropped.Load(); stops > 4 {
		t.Errorf("%d stops", stops)
	}
}

// In a full heap, a goroutine that frees a block must be able to get one.
func TestAFreeBlockIsFoundInWhicheverShardHasIt(t *testing.T) {
	setProcs(t, 4)
	h := open(t, 0)
	testkit.Check(t, h.SetLimit(mib))
	blocks := fillUp(t, h, 1000)
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			for b, i := blocks[g], 0; i < 5000; i++ {
				h.Free(b)
				var err error
				if b, err = h.AllocUninit(1000, 0); err != nil {
					t.Error(err)
					return
				}
				_, _ = h.Alloc(mib/2, 0) // its refusal keeps the Ps from caching
			}
		})
	}
	wg.Wait()
}

func TestALimitBelowWhatIsLiveReleasesTheRestAndRefusesGrowth(t *testing.T) {
	h := withCaches(openOn(t, 0, newFakeSystem(t, pageSize)))
	var live [][]byte
	for _, size := range tierSizes {
		live = append(live, alloc(t, h, size))
		fill(live[len(live)-1], 7)
		freeAll(h, allocMany(t, h, 2, size))
	}
	live = append(live, allocMany(t, h, 20, 64*kib)...)
	before := h.Stats().Held
	testkit.Check(t, h.SetLimit(mib))
	if s, m := h.Stats(), h.Metrics(); m != (Metrics{Limit: mib, Released: before - s.Held}) || s.Held > s.InUse+200*kib {
		t.Errorf("got %+v and %+v", s, m)
	}
	for i, b := range slices.Backward(live) {
		if held := h.Stats().Held; held > mib {
			_, err := h.Alloc(40*kib, 0)
			wantErr(t, err, quarry.ErrLimit)
			if m := h.Metrics(); m.Idle != 0 || h.Stats().Held > held {
				t.Fatalf("over its limit, the heap grew or has %+v", m)
			}
		}
		if i < len(tierSizes) && !all(b, 7) {
			t.Errorf("a live block of %d bytes changed", len(b))
		}
		h.Free(b)
	}
	alloc(t, h, 40*kib)
	_, err := h.Alloc(2*mib, 0)
	wantErr(t, err, quarry.ErrSize)

	wantErr(t, h.SetLimit(-1), quarry.ErrSize)
	testkit.Check(t, h.SetLimit(0))
	if alloc(t, h, 2*mib); h.Metrics().Limit != 0 {
		t.Errorf("with no limit: %+v", h.Metrics())
	}
}

func TestMetricsSayWhereFreeMemoryIs(t *testing.T) {
	onOneP(t)
	h := withCaches(openOn(t, 64*mib, newFakeSystem(t, pageSize)))
	freeAll(h, [][]byte{alloc(t, h, 32*kib), alloc(t, h, 100*kib), alloc(t, h, mib), alloc(t, h, 9*mib)})
	if got, want := h.Metrics(), (Metrics{Limit: 64 * mib, Idle: 100*kib + 10*mib, Cached: 32 * kib}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	held := h.Stats().Held
	h.Trim()
	if got, want := h.Metrics(), (Metrics{Limit: 64 * mib, Released: held}); got != want {
		t.Errorf("after Trim: got %+v, want %+v", got, want)
	}
}

func TestShrinkingSucceedsInAFullHeap(t *testing.T) {
	h := open(t, mib)
	b := alloc(t, h, 5000)
	fill(b, 7)
	fillUp(t, h, 8*kib)
	b, err := h.Realloc(b[:10], 100, 0)
	testkit.Check(t, err)
	if !all(b[:10], 7) || !all(b[10:], 0) {
		t.Errorf("got %v", b)
	}
}

func TestACacheStaysFullWhenItsSizesShift(t *testing.T) {
	onOneP(t)              // the fill depends on which CPUs' caches the blocks come from
	const limit = 32 * mib // where pages are large, they take too much of a smaller one
	h, rng := openOn(t, limit, smallPages{}), seeded(1)
	var queue [][]byte
	values := 0
	for _, mean := range []float64{1000, 30_000, 3000} {
		for written := 0; written < 2*limit; {
			b, err := h.AllocUninit(1+int(rng.ExpFloat64()*mean), 0)
			if err != nil {
				wantErr(t, err, quarry.ErrLimit)
				h.Free(queue[0])
				values, queue = values-len(queue[0]), queue[1:]
				continue
			}
			queue, values, written = append(queue, b), values+len(b), written+len(b)
		}
		if values < limit*8/10 {
			t.Errorf("mean size %v: values fill %d bytes of %d", mean, values, limit)
		}
	}
}
