package tlsf

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestEveryRegionSizeAndStartWorksOrIsRefused(t *testing.T) {
	mem := dirty(256)
	for start := 32; start < 64; start++ {
		for size := range 130 {
			copy(mem, bytes.Repeat([]byte{0xa7}, len(mem)))
			h, err := Over(mem[start : start+size])
			if err != nil {
				if size >= 55 || !errors.Is(err, quarry.ErrSize) {
					t.Fatalf("%d bytes at %d: %v", size, start, err)
				}
				continue
			}
			b, err := h.Alloc(h.LargestFree(), 0)
			testkit.Check(t, err)
			testkit.Check(t, h.Verify())
			h.Free(b)
			wantOneFreeBlock(t, h)
			outside := slices.Concat(mem[:start], mem[start+size:])
			if len(b) < size-46 || bytes.Count(outside, []byte{0xa7}) != len(outside) {
				t.Fatalf("%d bytes at %d: a block of %d, and outside the region %x", size, start, len(b), outside)
			}
		}
	}
}

func TestBadOptionsAreErrSize(t *testing.T) {
	for _, o := range []Options{
		{}, {Size: 47}, {MaxSize: 47}, {Size: -1, MaxSize: 4096}, {Size: 4096, MaxSize: -1},
		{Size: math.MaxInt64}, {Size: 4096, MaxSize: math.MaxInt64}, {Size: maxRegion}, {Size: 1<<41 + 4096},
	} {
		if h, err := New(o); h != nil || !errors.Is(err, quarry.ErrSize) {
			t.Errorf("New(%+v): %v", o, err)
		}
	}
}

func TestAHeapGrowsToMaxSizeAndNoFurther(t *testing.T) {
	for _, size := range []int64{0, 48, 4000, 65536} {
		for _, extra := range []int64{-1, 0, 15, 16, 32, 48, minGrowth, minGrowth + 16, minGrowth + 32, 300_001} {
			o := Options{Size: size, MaxSize: max(size+extra, 48)}
			h, most := fromOS(t, o), max(o.Size, o.MaxSize)&^15
			var blocks [][]byte
			for _, n := range []int{1000, 24} {
				for b, err := h.Alloc(n, 0); err == nil; b, err = h.Alloc(n, 0) {
					blocks = append(blocks, b)
				}
			}
			if s := h.Stats(); s.Held != most || s.PeakHeld != most || h.LargestFree() != 0 {
				t.Errorf("%+v: when full, %+v", o, s)
			}
			for _, b := range blocks {
				h.Free(b)
			}
			wantOneFreeBlock(t, h)
			alloc(t, h, int(most)-24, 0)
		}
	}
}

func TestAFailedRequestDoesNotGrowTheHeap(t *testing.T) {
	h := fromOS(t, Options{Size: 4096, MaxSize: 1 << 20})
	alloc(t, h, 2000, 0)
	want := h.Stats()
	for size, wantErr := range map[int]error{1<<20 - 24: quarry.ErrLimit, 1<<20 - 23: quarry.ErrSize} {
		if _, err := h.Alloc(size, 0); !errors.Is(err, wantErr) || h.Stats() != want || want.Held != 4096 {
			t.Errorf("Alloc(%d): %v, and %+v", size, err, h.Stats())
		}
	}
}

func TestOverlappingRegionsAreRefused(t *testing.T) {
	mem := dirty(4096)
	h, err := Over(mem[1000:2000])
	testkit.Check(t, err)
	testkit.Check(t, h.AddRegion(mem[3000:]))
	for _, r := range [][]byte{mem, mem[:1001], mem[1000:2000], mem[1999:2500], mem[2000:3001], alloc(t, h, 100, 0)} {
		if err := h.AddRegion(r); err == nil || !strings.Contains(err.Error(), "overlaps") {
			t.Errorf("a region of %d bytes: %v", len(r), err)
		}
	}
	testkit.Check(t, h.AddRegion(mem[2000:3000]))
	testkit.Check(t, h.Verify())
}

func TestThousandsOfRegions(t *testing.T) {
	const n = 1500
	mem := dirty(n * 64)
	h := over(t, 64)
	for i := range n {
		testkit.Check(t, h.AddRegion(mem[i*7%n*64:][:64]))
	}
	blocks := exhaust(t, h)
	if len(blocks) != n+1 {
		t.Errorf("%d blocks in %d regions", len(blocks), n+1)
	}
	for _, b := range blocks {
		h.Free(b)
	}
	testkit.Check(t, h.Verify())
	testkit.Check(t, h.Close())
}

func TestResetFreesEverythingAndKeepsTheMemory(t *testing.T) {
	h := fromOS(t, Options{MaxSize: 1 << 20})
	for range 100 {
		alloc(t, h, 3000, 64)
	}
	held := h.Stats().Held
	h.Reset()
	wantOneFreeBlock(t, h)
	if got, want := h.Stats(), (quarry.Stats{Held: held, PeakHeld: held}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCloseCountsLiveBlocksAndEndsTheHeap(t *testing.T) {
	h, err := New(Options{Size: 4096})
	testkit.Check(t, err)
	alloc(t, h, 1, 0)
	b := alloc(t, h, 1, 0)
	if err := h.Close(); err == nil || !strings.Contains(err.Error(), "2 live blocks") {
		t.Errorf("Close: %v", err)
	}
	h.Reset()
	_, errAlloc := h.Alloc(1, 0)
	_, errRealloc := h.Realloc(b, 100, 0)
	for i, err := range []error{errAlloc, errRealloc, h.AddRegion(dirty(100)), h.Verify(), h.Close()} {
		if !errors.Is(err, quarry.ErrClosed) {
			t.Errorf("call %d after Close: %v", i, err)
		}
	}
	testkit.WantPanic(t, "closed", func() { h.Free(b) })
	if s := h.Stats(); s != (quarry.Stats{PeakHeld: 4096}) || h.LargestFree() != 0 || len(slices.Collect(h.Blocks())) != 0 {
		t.Errorf("after Close: %+v", s)
	}
}

func TestBlocksPanicsIfTheHeapChanges(t *testing.T) {
	h := fromOS(t, Options{Size: 4096})
	alloc(t, h, 1, 0)
	testkit.WantPanic(t, "changed", func() {
		for b := range h.Blocks() {
			h.Free(b.Bytes)
		}
	})
	for range h.Blocks() {
		h.Reset()
		break // allowed, as the walk goes no further
	}
}

func TestEveryRegionIsTriedBeforeFailingOrGrowing(t *testing.T) {
	h := fromOS(t, Options{Size: 48, MaxSize: 1 << 20})
	aligned := dirty(8192)[4096-64:][:200]
	for _, r := range [][]byte{dirty(1000), aligned, dirty(3000), dirty(2000)} {
		testkit.Check(t, h.AddRegion(r))
	}
	held := h.Stats().Held
	if b := alloc(t, h, 100, 4096); addressOf(b) != addressOf(aligned[64:]) {
		t.Errorf("the aligned block is at %p, outside the one region that has such an address", b)
	}
	for _, size := range []int{2900, 1900, 900} {
		alloc(t, h, size, 0)
	}
	if got := h.Stats().Held; got != held {
		t.Errorf("the heap grew from %d to %d", held, got)
	}
	testkit.Check(t, h.Verify())
}
