package quarry_test

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/preempt"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/internal/rounding"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

// growInSteps grows a block to size bytes, 4 KiB at a time, and frees it. It
// returns how many bytes the block held at the steps where it moved.
func growInSteps(t *testing.T, a quarry.Allocator, size int) (moved int) {
	const step = 4 << 10
	var b []byte
	for len(b) < size {
		old := b
		b = must(a.Realloc(b, len(b)+step, 0))
		if len(old) != 0 && &old[0] != &b[0] {
			moved += len(old)
		}
		b[len(b)-1] = byte(len(b) / step)
	}
	for end := step; end <= size; end += step {
		if b[end-1] != byte(end/step) || b[end-2] != 0 {
			t.Fatalf("the bytes before offset %d are %v", end, b[end-2:end])
		}
	}
	a.Free(b)
	return moved
}

func TestABudgetResizesInPlaceWhereItsParentDoes(t *testing.T) {
	for name, wrap := range map[string]func(quarry.Allocator) quarry.Allocator{
		"directly":       func(a quarry.Allocator) quarry.Allocator { return a },
		"over a budget":  func(a quarry.Allocator) quarry.Allocator { return quarry.Budget(a, 2<<20) },
		"over FailAfter": func(a quarry.Allocator) quarry.Allocator { return quarrytest.FailAfter(a, 1000) },
		"over sampling": func(a quarry.Allocator) quarry.Allocator {
			return checked.Wrap(a, checked.Options{SampleOneIn: 1<<31 - 1})
		},
	} {
		if moved := growInSteps(t, quarry.Budget(wrap(newHeap(t, 3<<19)), 3<<19), 1<<20); moved != 0 {
			t.Errorf("%s: %d bytes were moved", name, moved)
		}
	}
}

// Moving the block at every step would move 256 times its final size.
func TestGrowthInSmallStepsIsLinearThroughEveryWrapper(t *testing.T) {
	const size = 2 << 20
	for heapName, open := range heaps {
		for name, wrap := range wrappers {
			heap := open(16 * size)
			if moved := growInSteps(t, wrap(heap, 16*size), size); moved > 20*size {
				t.Errorf("%s on %s: %d times the final size was moved", name, heapName, moved/size)
			}
			_ = heap.Close() // it counts a wrapper's quarantine as live
		}
	}
}

func TestABlockOfMostOfTheLimitGrowsThroughEveryWrapper(t *testing.T) {
	for name, wrap := range wrappers {
		a := wrap(must(tlsf.Over(make([]byte, 1000<<10))), 1000<<10)
		if _, err := a.Realloc(must(a.Alloc(600<<10, 0)), 610<<10, 0); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// foreign hides an allocator's type, so that a Budget knows nothing of its rounding.
type foreign struct{ quarry.Allocator }

func TestABudgetOverAForeignAllocatorKeepsTheContract(t *testing.T) {
	g := quarry.Budget(foreign{newHeap(t, 1<<20)}, 64<<10)
	testkit.Check(t, model.Run(g, model.Script(3, 2000)))
	if peak := g.Stats().PeakHeld; peak > 64<<10 {
		t.Errorf("the budget reached %d", peak)
	}
}

// A ruled allocator panics if a block's size breaks the rule that a Budget would
// rely on.
type ruled struct {
	quarry.Allocator
	rule rounding.Rule
}

func (r ruled) Alloc(size, align int) ([]byte, error) {
	b, err := r.Allocator.Alloc(size, align)
	if cap(b) != 0 {
		if least, most := r.rule.Alloc(size, align); r.UsableSize(b) < least || r.UsableSize(b) > most {
			panic(fmt.Sprintf("the block has %d bytes, and the rule says %d to %d", r.UsableSize(b), least, most))
		}
	}
	return b, err
}

func (r ruled) Realloc(b []byte, size, align int) ([]byte, error) {
	most := rounding.Unknown
	if cap(b) != 0 && size > 0 && align >= 0 && align&(align-1) == 0 {
		most = max(r.rule.Realloc(b, size, align), r.UsableSize(b))
	}
	b, err := r.Allocator.Realloc(b, size, align)
	if r.UsableSize(b) > most {
		panic(fmt.Sprintf("the block has %d bytes, and the rule says at most %d", r.UsableSize(b), most))
	}
	return b, err
}

func runRuled(t *testing.T, limit int64, ops []byte) {
	for heapName, open := range heaps {
		for name, wrap := range wrappers {
			heap := open(1 << 20)
			a := wrap(heap, limit)
			if err := model.Run(ruled{a, rounding.Of(a)}, ops); err != nil {
				t.Errorf("%s on %s: %v", name, heapName, err)
			}
			_ = heap.Close() // it counts a wrapper's quarantine as live
		}
	}
}

func FuzzRoundingRules(f *testing.F) {
	f.Add(uint16(20), model.Script(4, 500))
	f.Add(uint16(5000), model.Script(5, 500))
	f.Fuzz(func(t *testing.T, kib uint16, ops []byte) { runRuled(t, int64(kib)<<10, ops) })
}

func TestLongCopiesCanBePreempted(t *testing.T) {
	heap := newHeap(t, 3*preempt.Size)
	t.Run("NewString", func(t *testing.T) {
		text := make([]byte, preempt.Size)
		preempt.Check(t, "bulk.copyPiece", func() { quarry.FreeString(heap, must(quarry.NewString(heap, text))) })
	})
	t.Run("Budget", func(t *testing.T) {
		g := quarry.Budget(foreign{heap}, 2*preempt.Size)
		b := must(g.Alloc(preempt.Size, 0))
		defer func() { g.Free(b) }()
		preempt.Check(t, "bulk.copyPiece", func() { b = must(g.Realloc(b, len(b), 0)) })
	})
}
