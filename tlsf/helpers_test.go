package tlsf

import (
	"bytes"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// dirty returns n bytes of garbage that start at a multiple of 4096.
func dirty(n int) []byte {
	b := bytes.Repeat([]byte{0xa7}, n+4096)
	return b[-addressOf(b)%4096:][:n:n]
}

func over(t testing.TB, n int) *Heap {
	t.Helper()
	h, err := Over(dirty(n))
	testkit.Check(t, err)
	return h
}

func fromOS(t testing.TB, o Options) *Heap {
	t.Helper()
	h, err := New(o)
	testkit.Check(t, err)
	t.Cleanup(func() {
		h.Reset()
		testkit.Check(t, h.Close())
	})
	return h
}

func alloc(t testing.TB, h *Heap, size, align int) []byte {
	b, err := h.AllocUninit(size, align)
	if err != nil {
		t.Helper()
		t.Fatalf("AllocUninit(%d, %d): %v", size, align, err)
	}
	return b
}

// exhaust allocates all that is free.
func exhaust(t testing.TB, h *Heap) (blocks [][]byte) {
	t.Helper()
	for n := h.LargestFree(); n != 0; n = h.LargestFree() {
		blocks = append(blocks, alloc(t, h, n, 0))
	}
	return blocks
}

func wantOneFreeBlock(t testing.TB, h *Heap) {
	t.Helper()
	testkit.Check(t, h.Verify())
	if blocks := slices.Collect(h.Blocks()); len(blocks) != 1 || !blocks[0].Free || len(blocks[0].Bytes) != h.LargestFree() {
		t.Fatalf("the heap is %d blocks, want one free block of LargestFree bytes", len(blocks))
	}
}
