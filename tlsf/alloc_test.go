package tlsf

import (
	"bytes"
	"errors"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/preempt"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
)

func TestClassesRiseByOneAndSpanAThirtySecond(t *testing.T) {
	want := classOf(minBlock)
	for size := uint64(minBlock); size < maxRegion; want++ {
		width := max(uint64(1)<<(bits.Len64(size)-1)/32, granule)
		if first, last := classOf(offset(size)), classOf(offset(size+width-granule)); first != want || last != want || want >= classes {
			t.Fatalf("sizes from %d are in classes %d to %d, want %d", size, first, last, want)
		}
		size += width
	}
}

// fragment leaves holes of many sizes in h.
func fragment(t *testing.T, h *Heap, rng *rand.Rand) {
	var live [][]byte
	for h.LargestFree() > 10_000 {
		live = append(live, alloc(t, h, 1+rng.IntN(5000), 0))
	}
	rng.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
	for _, b := range live[len(live)/2:] {
		h.Free(b)
	}
}

func TestAFreedSizeIsGrantedAgain(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	h := over(t, 400_000)
	for range 300 {
		size, align := 1+rng.IntN(1<<rng.IntN(17)), 1<<rng.IntN(13)
		alloc(t, h, 1+rng.IntN(3000), 0)
		b := alloc(t, h, size, align)
		if rng.IntN(2) == 0 {
			exhaust(t, h)
		} else {
			alloc(t, h, h.LargestFree(), 0) // leaves the gap before b free
		}
		h.Free(b)
		alloc(t, h, size, align)
		testkit.Check(t, h.Verify())
		h.Reset()
	}
}

func TestLargestFreeIsGrantedAndOneMoreIsNot(t *testing.T) {
	h := over(t, 1<<20)
	fragment(t, h, rand.New(rand.NewPCG(2, 2)))
	for n := h.LargestFree(); ; n = h.LargestFree() {
		if _, err := h.Alloc(n+1, 0); !errors.Is(err, quarry.ErrLimit) {
			t.Fatalf("LargestFree is %d, and one more gives %v", n, err)
		}
		if n == 0 {
			break
		}
		alloc(t, h, n, 0)
	}
	for b := range h.Blocks() {
		if b.Free {
			t.Fatalf("LargestFree is 0 beside a free block of %d bytes", len(b.Bytes))
		}
	}
}

func TestErrSizeMeansThatAnEmptyHeapWouldRefuseToo(t *testing.T) {
	full, empty := over(t, 8192), over(t, 8192)
	exhaust(t, full)
	for align := 1; align <= 4096; align *= 2 {
		for size := 8192 - align - 64; size < 8192-align+16; size++ {
			_, errFull := full.Alloc(size, align)
			b, errEmpty := empty.Alloc(size, align)
			if errors.Is(errFull, quarry.ErrLimit) != (errEmpty == nil) || errors.Is(errEmpty, quarry.ErrLimit) {
				t.Fatalf("Alloc(%d, %d): full: %v; empty: %v", size, align, errFull, errEmpty)
			}
			empty.Free(b)
		}
	}
}

func TestSmallBlocksFreedMakeRoomForALargeOne(t *testing.T) {
	h := over(t, 100_000)
	var blocks [][]byte
	for h.LargestFree() > 0 {
		blocks = append(blocks, alloc(t, h, 1, 0))
		blocks[len(blocks)-1][0] = 0xff
	}
	if want := (100_000 - granule) / minBlock; len(blocks) != want {
		t.Errorf("%d one-byte blocks fit, want %d", len(blocks), want)
	}
	for parity := range 2 {
		for i := parity; i < len(blocks); i += 2 {
			h.Free(blocks[i])
		}
		testkit.Check(t, h.Verify())
	}
	wantOneFreeBlock(t, h)
}

func TestHotPathsAndRefusalsLeaveTheGoHeapAlone(t *testing.T) {
	h := over(t, 1<<16)
	if n := testing.AllocsPerRun(10, func() {
		b, _ := h.Alloc(40_000, 64)
		if _, err := h.Alloc(40_000, 0); err == nil {
			t.Error("the heap is overdrawn")
		}
		b, _ = h.Realloc(b, 50_000, 0)
		h.Free(b)
	}); n != 0 {
		t.Errorf("%v Go allocations", n)
	}
}

