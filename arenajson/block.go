package arenajson

import "github.com/quarry/quarry/arena"

// A block is the memory that short strings are cut from. The decoder has its own
// so that it can copy a string while it scans it, with no call for each one.
//
// The bytes before used belong to strings, and are never written again. A block
// of stable strings is on the heap, and serves one call after another. With
// ArenaStrings a block is in the arena, and is dropped when the call ends.
type block struct {
	bytes   []byte
	used    int
	charged int // how much of used the arena has counted
}

const (
	// blockSize is the most that a stable string which is kept holds on to.
	blockSize = 4 << 10
	// maxShort is the longest string that starts a new block.
	maxShort = blockSize / 8
)

// block returns the block for the next string.
func (d *decoder) block() *block {
	if d.ArenaStrings {
		return &d.inArena
	}
	return &d.stable
}

// keep returns a copy of s that may be stored in the destination.
func (d *decoder) keep(s string) string {
	b := d.block()
	switch {
	case s == "":
		return ""
	case len(s) <= len(b.bytes)-b.used:
	case len(s) <= maxShort:
		d.newBlock(len(s))
	case d.ArenaStrings:
		return arena.NewString(d.arena, s)
	default:
		return arena.StableString(d.arena, s)
	}
	return b.cut(copy(b.bytes[b.used:], s))
}

// newBlock makes room for a string of n bytes, and for those that follow it.
func (d *decoder) newBlock(n int) {
	if !d.ArenaStrings {
		d.chargeStrings()
		d.stable = block{bytes: make([]byte, blockSize)}
		return
	}
	// The arena counts the whole block, so it is small beside the text and the Limit.
	size := min(len(d.text)/2, blockSize)
	if d.limit > 0 {
		size = int(min(int64(size), d.limit/32))
	}
	d.inArena = block{bytes: d.makeBytes(max(size, n))}
}

// chargeStrings counts the latest stable strings toward the arena's Limit.
func (d *decoder) chargeStrings() {
	if b := &d.stable; b.used > b.charged {
		d.arena.Charge(b.used - b.charged)
		b.charged = b.used
	}
}
