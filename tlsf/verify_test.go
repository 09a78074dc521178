package tlsf

import (
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// sample returns a heap of seven 48-byte blocks, of which 1, 3 and 5 are free,
// with the address of each and of the closing header.
func sample(t *testing.T) (h *Heap, p [8]offset) {
	h = over(t, granule+7*48)
	for i := range 7 {
		p[i] = h.current.offsetOf(alloc(t, h, 40, 0))
	}
	p[7] = p[6] + 48
	for i := 1; i < 7; i += 2 {
		h.Free(h.current.bytes(p[i], 1))
	}
	testkit.Check(t, h.Verify())
	return h, p
}

func TestVerifyNoticesEveryFlippedBitOfMetadata(t *testing.T) {
	h, p := sample(t)
	flip := func(what string, mem []byte) {
		for bit := range 8 * len(mem) {
			mem[bit/8] ^= 1 << (bit % 8)
			if h.Verify() == nil {
				t.Errorf("bit %d of a %s went unnoticed", bit, what)
			}
			mem[bit/8] ^= 1 << (bit % 8)
		}
	}
	const trailerSize = 3 * (4 << (^offset(0) >> 63))
	for i := range p {
		flip("header", h.current.bytes(p[i]-headerSize, headerSize))
		if i > 0 && i%2 == 0 {
			flip("trailer", h.current.bytes(p[i]-minBlock, trailerSize))
		}
	}
	testkit.Check(t, h.Verify())
}

func TestVerifyNamesTheBrokenInvariant(t *testing.T) {
	c := classOf(48)
	for _, test := range []struct {
		want    string
		corrupt func(h *Heap, p [8]offset)
	}{
		{"overwritten", func(h *Heap, p [8]offset) { *h.current.header(p[2]) = 0 }},
		{"impossible size", func(h *Heap, p [8]offset) { *h.current.header(p[6]) += 16 }},
		{"whether the one before", func(h *Heap, p [8]offset) { *h.current.header(p[2]) &^= prevFreeBit }},
		{"follows another", func(h *Heap, p [8]offset) { *h.current.header(p[2]) |= freeBit }},
		{"end with its size", func(h *Heap, p [8]offset) { h.current.trailer(p[2]).size = 32 }},
		{"totals", func(h *Heap, _ [8]offset) { h.blocks++ }},
		{"stale size", func(h *Heap, _ [8]offset) {
			testkit.Check(t, h.AddRegion(dirty(100)))
			h.byRoom[1-h.current.rank].room++
		}},
		{"totals", func(h *Heap, _ [8]offset) { h.used -= 16 }},
		{"bitmaps", func(h *Heap, _ [8]offset) { h.current.free.first |= 4 }},
		{"bitmaps", func(h *Heap, _ [8]offset) { h.current.free.first = 0 }},
		{"bitmaps", func(h *Heap, _ [8]offset) { h.current.free.second[0] |= 1 << 9 }},
		{"bitmaps", func(h *Heap, _ [8]offset) { h.current.free.heads[c] = 0 }},
		{"no list", func(h *Heap, p [8]offset) { h.current.free.remove(h.current.memory, h.current.trailer(p[4])) }},
		{"listed twice", func(h *Heap, p [8]offset) { h.current.trailer(p[2]).next = p[6] }},
		{"ends no free block", func(h *Heap, p [8]offset) { h.current.free.heads[c] = p[1] }},
		{"back link", func(h *Heap, p [8]offset) { h.current.trailer(p[2]).prev = p[6] }},
		{"another size", func(h *Heap, p [8]offset) {
			h.current.free.remove(h.current.memory, h.current.trailer(p[4]))
			h.current.free.push(h.current.memory, c+1, p[4], h.current.trailer(p[4]))
		}},
	} {
		h, p := sample(t)
		test.corrupt(h, p)
		if err := h.Verify(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", err, test.want)
		}
	}
}
