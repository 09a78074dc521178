package tlsf

import (
	"math/bits"

	"github.com/quarry/quarry/internal/goruntime"
)

const (
	subBits     = 5
	subClasses  = 1 << subBits // second-level lists under each first-level bit
	levels      = 32           // first-level bits: enough for any size in a header
	classes     = levels * subClasses
	linearLimit = 2 * subClasses * granule // below this, each size has a class to itself
)

// A class is the number of a free list. Its high bits are the first level, and
// its low subBits the second. No block is small enough for class 0, so 0 means none.
//
// Expressions such as c%classes in this package never change the value. They prove
// to the compiler that an index is in range, so that it drops the bounds check.
type class uint

func classOf(size offset) class {
	if size < linearLimit {
		return class(size / granule)
	}
	shift := class(bits.Len(uint(size)) - 1 - subBits)
	return shift*subClasses + class(size>>(shift%bits.UintSize)) - 4*subClasses
}

// marker is what the first block in c has as its prev link. It lets Free find the
// block's list without computing its class. It is odd, and no real link is.
func (c class) marker() offset { return offset(2*c + 1) }

// An index finds free blocks by size. Its lists refer to a block by its end.
type index struct {
	first  uint32         // bit i: second[i] is not 0
	second [levels]uint32 // bit j of word i: list i*subClasses+j is not empty
	heads  [classes]offset
}

// above returns the first class after c that has a block, or 0.
func (x *index) above(c class) class {
	level := c / subClasses % levels
	m := x.second[level] & (^uint32(1) << (c % subClasses))
	if m == 0 {
		m = x.first & (^uint32(1) << level)
		if m == 0 {
			return 0
		}
		level = class(bits.TrailingZeros32(m))
		m = x.second[level%levels]
	}
	return level*subClasses + class(bits.TrailingZeros32(m))
}

// top returns the last class that has a block, or 0.
func (x *index) top() class {
	if x.first == 0 {
		return 0
	}
	level := bits.Len32(x.first) - 1
	return class(level*subClasses + bits.Len32(x.second[level]) - 1)
}

// push makes the block that ends at end, with trailer t, the first in c.
func (x *index) push(m memory, c class, end offset, t *trailer) {
	next := x.heads[c%classes]
	x.heads[c%classes] = end
	t.next = next
	t.prev = c.marker()
	if next != 0 {
		m.trailer(next).prev = end
		return
	}
	x.second[c/subClasses%levels] |= 1 << (c % subClasses)
	x.first |= 1 << (c / subClasses % levels)
}

// pop removes the first block in c, given the one after it.
func (x *index) pop(m memory, c class, next offset) {
	x.heads[c%classes] = next
	if next != 0 {
		m.trailer(next).prev = c.marker()
		return
	}
	level := c / subClasses % levels
	if x.second[level] &^= 1 << (c % subClasses); x.second[level] == 0 {
		x.first &^= 1 << level
	}
}

// remove takes the block with trailer t off its list.
func (x *index) remove(m memory, t *trailer) {
	goruntime.Inline(func() {
		if t.prev&1 != 0 { // a marker, so the block is the first in its class
			x.pop(m, class(t.prev/2), t.next)
			return
		}
		m.trailer(t.prev).next = t.next
		if t.next != 0 {
			m.trailer(t.next).prev = t.prev
		}
	})
}
