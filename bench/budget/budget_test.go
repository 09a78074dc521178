package budget

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/bench/internal/replay"
	"github.com/quarry/quarry/bench/internal/trace"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

// open builds the stack of allocators that impl names.
func open(tb testing.TB, impl string) (a quarry.Allocator) {
	for _, layer := range slices.Backward(strings.Split(impl, "-")) {
		var err error
		switch layer {
		case "tlsf":
			a, err = tlsf.New(tlsf.Options{Size: 32 << 20, MaxSize: 256 << 20})
		case "offheap":
			a, err = offheap.New(offheap.Options{})
		case "budget":
			a = quarry.Budget(a, 1<<30)
		case "checked":
			c := checked.Wrap(a, checked.Options{})
			tb.Cleanup(func() { testkit.Check(tb, c.Flush()) })
			a = c
		}
		testkit.Check(tb, err)
		if heap, ok := a.(io.Closer); ok {
			tb.Cleanup(func() { testkit.Check(tb, heap.Close()) }) // it reports blocks that are still live
		}
	}
	return a
}

// play performs ops as package replay does, with uninitialised blocks.
func play(a quarry.Allocator, ops []trace.Op, slots [][]byte) error {
	for i := range ops {
		op := &ops[i]
		slot := &slots[op.Slot]
		var b []byte
		var err error
		switch op.Kind {
		case trace.Free:
			a.Free(*slot)
			continue
		case trace.Realloc:
			b, err = a.Realloc(*slot, int(op.Size), 0)
		default:
			b, err = a.AllocUninit(int(op.Size), op.Align())
		}
		if err != nil {
			return err
		}
		if *slot = b; len(b) != 0 {
			b[0], b[len(b)-1] = 1, 1
		}
	}
	return nil
}

var loaded = map[string]*trace.Trace{}

func load(tb testing.TB, name string) *trace.Trace {
	if testing.Short() && name != "git" {
		tb.Skip("only the shortest trace is used under -short")
	}
	if loaded[name] == nil {
		t, err := replay.Load(data.Path(tb, "traces", name+".trace.gz"))
		testkit.Check(tb, err)
		loaded[name] = t
	}
	return loaded[name]
}

// timeReplays has each of n goroutines replay a whole trace on a, and reports the
// time that passes over the operations of all.
func timeReplays(b *testing.B, a quarry.Allocator, t *trace.Trace, n int) {
	slots, errs := make([][][]byte, n), make([]error, n)
	for i := range slots {
		slots[i] = make([][]byte, t.Slots)
	}
	pass := func() {
		var wg sync.WaitGroup
		for i := range n {
			wg.Go(func() { errs[i] = play(a, t.Ops, slots[i]) })
		}
		wg.Wait()
		testkit.Check(b, errors.Join(errs...))
	}
	runtime.GC()
	pass() // untimed, to fault memory in
	for b.Loop() {
		pass()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(n*len(t.Ops)), "ns/op")
}

// BenchmarkBudgetTrace replays a real program on one goroutine. The cases are git,
// surfaceflinger and systemui. The impls are tlsf, budget-tlsf, offheap and
// budget-offheap. ns/op is one operation.
func BenchmarkBudgetTrace(b *testing.B) {
	for _, name := range []string{"git", "surfaceflinger", "systemui"} {
		for _, impl := range []string{"tlsf", "budget-tlsf", "offheap", "budget-offheap"} {
			b.Run("case="+name+"/impl="+impl, func(b *testing.B) { timeReplays(b, open(b, impl), load(b, name), 1) })
		}
	}
}

// BenchmarkBudgetParallel has 1, 2 and 8 goroutines share one allocator, each
// replaying the git trace. The impls are offheap and budget-offheap. ns/op is the
// time that passes, over the operations of all goroutines.
func BenchmarkBudgetParallel(b *testing.B) {
	for _, n := range []int{1, 2, 8} {
		for _, impl := range []string{"offheap", "budget-offheap"} {
			b.Run(fmt.Sprintf("case=git/goroutines=%d/impl=%s", n, impl), func(b *testing.B) {
				timeReplays(b, open(b, impl), load(b, "git"), n)
			})
		}
	}
}

