package quarry_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/quarrytest"
)

func TestBudgetConforms(t *testing.T) {
	for _, limit := range []int64{40, 10_000, 500_000, math.MaxInt64} {
		g := quarry.Budget(quarry.Budget(newHeap(t, 1<<20), 600_000), limit)
		if err := quarrytest.TestAllocator(g); err != nil {
			t.Errorf("limit %d: %v", limit, err)
		}
	}
}

func FuzzBudget(f *testing.F) {
	f.Add(uint16(3000), model.Script(1, 50))
	f.Add(uint16(60_000), model.Script(2, 2000))
	f.Fuzz(func(t *testing.T, limit uint16, ops []byte) {
		g := quarry.Budget(newHeap(t, 50_000), int64(limit))
		testkit.Check(t, model.Run(g, ops))
		if peak := g.Stats().PeakHeld; peak > int64(limit) {
			t.Errorf("reached %d under a limit of %d", peak, limit)
		}
	})
}

// The parent rounds 25 to 40 bytes up to 40, and 41 to 56 up to 56.
func TestBudgetCountsRoundingAndTellsLimitFromSize(t *testing.T) {
	h := newHeap(t, 4096)
	g := quarry.Budget(h, 90)
	refuses := func(size, align int, want error) {
		t.Helper()
		own, parent := g.Stats(), h.Stats()
		if _, err := g.Alloc(size, align); !errors.Is(err, want) || g.Stats() != own || h.Stats() != parent {
			t.Errorf("Alloc(%d, %d): %v, want %v and no change", size, align, err, want)
		}
	}
	refuses(91, 0, quarry.ErrSize)
	refuses(89, 0, quarry.ErrSize) // only once rounded
	a, err := g.Alloc(25, 0)
	testkit.Check(t, err)
	refuses(51, 0, quarry.ErrLimit)
	refuses(41, 0, quarry.ErrLimit) // only once rounded
	refuses(51, 3, quarry.ErrSize)
	b, err := g.Alloc(40, 0)
	testkit.Check(t, err)
	g.Free(a)
	g.Free(b)
	if got := g.Stats(); got != (quarry.Stats{PeakHeld: 80}) {
		t.Errorf("got %+v", got)
	}
}

func TestBudgetChargesReallocOnlyTheDifference(t *testing.T) {
	g := quarry.Budget(newHeap(t, 4096), 1010)
	b, err := g.Alloc(900, 0)
	testkit.Check(t, err)
	copy(b, "kept")
	b, err = g.Realloc(b, 1000, 0)
	testkit.Check(t, err)
	if _, err := g.Realloc(b, 1001, 0); err == nil || g.Stats().InUse != 1000 {
		t.Errorf("Realloc that rounds past the limit: %v, and %+v", err, g.Stats())
	}
	b, err = g.Realloc(b, 4, 0)
	testkit.Check(t, err)
	if string(b) != "kept" || g.Stats().InUse != 24 {
		t.Errorf("got %q and %+v", b, g.Stats())
	}
	g.Free(b)
}

func TestBudgetRefusesABlockThatItCannotOwn(t *testing.T) {
	h := newHeap(t, 4096)
	g := quarry.Budget(h, 1000)
	b, err := h.Alloc(100, 0)
	testkit.Check(t, err)
	if got := testkit.PanicOf(func() { g.Free(b) }); !strings.Contains(got, "foreign") || g.Stats() != (quarry.Stats{}) {
		t.Errorf("panic %q, and %+v", got, g.Stats())
	}
	h.Free(b)
}

func TestABadBudgetPanics(t *testing.T) {
	if got := testkit.PanicOf(func() { quarry.Budget(nil, 1) }); !strings.Contains(got, "nil Allocator") {
		t.Errorf("panic %q", got)
	}
	if got := testkit.PanicOf(func() { quarry.Budget(new(shared), -1) }); !strings.Contains(got, "negative limit") {
		t.Errorf("panic %q", got)
	}
}

// shared makes an allocator safe for concurrent use, and yields before each call
// so that callers interleave inside the budget even on one processor.
type shared struct {
	quarry.Allocator
	mu sync.Mutex
}

func (s *shared) lock() func() {
	runtime.Gosched()
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *shared) Alloc(size, align int) ([]byte, error) {
	defer s.lock()()
	return s.Allocator.Alloc(size, align)
}

func (s *shared) Free(b []byte) {
	defer s.lock()()
	s.Allocator.Free(b)
}

func (s *shared) UsableSize(b []byte) int {
	defer s.lock()()
	return s.Allocator.UsableSize(b)
}

func TestBudgetHoldsItsLimitAmongManyGoroutines(t *testing.T) {
	const limit = 1000
	g := quarry.Budget(&shared{Allocator: newHeap(t, 1<<20)}, limit)
	var wg sync.WaitGroup
	for seed := range uint64(64) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			var b []byte
			for range 200 {
				resized, err := g.Realloc(b, rng.IntN(4)*rng.IntN(40), 0)
				if err == nil {
					b = resized
				} else if !errors.Is(err, quarry.ErrLimit) {
					t.Error(err)
				}
			}
			g.Free(b)
		})
	}
	wg.Wait()
	if s := g.Stats(); s.Blocks != 0 || s.InUse != 0 || s.PeakHeld > limit || s.PeakHeld < limit/2 {
		t.Errorf("got %+v", s)
	}
	all, err := g.Alloc(limit, 0) // fails if any claim was left behind
	testkit.Check(t, err)
	g.Free(all)
}
