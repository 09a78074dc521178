package checked_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

func TestConformance(t *testing.T) {
	parents := map[string]func(*testing.T) quarry.Allocator{
		"small tlsf": func(t *testing.T) quarry.Allocator { return newTLSF(t, 128<<10) },
		"offheap":    func(t *testing.T) quarry.Allocator { return newOffheap(t, 0) },
		"budget":     func(t *testing.T) quarry.Allocator { return quarry.Budget(newOffheap(t, 0), 20<<10) },
	}
	for name, open := range parents {
		for _, oneIn := range []int{0, 3} {
			t.Run(fmt.Sprintf("%s/one in %d", name, oneIn), func(t *testing.T) {
				parent := open(t)
				a := checked.Wrap(parent, checked.Options{SampleOneIn: oneIn})
				if err := errors.Join(quarrytest.TestAllocator(a), a.Flush()); err != nil {
					t.Fatal(err)
				}
				if leaks, s := a.Leaks(), parent.Stats(); len(leaks) != 0 || s.Blocks != 0 {
					t.Errorf("left %v, and %+v in the parent", leaks, s)
				}
			})
		}
	}
}

func FuzzAllocator(f *testing.F) {
	f.Add(model.Script(2, 300), false)
	f.Add(model.Script(3, 300), true)
	f.Fuzz(func(t *testing.T, ops []byte, sample bool) {
		var o checked.Options
		if sample {
			o.SampleOneIn = 2
		}
		parent := newTLSF(t, 64<<10)
		a := checked.Wrap(parent, o)
		if err := errors.Join(model.Run(a, ops), a.Flush(), parent.Verify(), parent.Close()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestWrapRefusesBadArguments(t *testing.T) {
	wantInOrder(t, testkit.PanicOf(func() { checked.Wrap(nil, checked.Options{}) }), "nil Allocator")
	wantInOrder(t, testkit.PanicOf(func() { checked.Wrap(newChecked(t), checked.Options{SampleOneIn: -1}) }), "negative SampleOneIn")
}

func TestUninitAndFreedBytesAreConspicuous(t *testing.T) {
	a := newChecked(t)
	b, err := a.AllocUninit(5, 0)
	if err != nil || string(b) != "\xCD\xCD\xCD\xCD\xCD" {
		t.Fatalf("AllocUninit gave %x, %v", b, err)
	}
	a.Free(b[:0])
	if string(b) != "\xDB\xDB\xDB\xDB\xDB" { //quarryvet:ignore the stale use is the test
		t.Errorf("Free left %x", b)
	}
}

func TestQuarantineIsBounded(t *testing.T) {
	parent := newTLSF(t, 32<<20)
	a := checked.Wrap(parent, checked.Options{})
	for range 5000 {
		a.Free(alloc(t, a, 1))
	}
	if n := parent.Stats().Blocks; n != 4096 {
		t.Errorf("the quarantine holds %d blocks, want 4096", n)
	}
	for range 10 {
		a.Free(alloc(t, a, 1<<20))
	}
	if n := parent.Stats().InUse; n < 6<<20 || n > 8<<20 {
		t.Errorf("the quarantine holds %d bytes, want nearly 8 MiB", n)
	}
	if s := a.Stats(); s.Blocks != 0 || s.InUse != 0 {
		t.Errorf("Stats count the quarantine: %+v", s)
	}
}

func TestQuarantineIsDrainedBeforeErrLimit(t *testing.T) {
	for _, oneIn := range []int{0, 2} {
		parent := quarry.Budget(newTLSF(t, 1<<20), 64<<10)
		a := checked.Wrap(parent, checked.Options{SampleOneIn: oneIn})
		held := alloc(t, a, 20<<10)
		requests := map[string]func(size int) ([]byte, error){
			"Alloc":       func(size int) ([]byte, error) { return a.Alloc(size, 0) },
			"AllocUninit": func(size int) ([]byte, error) { return a.AllocUninit(size, 0) },
			"Realloc":     func(size int) ([]byte, error) { return a.Realloc(alloc(t, a, 1), size, 0) },
		}
		for name, request := range requests {
			for range 200 {
				a.Free(alloc(t, a, 100))
			}
			b, err := request(40 << 10)
			if err != nil {
				t.Fatalf("one in %d: %s: %v", oneIn, name, err)
			}
			a.Free(b)
		}
		if _, err := a.Alloc(50<<10, 0); !errors.Is(err, quarry.ErrLimit) || parent.Stats().Blocks != 1 {
			t.Errorf("one in %d: got %v, with %+v in the parent", oneIn, err, parent.Stats())
		}
		a.Free(held)
	}
}

func TestReallocWorksWhereTwoCopiesDoNotFit(t *testing.T) {
	a := newChecked(t)
	b := alloc(t, a, 600<<10)
	copy(b, "kept")
	for _, size := range []int{550 << 10, 700 << 10} {
		var err error
		if b, err = a.Realloc(b, size, 0); err != nil {
			t.Fatal(err)
		}
		if got := bytes.TrimRight(b, "\x00"); string(got) != "kept" || len(b) != size {
			t.Fatalf("at size %d: %d bytes, %d of them not zero", size, len(b), len(got))
		}
	}
	*at(b, len(b)) = 0
	wantInOrder(t, testkit.PanicOf(func() { a.Free(b) }), "overrun")
}

func TestSamplingNeverMakesARequestFail(t *testing.T) {
	heap := newOffheap(t, 0)
	exact := heap.UsableSize(alloc(t, heap, 128))
	a := checked.Wrap(quarry.Budget(heap, int64(exact)), checked.Options{SampleOneIn: 2})
	for range 100 {
		a.Free(alloc(t, a, 128))
		b, err := a.Realloc(append(alloc(t, a, 1)[:0], 'x'), 128, 0)
		if err != nil || string(bytes.TrimRight(b, "\x00")) != "x" {
			t.Fatalf("got %x, %v", b, err)
		}
		a.Free(b)
	}
}

func TestUseAfterTheParentIsClosedDoesNotFault(t *testing.T) {
	for _, parent := range []interface {
		quarry.Allocator
		io.Closer
	}{newTLSF(t, 1<<20), newOffheap(t, 0)} {
		a := checked.Wrap(parent, checked.Options{})
		b := alloc(t, a, 10)
		a.Free(alloc(t, a, 10))
		if parent.Close() == nil {
			t.Error("Close found no live blocks")
		}
		_, err := a.Alloc(1, 0)
		for _, err := range []error{err, a.Verify(), a.Flush()} {
			if !errors.Is(err, quarry.ErrClosed) {
				t.Errorf("%T: got %v, want ErrClosed", parent, err)
			}
		}
		wantInOrder(t, testkit.PanicOf(func() { a.Free(b) }), "closed")
		if leaks := a.Leaks(); len(leaks) != 1 {
			t.Errorf("%T: leaks are %v", parent, leaks)
		}
	}
}

// The workers never hold more than the limit between them, so any ErrLimit is
// the quarantine's fault.
func TestGoroutinesShareALimitUnderARunningGC(t *testing.T) {
	const workers, maxSize = 16, 900
	for _, oneIn := range []int{0, 4} {
		parent := quarry.Budget(newOffheap(t, 0), workers*2*2*maxSize)
		a := checked.Wrap(parent, checked.Options{SampleOneIn: oneIn})
		var wg sync.WaitGroup
		for w := range byte(workers) {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(1, uint64(w)))
				var b []byte
				for range 300 {
					kept := len(b)
					var err error
					if b, err = a.Realloc(b, rng.IntN(maxSize), 0); err != nil {
						t.Error(err)
						return
					}
					if n := bytes.Count(b, []byte{w + 1}); n != min(kept, len(b)) {
						t.Errorf("%d of %d bytes survived", n, min(kept, len(b)))
					}
					copy(b, bytes.Repeat([]byte{w + 1}, len(b)))
					runtime.Gosched()
				}
				a.Free(b)
			})
		}
		for range 5 {
			runtime.GC()
			if err := errors.Join(a.Verify(), a.WriteProfile(io.Discard)); err != nil {
				t.Error(err)
			}
		}
		wg.Wait()
		if err := a.Flush(); err != nil || parent.Stats().Blocks != 0 {
			t.Errorf("Flush: %v, leaving %+v", err, parent.Stats())
		}
	}
}

// Under -race this fails if a profile calls into the parent.
func TestProfileMayRaceWithTheOwnerOfASingleGoroutineHeap(t *testing.T) {
	a := checked.Wrap(newTLSF(t, 1<<20), checked.Options{SampleOneIn: 2})
	var wg sync.WaitGroup
	wg.Go(func() {
		for range 10 {
			if err := a.WriteProfile(io.Discard); err != nil {
				t.Error(err)
			}
		}
	})
	for range 1000 {
		alloc(t, a, 8)
	}
	wg.Wait()
}

func TestReallocThatFreeingCouldHelpIsErrLimit(t *testing.T) {
	heap, err := tlsf.Over(make([]byte, 64<<10))
	if err != nil {
		t.Fatal(err)
	}
	a := checked.Wrap(quarry.Budget(heap, 16<<10), checked.Options{})
	b, err := a.Alloc(8, 4096) // its padding would not fit beside the new size
	if err != nil {
		t.Fatal(err)
	}
	if _, err := a.Realloc(b, 14<<10, 0); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("got %v, want ErrLimit", err)
	}
	a.Free(b)
	if _, err := a.Alloc(14<<10, 0); err != nil {
		t.Errorf("after freeing: %v", err)
	}
}
