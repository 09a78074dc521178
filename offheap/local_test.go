package offheap

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/rounding"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

func allocLocal(t testing.TB, l *Local, size int) []byte {
	b, err := l.Alloc(size, 0)
	testkit.Check(t, err)
	return b
}

func TestALocalHoldsAtMost256KiBWhichIsInUseUntilFlush(t *testing.T) {
	if got := sizeclass.Of(localSize, 0) + 1; got != localClasses {
		t.Fatalf("localClasses should be %d", got)
	}
	h := open(t, 0)
	l, sum := h.Local(), int64(0)
	for class := uint8(1); class < sizeclass.Count; class++ {
		var blocks [][]byte
		for range min(3*maxBin, 256*kib/sizeOf(class)) {
			b, err := h.AllocUninit(sizeOf(class), 8)
			testkit.Check(t, err)
			blocks = append(blocks, b)
		}
		// The most that this class ever adds is summed, as if all bins were full at once.
		before, most := h.Stats().InUse-l.Stats().InUse, int64(0)
		for _, b := range blocks {
			l.Free(b)
			most = max(most, h.Stats().InUse-l.Stats().InUse-before)
		}
		sum += most
	}
	if sum > 256*kib || sum < 128*kib || h.Stats().InUse == 0 || l.Stats().InUse != 0 {
		t.Errorf("it can hold %d bytes; the heap has %+v, and the Local %+v", sum, h.Stats(), l.Stats())
	}
	l.Flush()
	h.Trim()
	if s := h.Stats(); s.Blocks != 0 || s.Held != 0 {
		t.Errorf("after Flush and Trim: %+v", s)
	}
}

func TestALocalFlushesBeforeItRefuses(t *testing.T) {
	for name, request := range map[string]func(l *Local, b []byte) ([]byte, error){
		"small":   func(l *Local, _ []byte) ([]byte, error) { return l.Alloc(1000, 0) },
		"medium":  func(l *Local, _ []byte) ([]byte, error) { return l.AllocUninit(32*kib, 0) },
		"large":   func(l *Local, _ []byte) ([]byte, error) { return l.Alloc(48*kib, 0) },
		"Realloc": func(l *Local, b []byte) ([]byte, error) { return l.Realloc(b, 48*kib, 0) },
	} {
		h := openOn(t, 0, newFakeSystem(t, pageSize))
		l := h.Local()
		b := allocLocal(t, l, 16)
		for size := 96; size <= 256; size += 16 {
			l.Free(allocLocal(t, l, size)) // each class keeps a span
		}
		testkit.Check(t, h.SetLimit(h.Stats().Held))
		if _, err := request(l, b); err != nil || h.Metrics().Refusals != 0 {
			t.Errorf("%s: %v, with %d refusals", name, err, h.Metrics().Refusals)
		}
		_, err := l.Alloc(int(h.Metrics().Limit)-8*kib, 0)
		if wantErr(t, err, quarry.ErrLimit); h.Metrics().Refusals != 1 || h.Stats() != l.Stats() {
			t.Errorf("%s: after one refusal the heap has %+v and %+v", name, h.Stats(), h.Metrics())
		}
	}
}

func TestADoubleFreeIsCaughtWhoeverHoldsTheBlock(t *testing.T) {
	h := open(t, 0)
	all := []quarry.Allocator{h, h.Local(), h.Local()}
	for _, size := range tierSizes[:6] {
		for i := range 27 {
			b, err := all[i%3].Alloc(size, 0)
			testkit.Check(t, err)
			testkit.WantPanic(t, "interior", func() { all[i/3%3].Free(b[1:]) })
			all[i/3%3].Free(b)
			testkit.WantPanic(t, "double free", func() { all[i/9].Free(b) })
			testkit.WantPanic(t, "use after free", func() { _, _ = all[i/9].Realloc(b, size, 0) })
		}
	}
	testkit.WantPanic(t, "foreign", func() { all[1].Free(alloc(t, open(t, 0), 16)) })
}

func TestALocalOfAClosedHeapTouchesNothing(t *testing.T) {
	h := open(t, 0)
	l := h.Local()
	b := allocLocal(t, l, 16)
	if h.Close() == nil {
		t.Error("Close reported no live block")
	}
	for _, size := range tierSizes {
		_, err := l.Alloc(size, 0)
		wantErr(t, err, quarry.ErrClosed)
	}
	_, err := l.AllocUninit(16, 0)
	wantErr(t, err, quarry.ErrClosed)
	_, err = l.Realloc(b, 10, 0)
	wantErr(t, err, quarry.ErrClosed)
	testkit.WantPanic(t, quarry.ErrClosed.Error(), func() { l.Free(b) })
	if l.Flush(); l.Stats().Blocks != 0 {
		t.Errorf("got %+v", l.Stats())
	}
}

func TestADroppedLocalIsFlushedAndThenItsHeapIsClosed(t *testing.T) {
	h, err := New(Options{})
	testkit.Check(t, err)
	core, l := h.core, h.Local()
	kept := allocLocal(t, l, 100)
	fill(kept, 7)
	collectUntil(t, func() bool { return h.Stats().Blocks == 1 })
	if !all(kept, 7) {
		t.Error("the live block has changed")
	}
	h.Local().Free(kept)
	collectUntil(t, core.closed.Load)
}

func TestCloseMayRunBesideTheCleanupOfALocal(t *testing.T) {
	for range 20 {
		h := open(t, 0)
		for range 10 {
			l := h.Local()
			l.Free(allocLocal(t, l, 100))
		}
		runtime.GC()
		_ = h.Close() // it reports the Locals that are not yet flushed
		if held := h.Stats().Held; held != 0 {
			t.Fatalf("%d bytes are held after Close", held)
		}
	}
}

func TestBlocksTravelBetweenLocalsThatComeAndGo(t *testing.T) {
	h := open(t, 2*mib)
	var table [2048]atomic.Pointer[stamped]
	var group sync.WaitGroup
	for g := range 4 {
		group.Go(func() {
			rng, l := seeded(g), h.Local()
			for range 10_000 {
				switch rng.IntN(2000) {
				case 0:
					l = h.Local()
					runtime.GC()
				case 1:
					l.Flush()
					h.Trim()
				}
				b, err := l.Alloc(1+rng.IntN(2<<rng.IntN(13)), 0)
				var next *stamped
				if err == nil {
					if next = (&stamped{b, byte(1 + rng.IntN(255))}); !all(b, 0) {
						t.Error("a new block is not zero")
					}
					fill(b, next.stamp)
				}
				if old := table[rng.IntN(len(table))].Swap(next); old != nil {
					if !all(old.b, old.stamp) {
						t.Error("two blocks overlap")
					}
					[]quarry.Allocator{l, l, l, h}[rng.IntN(4)].Free(old.b)
				}
			}
		})
	}
	group.Wait()
	for i := range table {
		if s := table[i].Load(); s != nil {
			s.checkAndFree(t, h)
		}
	}
	collectUntil(t, func() bool { return h.Stats().Blocks == 0 })
}

// Without its heap's rule, a Budget would copy a block at each step of its growth.
func TestALocalTellsABudgetHowItRounds(t *testing.T) {
	l := open(t, 0).Local()
	for _, size := range tierSizes {
		if _, most := rounding.Of(l).Alloc(size, 0); most != l.UsableSize(allocLocal(t, l, size)) {
			t.Errorf("the rule for %d bytes gives %d", size, most)
		}
	}
}
