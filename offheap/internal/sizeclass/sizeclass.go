// Package sizeclass rounds small sizes up to a few dozen classes, and says how
// the blocks of each class are laid out in a span of pages.
//
// Each page has a note of [NoteBytes] outside the span. The notes of a span are
// adjacent, and hold a header, a bit for each block and a state byte for each
// block. In the smallest classes the state bytes do not fit there, and follow
// the last block instead.
package sizeclass

//go:generate go test -run TestTableIsCurrent -update

const (
	// PageShift and PageSize give the unit of which spans are made. It does not
	// depend on the page size of the system.
	PageShift = 12
	PageSize  = 1 << PageShift

	// MaxSize is the size of the largest class.
	MaxSize = 32 << 10

	// NoteBytes is the size of one page's note, and NoteHeader is how much of
	// a span's notes comes before the bits.
	NoteBytes  = 64
	NoteHeader = 24

	// Bound is a power of two above every class number, so that masking an
	// index spares a bounds check.
	Bound = 128
)

// A Class describes the spans of one block size.
type Class struct {
	Size        uint32 // bytes in a block
	Reciprocal  uint32 // 2³² / Size, rounded up, for [Divide]
	Blocks      uint16 // blocks in a span
	Pages       uint8  // pages in a span
	StateInSpan bool   // the state bytes follow the last block
}

// BitWords returns how many 64-bit words hold a bit for each block of a span.
func (c *Class) BitWords() int { return (int(c.Blocks) + 63) >> 6 }

var byLastByte [MaxSize / 8]uint8

func init() {
	class := uint8(1)
	for i := range byLastByte {
		if uint32(i*8) >= Table[class].Size {
			class++
		}
		byLastByte[i] = class
	}
}

// Of returns the smallest class that holds size bytes and whose size is a
// multiple of align, where 0 means 16. It returns 0 if the size is not in
// 1..MaxSize, or the alignment is not a power of two up to PageSize.
func Of(size, align int) uint8 {
	if last := LastByte(size, align); last < MaxSize {
		return Holding(last)
	}
	return 0
}

// LastByte and Holding are the steps of [Of], for a caller that wants no branch
// on its result.
//
// LastByte returns the offset of a request's last byte once its size is rounded
// up to its alignment, or at least MaxSize if the request has no class. That
// rounding is enough: either the result is a class, or the classes around it are
// multiples of a larger power of two.
func LastByte(size, align int) uint {
	mask := uint(15)
	if align != 0 {
		if mask = uint(align - 1); align&(align-1|-2*PageSize) != 0 {
			mask = MaxSize
		}
	}
	return uint(size-1) | mask
}

// Holding returns the smallest class that has a byte at last, which is under MaxSize.
func Holding(last uint) uint8 { return byLastByte[last/8] % Bound }

// Divide returns the index of the block that holds the byte at offset in a
// span, and whether it is the block's first byte. It takes one multiplication:
// the high half of the product is the quotient, and the low half is below the
// reciprocal only if there is no remainder.
func Divide(offset, reciprocal uint32) (index uint32, exact bool) {
	product := uint64(offset) * uint64(reciprocal)
	return uint32(product >> 32), uint32(product) < reciprocal
}