// BenchmarkBudgetFull allocates and frees small blocks in a budget on offheap that
// holds 95% of 16 MiB. With impl=full that is its limit, and it was refused once.
// With impl=roomy it has a limit of 1 GiB. ns/op is one Alloc and one Free.
func BenchmarkBudgetFull(b *testing.B) {
	const total, size = 16 << 20, 1 << 10
	for _, n := range []int{1, 8} {
		for _, c := range []struct {
			impl  string
			limit int64
		}{{"roomy", 1 << 30}, {"full", total}} {
			b.Run(fmt.Sprintf("case=small/goroutines=%d/impl=%s", n, c.impl), func(b *testing.B) {
				a := quarry.Budget(open(b, "offheap"), c.limit)
				var live [][]byte
				for len(live) <= total/size {
					block, err := a.AllocUninit(size, 0)
					if errors.Is(err, quarry.ErrLimit) {
						break
					}
					testkit.Check(b, err)
					live = append(live, block)
				}
				for i, block := range live {
					if i%20 == 0 {
						a.Free(block)
					} else {
						defer a.Free(block)
					}
				}
				b.ResetTimer()
				churn(b, a, n)
				b.StopTimer()
			})
		}
	}
}

// churn has n goroutines share b.N replacements of a small block.
func churn(b *testing.B, a quarry.Allocator, n int) {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for g := range n {
		wg.Go(func() {
			var blocks [64][]byte
			var err error
			for i := g; i < b.N && err == nil; i += n {
				slot := &blocks[i/n%len(blocks)]
				a.Free(*slot)
				*slot, err = a.AllocUninit(16+i%241, 0)
			}
			for _, block := range blocks {
				a.Free(block)
			}
			errs[g] = err
		})
	}
	wg.Wait()
	testkit.Check(b, errors.Join(errs...))
}

// BenchmarkBudgetGrow grows one block with Realloc, 4 KiB at a time, to 8 MiB (512
// KiB under -short). The impls are tlsf and offheap, each also under budget and
// under budget-checked. ns/op is the whole growth, and moves/op how many of its
// steps moved the block.
func BenchmarkBudgetGrow(b *testing.B) {
	const step = 4 << 10
	final := 8 << 20
	if testing.Short() {
		final = 512 << 10
	}
	for _, impl := range []string{"tlsf", "budget-tlsf", "budget-checked-tlsf", "offheap", "budget-offheap", "budget-checked-offheap"} {
		b.Run("case=8MiB/impl="+impl, func(b *testing.B) {
			a, moves := open(b, impl), 0
			for b.Loop() {
				block, err := a.Alloc(step, 0)
				testkit.Check(b, err)
				for len(block) < final {
					was := &block[0]
					block, err = a.Realloc(block, len(block)+step, 0)
					if testkit.Check(b, err); &block[0] != was {
						moves++
					}
				}
				a.Free(block)
			}
			b.ReportMetric(float64(moves)/float64(b.N), "moves/op")
		})
	}
}

func TestABudgetCountsATraceAsItsHeapDoes(t *testing.T) {
	tr := load(t, "git")
	for _, impl := range []string{"tlsf", "offheap"} {
		heap := open(t, impl)
		budget, slots := quarry.Budget(heap, 1<<30), make([][]byte, tr.Slots)
		for ops := range slices.Chunk(tr.Ops, 10_000) {
			testkit.Check(t, play(budget, ops, slots))
			if got, want := budget.Stats(), heap.Stats(); got.Blocks != want.Blocks || got.InUse != want.InUse {
				t.Fatalf("%s: the budget has %+v, and the heap %+v", impl, got, want)
			}
		}
		if peak := budget.Stats().PeakHeld; peak < tr.PeakLive {
			t.Errorf("%s: a peak of %d, for %d live bytes", impl, peak, tr.PeakLive)
		}
	}
}
