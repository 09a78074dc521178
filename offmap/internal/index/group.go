package index

import "math/bits"

// groupSlots is 7, so that a group of 8-byte slots fills one cache line.
const groupSlots = 7

// A Group is the unit that a search looks at.
type Group[S any] struct {
	Tags  Tags
	Slots [groupSlots]S
}

// Tags has a byte for each slot of a group. The byte is 0 if the slot is empty.
// Otherwise it is 0x80 plus the low seven bits of the entry's hash.
type Tags uint64

const (
	lowBits  = 0x00_01_01_01_01_01_01_01
	highBits = 0x00_80_80_80_80_80_80_80
)

// Match returns the slots that may hold an entry with this hash. None is empty.
func (t Tags) Match(hash uint64) Set {
	x := uint64(t) ^ lowBits*uint64(uint8(hash)|0x80)
	return Set((x - lowBits) &^ x & highBits)
}

// Full reports whether no slot is empty. A search goes on past a full group.
func (t Tags) Full() bool { return t.empty() == 0 }

// Used returns the slots that hold an entry.
func (t Tags) Used() Set { return Set(t & highBits) }

func (t Tags) empty() Set { return Set(^t & highBits) }

func (t Tags) at(i int) uint8 { return uint8(t >> (8 * uint(i) % 64)) }

func (t *Tags) clear(i int) { *t &^= 0xff << (8 * uint(i) % 64) }

// A Set is some of a group's slots. It is 0 if there are none.
type Set uint64

// First returns the number of the lowest slot.
func (s Set) First() int { return bits.TrailingZeros64(uint64(s)) >> 3 }

// Rest returns the set without its lowest slot.
func (s Set) Rest() Set { return s & (s - 1) }

// take marks an empty slot as used, with the low seven bits of tag, and returns it.
func (g *Group[S]) take(tag uint8) *S {
	i := g.Tags.empty().First()
	g.Tags |= Tags(tag|0x80) << (8 * uint(i) % 64)
	return &g.Slots[i]
}
