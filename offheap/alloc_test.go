package offheap

import (
	"math"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/preempt"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/rounding"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

func TestEveryClassFillsItsSpansWithoutOverlap(t *testing.T) {
	h := open(t, 0)
	for _, c := range sizeclass.Table[1:sizeclass.Count] {
		blocks := make([][]byte, 2*c.Blocks+1)
		for i := range blocks {
			b, err := h.Alloc(int(c.Size), 8)
			testkit.Check(t, err)
			if !all(b, 0) || h.UsableSize(b) != len(b) {
				t.Fatalf("size %d: zeroed %t, usable %d", len(b), all(b, 0), h.UsableSize(b))
			}
			fill(b, byte(i)|1)
			blocks[i] = b
		}
		for i, b := range blocks {
			if !all(b, byte(i)|1) {
				t.Fatalf("block %d of size %d was overwritten", i, len(b))
			}
			h.Free(b)
		}
	}
}

func TestATypedValueOf24BytesTakes24(t *testing.T) {
	h := open(t, 0)
	p, err := quarry.New[[3]int64](h)
	testkit.Check(t, err)
	if got := h.Stats().InUse; got != 24 {
		t.Errorf("InUse is %d", got)
	}
	quarry.Free(h, p)
}

func TestEveryAlignmentIsHonoured(t *testing.T) {
	h := open(t, 0)
	for align := 1; align <= 2*maxLarge; align *= 2 {
		for _, size := range []int{1, 40 * kib, maxLarge} {
			b, err := h.AllocUninit(size, align)
			testkit.Check(t, err)
			if mem.AddrOf(b)%mem.Addr(align) != 0 {
				t.Errorf("size %d, align %d: got %#x", size, align, mem.AddrOf(b))
			}
			b[0], b[size-1] = 1, 1
			h.Free(b)
		}
	}
}

// A byte that is planted in memory which the heap knows to be zero survives
// only if the heap does not clear it again.
func TestFreshMemoryIsNotZeroedTwice(t *testing.T) {
	onOneP(t)
	h := withCaches(openOn(t, 0, newFakeSystem(t, pageSize)))

	alloc(t, h, 1000)
	c := h.cache(0)
	for _, blk := range c.contents(&c.bins[sizeclass.Of(1000, 0)]) {
		blk.start.Bytes(1)[0] = 9
	}
	if alloc(t, h, 1000)[0] != 9 {
		t.Error("a fresh small block was cleared")
	}

	large := alloc(t, h, 64*kib)
	h.Free(large)
	h.Trim()
	large[0] = 9 //quarryvet:ignore the stale use is the test
	if alloc(t, h, 64*kib)[0] != 9 {
		t.Error("released pages were cleared")
	}
}

func TestPartlyDirtyPagesAreZeroed(t *testing.T) {
	h := open(t, 0)
	blocks := allocMany(t, h, 4, 64*kib)
	for _, b := range blocks {
		fill(b, 0xff)
	}
	h.Free(blocks[0])
	h.Free(blocks[2])
	h.Trim()
	h.Free(blocks[1])
	if b := alloc(t, h, 3*64*kib); mem.AddrOf(b) != mem.AddrOf(blocks[0]) || !all(b, 0) {
		t.Errorf("merged %t, zeroed %t", mem.AddrOf(b) == mem.AddrOf(blocks[0]), all(b, 0))
	}
}

func TestReallocBetweenAllTiers(t *testing.T) {
	h := open(t, 0)
	for _, from := range tierSizes {
		for _, to := range tierSizes {
			b := alloc(t, h, from)
			fill(b, 7)
			keep := min(from-3, to)
			b, err := h.Realloc(b[:from-3], to, 0)
			testkit.Check(t, err)
			if !all(b[:keep], 7) || !all(b[keep:], 0) {
				t.Errorf("from %d to %d: kept %t, zeroed %t", from, to, all(b[:keep], 7), all(b[keep:], 0))
			}
			h.Free(b)
		}
	}
}

func TestReallocResizesARunInPlace(t *testing.T) {
	h := open(t, 0)
	b := alloc(t, h, 400*kib)
	fill(b, 7)
	start := mem.AddrOf(b)
	for _, size := range []int{50*kib + 1, 300 * kib} {
		var err error
		b, err = h.Realloc(b, size, 0)
		testkit.Check(t, err)
		if inUse := h.Stats().InUse; mem.AddrOf(b) != start || inUse != int64(mem.RoundUp(size, pageSize)) {
			t.Errorf("size %d: moved %t, InUse %d", size, mem.AddrOf(b) != start, inUse)
		}
	}
	if !all(b[:50*kib+1], 7) || !all(b[50*kib+1:], 0) {
		t.Error("the kept bytes changed, or old ones came back")
	}
}

func TestSizesNearOverflowAreRefused(t *testing.T) {
	h := open(t, 8*mib)
	for _, size := range []int{mem.MaxSize - 16, mem.MaxSize, math.MaxInt / 2, math.MaxInt - 64*kib} {
		for _, align := range []int{0, pageSize, math.MaxInt/2 + 1} {
			_, err := h.Alloc(size, align)
			wantErr(t, err, quarry.ErrSize)
		}
	}
}

func TestCachedCallsAllocateNothingOnTheGoHeap(t *testing.T) {
	if !pinsToP {
		t.Skip("a slot may get its first cache at any time")
	}
	h := withCaches(open(t, 0))
	blocks := make([][]byte, 1000)
	for _, size := range []int{64, 100 * kib} {
		allocs := testing.AllocsPerRun(10, func() {
			for i := range blocks[:min(len(blocks), mib/size)] {
				blocks[i] = alloc(t, h, size)
			}
			freeAll(h, blocks[:min(len(blocks), mib/size)])
		})
		if allocs != 0 {
			t.Errorf("size %d: %v allocations a round", size, allocs)
		}
	}
}

func TestBinsFitInACache(t *testing.T) {
	slots, bytes := 0, cacheCredit
	for class := range uint8(sizeclass.Count) {
		slots += int(binCapacity(class))
		bytes += int64(binCapacity(class)) * int64(sizeOf(class))
	}
	if slots > cacheBlocks || cacheBlocks*blockBytes > math.MaxUint16 {
		t.Errorf("the bins need %d slots", slots)
	}
	if bytes > 5*mib { // docs/offheap.md gives this bound
		t.Errorf("a cache can take %d bytes", bytes)
	}
}

func TestBudgetCanKnowEverySizeBeforehand(t *testing.T) {
	for _, limit := range []int64{0, 16 * kib} { // the second is too small for a segment
		h := openOn(t, limit, newFakeSystem(t, 16*kib))
		rule := rounding.Of(h)
		for _, size := range append(tierSizes, 1, 4097, 32*kib+1) {
			for _, align := range []int{0, 1, 64, 2 * pageSize} {
				if b, err := h.AllocUninit(size, align); err == nil {
					if least, most := rule.Alloc(size, align); least != most || most != h.UsableSize(b) {
						t.Errorf("size %d, align %d: promised %d to %d, gave %d", size, align, least, most, h.UsableSize(b))
					}
					most := rule.Realloc(b, size+5000, align)
					if grown, err := h.Realloc(b, size+5000, align); err == nil {
						if b = grown; h.UsableSize(b) != most {
							t.Errorf("size %d, align %d: promised %d, grew to %d", size, align, most, h.UsableSize(b))
						}
					}
					h.Free(b)
				}
			}
		}
	}
}

func TestLongClearsAndCopiesCanBePreempted(t *testing.T) {
	h := open(t, 0)
	preempt.Check(t, "bulk.clearPiece", func() { h.Free(alloc(t, h, preempt.Size)) })
	preempt.Check(t, "bulk.copyPiece", func() {
		b, _ := h.AllocUninit(maxLarge, 0)
		b, _ = h.Realloc(b, maxLarge+1, 0)
		h.Free(b)
	})
}
