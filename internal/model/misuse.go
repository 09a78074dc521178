package model

import (
	"errors"
	"math"
	"math/bits"

	"github.com/quarry/quarry/internal/refusal"
)

var impossible = []struct{ size, align int }{
	{-1, 0}, {-16, 16}, {math.MinInt, 0},
	{math.MaxInt, 0}, {math.MaxInt, 1}, {math.MaxInt - 7, 8}, {math.MaxInt - 15, 0},
	{math.MaxInt - 31, 0}, {math.MaxInt - 63, 4096}, {math.MaxInt, 1 << (bits.UintSize - 2)},
	{8, 3}, {8, 24}, {8, -1}, {8, -16}, {8, math.MinInt}, {8, math.MaxInt},
}

// Impossible makes every kind of request that can never succeed, both for a new
// block and for the one in slot.
func (m *Model) Impossible(slot uint8) {
	for _, r := range impossible {
		m.refuse(slot, r.size, r.align)
	}
}

func (m *Model) refuse(slot uint8, size, align int) {
	check := func(_ []byte, err error) {
		if err == nil {
			m.failf("succeeded, want ErrSize")
		}
		if !errors.Is(err, refusal.ErrSize) || errors.Is(err, refusal.ErrLimit) {
			m.failf("got %q, want ErrSize", err)
		}
		m.checkStats()
	}
	m.call = call{"Alloc", size, align, true}
	check(m.a.Alloc(size, align))
	m.call.name = "AllocUninit"
	check(m.a.AllocUninit(size, align))
	m.call.name = "Realloc"
	check(m.a.Realloc(m.slots[slot].b, size, align))
	m.checkBlock(m.slots[slot])
}

// Misuse makes a foreign Free, and interior and double ones of the block in
// slot, which it frees. Each must panic and change nothing.
func (m *Model) Misuse(slot uint8) {
	// The margin is for an allocator that looks for a header in front.
	m.mustPanic("foreign Free", make([]byte, 512)[256:])
	b := m.slots[slot].b
	for _, offset := range []int{1, 8, 16, 64, len(b) / 2, len(b) - 1} {
		if 0 < offset && offset < len(b) {
			m.mustPanic("interior Free", b[offset:])
		}
	}
	m.Free(slot, len(b))
	if len(b) != 0 {
		m.mustPanic("double Free", b)
	}
	m.Audit()
}

func (m *Model) mustPanic(name string, b []byte) {
	m.call = call{name: name}
	defer func() {
		if recover() == nil {
			m.failf("did not panic")
		}
		m.checkStats()
	}()
	m.a.Free(b)
}
