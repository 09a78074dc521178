package offheap

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offheap/internal/mem"
)

// growTogether grows blocks in turn, step bytes at a time, and returns how many
// bytes were in a block that changed its address.
func growTogether(t *testing.T, h *Heap, count, step, to int, between func()) (moved int) {
	blocks := make([][]byte, count)
	for size := step; size <= to; size += step {
		for i, b := range blocks {
			before := mem.AddrOf(b)
			b, err := h.Realloc(b, size, 0)
			testkit.Check(t, err)
			if b[0] != byte(min(size-step, 1)) || b[size-1] != 0 {
				t.Fatalf("at size %d, the first byte is %d and the last %d", size, b[0], b[size-1])
			}
			if blocks[i], b[0] = b, 1; mem.AddrOf(b) != before {
				moved += size - step
			}
			between()
		}
	}
	freeAll(h, blocks)
	return moved
}

func TestGrowingInSmallStepsCopiesALinearAmount(t *testing.T) {
	for _, count := range []int{1, 3} {
		for _, neighbour := range []int{0, 8 * kib} {
			t.Run(fmt.Sprintf("blocks=%d,neighbours=%d", count, neighbour), func(t *testing.T) {
				h := openOn(t, 0, smallPages{})
				moved := growTogether(t, h, count, 4*kib, maxLarge/2, func() { reserveMany(t, h, 1, neighbour) })
				if moved > 8*count*maxLarge/2 {
					t.Errorf("%d bytes moved", moved)
				}
			})
		}
	}
}

func TestAMappingThatCannotBeRemappedGrowsIntoSpareAddresses(t *testing.T) {
	const to = 48 * mib
	h := openOn(t, 0, newFakeSystem(t, pageSize))
	if moved := growTogether(t, h, 1, mib, to, func() {}); moved > 3*to {
		t.Errorf("%d bytes moved", moved)
	}
}

func TestAMappingGrowsWithoutRoomForACopy(t *testing.T) {
	if !osmem.CanRemap {
		t.Skip("needs mremap")
	}
	h := open(t, 100*mib)
	b := alloc(t, h, 60*mib)
	b[0], b[len(b)-1] = 7, 7
	for size := 61 * mib; size <= 100*mib; size += mib {
		var err error
		b, err = h.Realloc(b, size, 0)
		testkit.Check(t, err)
	}
	if b[0] != 7 || b[60*mib-1] != 7 || !all(b[60*mib:61*mib], 0) || h.Stats().InUse != 100*mib {
		t.Errorf("the contents changed, or Stats are %+v", h.Stats())
	}
}

func TestAHugeBlockIsReusedAndZeroed(t *testing.T) {
	sys := newFakeSystem(t, pageSize)
	h := openOn(t, 0, sys)
	for range 5 {
		b := alloc(t, h, 16*mib)
		if b[0] != 0 || b[len(b)-1] != 0 {
			t.Fatal("old bytes came back")
		}
		b[0], b[len(b)-1] = 7, 7
		h.Free(b)
	}
	if sys.Calls["Map"] != 1 || h.Metrics().Released != 0 {
		t.Errorf("system calls: %v", sys.Calls)
	}
}
