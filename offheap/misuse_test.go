package offheap

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
)

var static [64]byte

func TestMisuseIsNamedAndChangesNothing(t *testing.T) {
	for _, mode := range []string{"cached", "uncached"} {
		h, other := open(t, 0), open(t, 0)
		alloc(t, h, 1) // keeps the segment mapped
		if mode == "cached" {
			withCaches(h)
		} else {
			h.price.Store(maxPrice)
		}
		for _, size := range tierSizes {
			t.Run(fmt.Sprint(mode, size), func(t *testing.T) {
				b := alloc(t, h, size)
				refused := func(text string, b []byte) {
					t.Helper()
					before := h.Stats()
					testkit.WantPanic(t, text, func() { h.Free(b) })
					testkit.WantPanic(t, "offheap: UsableSize", func() { h.UsableSize(b) })
					testkit.WantPanic(t, "offheap: Realloc", func() { _, _ = h.Realloc(b, 8, 0) })
					if after := h.Stats(); after != before {
						t.Errorf("Stats went from %+v to %+v", before, after)
					}
				}
				for _, offset := range []int{1, size / 2, size - 1, min(pageSize, size-1)} {
					refused(fmt.Sprintf("interior slice, %d byte", offset), b[offset:])
				}
				var onStack [64]byte
				for _, foreign := range [][]byte{make([]byte, size), static[:], onStack[:], alloc(t, other, size)} {
					refused("foreign", foreign)
				}
				h.Free(b[:0])
				refused("double free", b) //quarryvet:ignore the stale use is the test
				h.Trim()
				refused("double free", b)
			})
		}
	}
}

func TestOnlyTheStartOfALiveBlockCanBeFreed(t *testing.T) {
	h := openOn(t, 0, newFakeSystem(t, pageSize))
	first := mem.AddrOf(alloc(t, h, 8))
	base, live := pageheap.SegmentBase(first), map[mem.Addr]bool{first: true}
	for _, size := range []int{8, 48, 320, 4608, 40 * kib} {
		for i, b := range allocMany(t, h, 4, size) {
			if live[mem.AddrOf(b)] = i%2 == 0; i%2 != 0 {
				h.Free(b)
			}
		}
	}
	for a := base; a < base+mib; a += 8 {
		_, class := h.smallAt(a)
		if got := class != 0 || h.pages.Size(a) != 0; got != live[a] {
			t.Fatalf("offset %d is taken for live: %t", a-base, got)
		}
	}
	testkit.WantPanic(t, "foreign", func() { h.Free(base.Bytes(1)) })
	testkit.WantPanic(t, "foreign", func() { h.Free(base.Plus(pageheap.SegmentSize - 1).Bytes(1)) })
}

func TestWritingToFreedBlocksCannotMisleadTheHeap(t *testing.T) {
	h := open(t, 0)
	for _, size := range tierSizes[:len(tierSizes)-1] {
		blocks := allocMany(t, h, min(300, mib/size), size)
		freeAll(h, blocks)
		for _, b := range blocks {
			fill(b, byte(stateLive))
		}
		testkit.WantPanic(t, "double free", func() { h.Free(blocks[0]) })
		seen := map[mem.Addr]bool{}
		again := allocMany(t, h, len(blocks), size)
		for _, b := range again {
			if seen[mem.AddrOf(b)] || !all(b, 0) {
				t.Fatalf("size %d: a block is handed out twice, or not zeroed", size)
			}
			seen[mem.AddrOf(b)] = true
		}
		freeAll(h, again)
		testkit.Check(t, h.Verify())
	}
}

func TestRacingFreesAreCaughtWhenTheBlockReturnsToItsSpan(t *testing.T) {
	for _, size := range []int{64, 32 * kib} { // the span survives the first Free, or not
		h := open(t, 0)
		alloc(t, h, 64)
		b := alloc(t, h, size)
		blk, _ := h.smallAt(mem.AddrOf(b)) // what the slower goroutine saw
		h.Free(b)
		testkit.WantPanic(t, "double free", func() { h.giveBack([]block{blk}) })
	}
}

func TestCloseReportsLeaksAndEndsTheHeap(t *testing.T) {
	before := Held()
	h := openOn(t, 0, newFakeSystem(t, pageSize))
	var b []byte
	for _, size := range tierSizes {
		b = alloc(t, h, size)
		h.Free(alloc(t, h, size))
	}
	if got, want := Held()-before, h.Stats().Held; got != want {
		t.Errorf("the process holds %d bytes more, and the heap %d", got, want)
	}
	want := fmt.Sprintf("offheap: Close with %d live blocks, of %d bytes in all", len(tierSizes), h.Stats().InUse)
	if err := h.Close(); err == nil || err.Error() != want {
		t.Errorf("Close: got %v, want %s", err, want)
	}

	for _, size := range append([]int{0}, tierSizes...) {
		_, err := h.Alloc(size, 0)
		wantErr(t, err, quarry.ErrClosed)
		_, err = h.AllocUninit(size, 0)
		wantErr(t, err, quarry.ErrClosed)
		_, err = h.Realloc(b, size, 0)
		wantErr(t, err, quarry.ErrClosed)
	}
	err, _ := testkit.Recovered(func() { h.Free(b) }).(error)
	wantErr(t, err, quarry.ErrClosed)
	wantErr(t, h.Verify(), quarry.ErrClosed)
	wantErr(t, h.SetLimit(mib), quarry.ErrClosed)
	h.tick()
	wantErr(t, h.Close(), quarry.ErrClosed)
	h.Trim()
	if s := h.Stats(); s != (quarry.Stats{PeakHeld: s.PeakHeld}) || Held() != before {
		t.Errorf("after Close: %+v, and the process holds %d bytes more", s, Held()-before)
	}
}
