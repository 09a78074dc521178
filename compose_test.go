package quarry_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sharedHeap(t *testing.T, limit int64) *offheap.Heap {
	heap := must(offheap.New(offheap.Options{Limit: limit}))
	t.Cleanup(func() {
		if err := heap.Verify(); err != nil {
			t.Error(err)
		}
		_ = heap.Close() // it counts a wrapper's quarantine as live
	})
	return heap
}

// wrappers are the ways of stacking allocators on a heap, with a limit where
// they have one.
var wrappers = map[string]func(a quarry.Allocator, limit int64) quarry.Allocator{
	"budget": quarry.Budget,
	"nested budgets": func(a quarry.Allocator, limit int64) quarry.Allocator {
		return quarry.Budget(quarry.Budget(a, limit), 2*limit)
	},
	"budget over checked": func(a quarry.Allocator, limit int64) quarry.Allocator {
		return quarry.Budget(checked.Wrap(a, checked.Options{}), limit)
	},
	"checked over budget": func(a quarry.Allocator, limit int64) quarry.Allocator {
		return checked.Wrap(quarry.Budget(a, limit), checked.Options{})
	},
	"sampling between budgets": func(a quarry.Allocator, limit int64) quarry.Allocator {
		return quarry.Budget(checked.Wrap(quarry.Budget(a, limit), checked.Options{SampleOneIn: 2}), limit)
	},
}

func TestStackedAllocatorsKeepTheContract(t *testing.T) {
	for name, wrap := range wrappers {
		t.Run(name, func(t *testing.T) {
			region := arena.MakeSlice[byte](arena.NewArena(), 48<<10, 48<<10)
			shared := sharedHeap(t, 1<<20)
			for _, heap := range []quarry.Allocator{must(tlsf.Over(region)), shared} {
				if err := model.Run(wrap(heap, 64<<10), model.Script(2, 2000)); err != nil {
					t.Errorf("over %T: %v", heap, err)
				}
			}
		})
	}
}

func TestShrinkingSucceedsWhenMemoryIsFull(t *testing.T) {
	for name, wrap := range wrappers {
		for _, limit := range []int64{4096, 1 << 20} { // the budget runs out, or the heap
			t.Run(fmt.Sprint(name, "/", limit), func(t *testing.T) {
				a := wrap(must(tlsf.Over(make([]byte, 8192))), limit)
				b := must(a.Alloc(3000, 0))
				copy(b, bytes.Repeat([]byte{7}, len(b)))
				for err := error(nil); err == nil; {
					_, err = a.Alloc(1, 0)
				}
				b, err := a.Realloc(b[:10], 2000, 0)
				if err != nil {
					t.Fatal(err)
				}
				if want := append(bytes.Repeat([]byte{7}, 10), make([]byte, 1990)...); !bytes.Equal(b, want) || cap(b) != len(b) {
					t.Errorf("got len %d and cap %d, starting %v; want 10 bytes kept of 2000", len(b), cap(b), b[:12])
				}
				a.Free(b)
			})
		}
	}
}

func TestNestedBudgetsAreChargedOnlyTheDifferenceOfARealloc(t *testing.T) {
	outer := quarry.Budget(must(tlsf.Over(make([]byte, 8192))), 1000)
	inner := quarry.Budget(outer, 1000)
	b, err := inner.Realloc(must(inner.Alloc(600, 0)), 900, 0)
	if err != nil {
		t.Fatal(err)
	}
	size := int64(inner.UsableSize(b))
	if want := (quarry.Stats{Blocks: 1, InUse: size, Held: size, PeakHeld: size}); outer.Stats() != want || inner.Stats() != want {
		t.Errorf("outer has %+v and inner %+v, want %+v", outer.Stats(), inner.Stats(), want)
	}
}

func TestRequestAboveAnOuterBudgetIsErrSizeAtOnce(t *testing.T) {
	inner := quarry.Budget(quarry.Budget(must(tlsf.Over(make([]byte, 8192))), 1000), 2000)
	must(inner.Alloc(800, 0))
	if _, err := inner.Alloc(1500, 0); !errors.Is(err, quarry.ErrSize) {
		t.Errorf("got %v, want ErrSize", err)
	}
}