func TestLongClearsAndCopiesCanBePreempted(t *testing.T) {
	h := over(t, 3*preempt.Size)
	t.Run("Alloc", func(t *testing.T) {
		preempt.Check(t, "bulk.clearPiece", func() {
			b, _ := h.Alloc(preempt.Size, 0)
			h.Free(b)
		})
	})
	t.Run("Realloc in place", func(t *testing.T) {
		preempt.Check(t, "bulk.clearPiece", func() {
			b, _ := h.AllocUninit(1, 0)
			b, _ = h.Realloc(b, preempt.Size, 0)
			h.Free(b)
		})
	})
	t.Run("Realloc that moves", func(t *testing.T) {
		preempt.Check(t, "bulk.copyPiece", func() {
			b, _ := h.AllocUninit(preempt.Size, 0)
			_, _ = h.AllocUninit(1, 0) // so that b cannot grow in place
			_, _ = h.Realloc(b, preempt.Size+100, 0)
			h.Reset()
		})
	})
}

func TestBlocksAbove4GiB(t *testing.T) {
	if bits.UintSize < 64 || osmem.OnGoHeap {
		t.Skip("needs mapped memory and 64-bit addresses")
	}
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("needs a system that does not charge for 9 GiB of untouched pages")
	}
	gib := 1 << 30
	h, err := New(Options{MaxSize: 16 << 30})
	if err != nil {
		t.Skip(err)
	}
	a, b := alloc(t, h, 5*gib, 0), alloc(t, h, 4*gib+1, gib)
	a[len(a)-1], b[0], b[len(b)-1] = 1, 2, 3
	if got := h.Stats().InUse; got < 9<<30 || h.UsableSize(a) != 5*gib+8 || addressOf(b)%uintptr(gib) != 0 {
		t.Errorf("InUse %d, UsableSize %d, address %p", got, h.UsableSize(a), b)
	}
	testkit.Check(t, h.Verify())
	h.Free(a)
	h.Free(b)
	wantOneFreeBlock(t, h)
	testkit.Check(t, h.Close())
}

func TestReallocUsesItsNeighboursBeforeFailing(t *testing.T) {
	h := over(t, 4096)
	before, b, after := alloc(t, h, 1000, 0), alloc(t, h, 1000, 0), alloc(t, h, 1000, 0)
	exhaust(t, h)
	want := bytes.Repeat([]byte("0123456789"), 100)
	copy(b, want)
	resize := func(size int, at []byte) {
		t.Helper()
		var err error
		b, err = h.Realloc(b, size, 0)
		testkit.Check(t, err)
		testkit.Check(t, h.Verify())
		if addressOf(b) != addressOf(at) || !bytes.Equal(bytes.TrimRight(b, "\x00"), want) {
			t.Fatalf("Realloc to %d: at %p, want %p; contents %q", size, b, at, b)
		}
	}
	if _, err := h.Realloc(b, 1001, 0); !errors.Is(err, quarry.ErrLimit) {
		t.Fatalf("Realloc in a full heap: %v", err)
	}
	h.Free(before)
	h.Free(after)
	resize(2008, b)
	resize(1000, b)
	resize(3016, before)
}

func TestReallocOfTheLastBlockGrowsTheHeapInPlace(t *testing.T) {
	h := fromOS(t, Options{Size: 4096, MaxSize: 1 << 20})
	b := alloc(t, h, 100, 0)
	for size := 1000; size < 1<<20; size *= 10 {
		grown, err := h.Realloc(b, size, 0)
		testkit.Check(t, err)
		if addressOf(grown) != addressOf(b) {
			t.Fatalf("the block moved on the way to %d bytes", size)
		}
		b = grown
	}
	alloc(t, h, 1, 0)
	last := alloc(t, h, 1, 0)
	if _, err := h.Realloc(last, 100_000, 0); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("Realloc past MaxSize: %v", err)
	}
	testkit.Check(t, h.Verify())
}
