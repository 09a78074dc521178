package model

import (
	"bytes"
	"errors"

	"github.com/quarry/quarry/internal/refusal"
)

// checkRefusal judges an error. beside is the size of the block that a Realloc
// was given, which has to fit along with the new one.
func (m *Model) checkRefusal(err error, size, align, beside int) {
	if beside > 0 && m.want.Blocks == 1 {
		// Nothing else can be freed, so the answer must be ErrSize even if the block is
		// small, and it is the span or page around it that leaves no room.
		beside = max(beside, 64<<10)
	}
	limit, never := errors.Is(err, refusal.ErrLimit), errors.Is(err, refusal.ErrSize)
	switch {
	case limit == never:
		m.failf("got %q, want either ErrLimit or ErrSize", err)
	case size == 0 && align <= 16:
		m.failf("got %q, but size 0 needs no memory", err)
	case limit && m.want.Blocks == 0 && align <= 16:
		m.failf("got %q, but there is nothing to free: want ErrSize", err)
	case never && size < m.granted[align]/2-beside: // halved, as rounding may vary near a limit
		m.failf("got %q, but %d bytes were granted before", err, m.granted[align])
	}
	m.checkStats()
}

func (m *Model) checkPlace(b []byte, size, align int) {
	if len(b) != size || cap(b) != size {
		m.failf("got len %d and cap %d", len(b), cap(b))
	}
	if size == 0 {
		return
	}
	if align == 0 {
		align = 16
	}
	start := address(b)
	if start%uintptr(align) != 0 {
		m.failf("address %#x is misaligned", start)
	}
	for i := range m.slots {
		other := m.slots[i].b
		if len(other) != 0 && start < address(other)+uintptr(len(other)) && address(other) < start+uintptr(size) {
			m.failf("%#x overlaps the live block of %d bytes at %#x", start, len(other), address(other))
		}
	}
}

func (m *Model) checkZero(b []byte, from int) {
	if tail := b[from:]; bytes.Count(tail, []byte{0}) != len(tail) {
		m.failf("byte %d is not zero", len(b)-len(bytes.TrimLeft(tail, "\x00")))
	}
}

func (m *Model) checkBlock(blk block) {
	if len(blk.b) == 0 {
		return
	}
	if !stamped(blk.b, blk.stamp) {
		m.failf("by now, the live block of %d bytes at %#x was overwritten", len(blk.b), address(blk.b))
	}
	if got := m.a.UsableSize(blk.b); got != blk.usable {
		m.failf("by now, a live block's UsableSize went from %d to %d", blk.usable, got)
	}
}

// checkStats lets Held move freely, since even a failed call may drain caches.
func (m *Model) checkStats() {
	switch got := m.stats(); {
	case got.Blocks != m.want.Blocks || got.InUse != m.want.InUse:
		m.failf("Stats are %+v, want Blocks:%d InUse:%d", got, m.want.Blocks, m.want.InUse)
	case got.Held < got.InUse || got.PeakHeld < got.Held:
		m.failf("Stats are %+v, want InUse <= Held <= PeakHeld", got)
	case got.PeakHeld < m.want.PeakHeld:
		m.failf("PeakHeld fell from %d to %d", m.want.PeakHeld, got.PeakHeld)
	default:
		m.want = got
	}
}