func TestRacingBudgetsLeaveTheOuterOneWhole(t *testing.T) {
	const limit = 4096
	heap := sharedHeap(t, 0)
	outer := quarry.Budget(heap, limit)
	inner := []quarry.Allocator{quarry.Budget(outer, limit), quarry.Budget(outer, limit)}
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			a := inner[g%2]
			var b []byte
			for i := range 2000 {
				if resized, err := a.Realloc(b, (g+i)*331%3000, 0); err == nil {
					b = resized
				}
			}
			a.Free(b)
		})
	}
	wg.Wait()
	if s := outer.Stats(); s.Blocks != 0 || s.InUse != 0 || s.PeakHeld > limit {
		t.Errorf("outer has %+v, want it empty and never above %d", s, limit)
	}
	for _, a := range inner {
		a.Free(must(a.Alloc(limit, 0)))
	}
}

// heaps are the allocators that wrappers stand on.
var heaps = map[string]func(size int64) closer{
	"tlsf":    func(size int64) closer { return must(tlsf.New(tlsf.Options{Size: size})) },
	"offheap": func(size int64) closer { return must(offheap.New(offheap.Options{Limit: size})) },
}

type closer interface {
	quarry.Allocator
	io.Closer
}

func onEachStack(t *testing.T, f func(t *testing.T, heap closer, a quarry.Allocator)) {
	for heapName, open := range heaps {
		for name, wrap := range wrappers {
			t.Run(heapName+"/"+name, func(t *testing.T) {
				heap := open(4 << 20)
				t.Cleanup(func() { _ = heap.Close() })
				f(t, heap, wrap(heap, 1<<20))
			})
		}
	}
}

func TestAClosedHeapGivesErrClosedThroughEveryWrapper(t *testing.T) {
	onEachStack(t, func(t *testing.T, heap closer, a quarry.Allocator) {
		b := must(a.Alloc(100, 0))
		a.Free(must(a.Alloc(600<<10, 0))) // in quarantine, it spends a budget beneath
		_ = heap.Close()
		if _, err := a.Alloc(600<<10, 0); !errors.Is(err, quarry.ErrClosed) {
			t.Errorf("Alloc: %v", err)
		}
		if _, err := a.Realloc(b, 200, 0); !errors.Is(err, quarry.ErrClosed) {
			t.Errorf("Realloc: %v", err)
		}
	})
}

func TestADoubleFreeIsNamedThroughEveryWrapper(t *testing.T) {
	onEachStack(t, func(t *testing.T, _ closer, a quarry.Allocator) {
		must(a.Alloc(100, 0))
		b := must(a.Alloc(100, 0))
		a.Free(b)
		defer func() {
			if got := fmt.Sprint(recover()); !strings.Contains(got, "double free") {
				t.Errorf("got %q", got)
			}
		}()
		a.Free(b) //quarryvet:ignore the bug to be named
	})
}

func TestCheckingKeepsTheErrorOfAReallocThatCanNeverFit(t *testing.T) {
	a := checked.Wrap(sharedHeap(t, 1<<20), checked.Options{})
	// The new size fits the limit only in a mapping of its own, so the block must move.
	if _, err := a.Realloc(must(a.Alloc(600<<10, 0)), 1016<<10, 0); !errors.Is(err, quarry.ErrSize) {
		t.Errorf("got %v, want ErrSize", err)
	}
}

// roundsUp is an allocator that charges more for later blocks than for its first.
type roundsUp struct {
	quarry.Allocator
	first []byte
}

func (r *roundsUp) UsableSize(b []byte) int {
	if r.first == nil {
		r.first = b
	}
	if &b[0] == &r.first[0] {
		return 1000
	}
	return 2000
}

func TestShrinkingSucceedsWhenTheCopyWouldRoundPastTheBudget(t *testing.T) {
	a := quarry.Budget(&roundsUp{Allocator: must(tlsf.Over(make([]byte, 8192)))}, 1000)
	b := must(a.Alloc(1000, 0))
	if got, err := a.Realloc(b, 999, 0); err != nil || &got[0] != &b[0] {
		t.Errorf("it moved, or failed: %v", err)
	}
}
