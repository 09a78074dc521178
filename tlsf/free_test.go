package tlsf

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// wantRefused checks that each method that takes a block panics on b, and leaves
// both the heap and its memory as they were.
func wantRefused(t *testing.T, h *Heap, b []byte, onFree, otherwise string) {
	t.Helper()
	stats, free, mem := h.Stats(), h.current.free, bytes.Clone(h.current.whole)
	testkit.WantPanic(t, onFree, func() { h.Free(b) })
	testkit.WantPanic(t, otherwise, func() { _, _ = h.Realloc(b, 10, 0) })
	testkit.WantPanic(t, otherwise, func() { h.UsableSize(b) })
	if h.Stats() != stats || h.current.free != free || !bytes.Equal(mem, h.current.whole) {
		t.Error("the refused calls changed the heap")
	}
}

func TestDoubleFreeIsCaughtHoweverTheBlockMerged(t *testing.T) {
	for _, order := range [][]int{{1}, {0, 1}, {1, 0}, {2, 1}, {1, 2}, {0, 2, 1}, {1, 0, 2, 3}} {
		h := over(t, 1024)
		blocks := [][]byte{alloc(t, h, 1, 0), alloc(t, h, 1, 0), alloc(t, h, 100, 0), alloc(t, h, 1, 0)}
		for _, i := range order {
			h.Free(blocks[i])
		}
		for _, i := range order {
			wantRefused(t, h, blocks[i], "double free", "use after free") //quarryvet:ignore the stale use is the test
		}
	}
}

func TestForeignFreeIsCaught(t *testing.T) {
	mem := dirty(4096)
	h, err := Over(mem[1024:2048])
	testkit.Check(t, err)
	var onStack [32]byte
	for _, b := range [][]byte{mem, mem[1024:], mem[2048:], onStack[:], alloc(t, over(t, 100), 8, 0)} {
		wantRefused(t, h, b, "foreign", "foreign")
	}
}

func TestInteriorFreeIsCaughtWhateverTheBlockHolds(t *testing.T) {
	h := over(t, 512)
	b := alloc(t, h, h.LargestFree(), 0)
	rng := rand.New(rand.NewPCG(3, 3))
	for _, word := range []func() uint64{
		func() uint64 { return 0 },
		func() uint64 { return 32 }, // a chain of plausible sizes
		func() uint64 { return 1<<64 - 1 },
		rng.Uint64,
	} {
		for i := 0; i < len(b); i += 8 {
			binary.NativeEndian.PutUint64(b[i:], word())
		}
		for i := 1; i < len(b); i += 1 + i%2*6 { // 1, 8, 9, 16, …
			wantRefused(t, h, b[i:], "interior", "interior")
		}
	}
}

func TestStaleHeadersInsideANewBlockAreNotBelieved(t *testing.T) {
	for name, release := range map[string]func(h *Heap, a, b []byte){
		"Free":  func(h *Heap, a, b []byte) { h.Free(a); h.Free(b) },
		"Reset": func(h *Heap, _, _ []byte) { h.Reset() },
	} {
		t.Run(name, func(t *testing.T) {
			h := over(t, 1024)
			a, b := alloc(t, h, 100, 0), alloc(t, h, 100, 0)
			release(h, a, b)
			wantRefused(t, h, b, "double free", "use after free")
			alloc(t, h, 500, 0)
			wantRefused(t, h, b, "interior", "interior")
		})
	}
}

func TestBlocksOfANestedHeapAreNotTheOuterHeaps(t *testing.T) {
	outer := over(t, 2048)
	inner, err := Over(alloc(t, outer, 1024, 0))
	testkit.Check(t, err)
	wantRefused(t, outer, alloc(t, inner, 100, 0), "interior", "interior")
}

func TestAnOverrunIntoTheNextHeaderStopsBothFrees(t *testing.T) {
	h := over(t, 1024)
	a, b := alloc(t, h, 24, 0), alloc(t, h, 24, 0)
	copy(h.current.bytes(h.current.offsetOf(a), 32), "thirty-two bytes in room for 24!")
	wantRefused(t, h, a, "overwritten", "overwritten")
	wantRefused(t, h, b, "overwritten", "overwritten")
}

func TestAnySliceFromTheStartFreesTheBlock(t *testing.T) {
	h := over(t, 1024)
	h.Free(alloc(t, h, 100, 0)[:0])
	h.Free(alloc(t, h, 100, 0)[:7:7])
	h.Free(nil)
	if n := h.UsableSize(nil); n != 0 {
		t.Errorf("UsableSize(nil) = %d", n)
	}
	wantOneFreeBlock(t, h)
}
