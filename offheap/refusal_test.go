package offheap

import (
	"errors"
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

// wantFinal checks that err tells a loop of evict and retry to give up.
func wantFinal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, quarry.ErrSize) || errors.Is(err, quarry.ErrLimit) {
		t.Fatalf("got error %v, want only %v", err, quarry.ErrSize)
	}
}

func TestReallocGivesUpWhenOnlyItsOwnBlockIsInTheWay(t *testing.T) {
	for _, c := range []struct {
		limit           int64
		from, to, align int
	}{
		{60 * kib, 24 * kib, 32 * kib, 0},
		{mib, 600 * kib, 700 * kib, maxLarge}, // the alignment forces a move
		{3 * maxLarge, 3 * maxLarge / 2, 2 * maxLarge, 0},
	} {
		t.Run(fmt.Sprint(c.from), func(t *testing.T) {
			h := openOn(t, c.limit, newFakeSystem(t, 4*kib))
			other, b := alloc(t, h, 16), alloc(t, h, c.from)
			b[0] = 7
			_, err := h.Realloc(b, c.to, c.align)
			wantErr(t, err, quarry.ErrLimit)
			h.Free(other)
			_, err = h.Realloc(b, c.to, c.align)
			wantFinal(t, err)
			if b[0] != 7 {
				t.Error("the block was changed")
			}
			// To Alloc, the same block is something to evict.
			_, err = h.Alloc(c.to, 0)
			wantErr(t, err, quarry.ErrLimit)
			h.Free(b)
			h.Free(alloc(t, h, c.to))
		})
	}
}

func TestReallocGivesUpWhenTheSystemRefusesItsOnlyBlock(t *testing.T) {
	sys := newFakeSystem(t, 4*kib)
	h := openOn(t, 0, sys)
	b := alloc(t, h, 100)
	sys.Refuse = func(call string) bool { return call == "Map" }
	_, err := h.Realloc(b, maxLarge+1, 0)
	wantFinal(t, err)
	wantErr(t, err, fakemem.ErrRefused)
}

func TestReallocGrowsIntoPagesThatACacheHeld(t *testing.T) {
	setProcs(t, 1)
	h := withCaches(openOn(t, 3*mib/2, newFakeSystem(t, 4*kib)))
	b := alloc(t, h, 800*kib)
	h.Free(alloc(t, h, 32*kib)) // its span follows b
	grown, err := h.Realloc(b, 816*kib, 0)
	testkit.Check(t, err)
	if mem.AddrOf(grown) != mem.AddrOf(b) || !all(grown, 0) {
		t.Error("the block moved, or is not zero")
	}
}

// Linux refuses to release the pages of a process that has called mlockall.
func TestAnEmptySegmentIsUnmappedIfItCannotBeReleased(t *testing.T) {
	sys := newFakeSystem(t, 4*kib)
	h := openOn(t, 3*maxLarge, sys)
	sys.Refuse = func(call string) bool { return call == "Release" }
	freeAll(h, allocMany(t, h, 2, maxLarge))
	alloc(t, h, maxLarge+1)
}

func TestAnEmptyHeapNeverAsksForEviction(t *testing.T) {
	for _, size := range []int{16, 100 * kib} {
		sys := newFakeSystem(t, 4*kib)
		h := openOn(t, 2*maxLarge, sys)
		b := alloc(t, h, 2*maxLarge)
		sys.Refuse = func(call string) bool { return call == "Release" || call == "Unmap" }
		h.Free(b)
		_, err := h.Alloc(size, 0)
		sys.Refuse = nil
		wantFinal(t, err)

		h.Trim()
		if held := h.Stats().Held; held != 0 {
			t.Errorf("Trim left %d bytes that the system would now take", held)
		}
		alloc(t, h, size)
	}
}

func TestAHeapThatNewDidNotMakePanics(t *testing.T) {
	for _, size := range tierSizes {
		testkit.WantPanic(t, "offheap.New", func() { _, _ = new(Heap).Alloc(size, 0) })
		testkit.WantPanic(t, "offheap.New", func() { new(Heap).Local() })
		// A fault while pinned could not be recovered.
		var h *Heap
		testkit.WantPanic(t, "nil pointer", func() { _, _ = h.Alloc(size, 0) })
		testkit.WantPanic(t, "nil pointer", func() { _, _ = h.AllocUninit(size, 0) })
	}
}
