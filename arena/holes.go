package arena

import "math/bits"

// holes is a set of the numbers below some size, in which the next number that is
// missing can be found in logarithmic time. It is a series of bitmaps. The first
// has a bit for each number, and each later one has a bit for each word of the one
// before, which is set if that word is full. A last bitmap of one word is left out.
type holes []uint32

const holeBits = 32

func wordsFor(size int) int { return (size + holeBits - 1) / holeBits }

// holeWords returns the length of the holes for a size.
func holeWords(size int) (n int) {
	for ; size > holeBits; size = wordsFor(size) {
		n += wordsFor(size)
	}
	return n
}

func (h holes) add(size, i int) {
	for ; len(h) > 0; h, size, i = h[wordsFor(size):], wordsFor(size), i/holeBits {
		if h[i/holeBits] |= 1 << uint(i%holeBits); ^h[i/holeBits] != 0 {
			return
		}
	}
}

func (h holes) remove(size, i int) {
	for ; len(h) > 0; h, size, i = h[wordsFor(size):], wordsFor(size), i/holeBits {
		wasFull := ^h[i/holeBits] == 0
		if h[i/holeBits] &^= 1 << uint(i%holeBits); !wasFull {
			return
		}
	}
}

// skip returns the first number from i on that may be missing from the set, or at
// least size if there is none.
func (h holes) skip(size, i int) int {
	for len(h) > 0 && i < size {
		if missing := ^h[i/holeBits] >> uint(i%holeBits); missing != 0 {
			return i + bits.TrailingZeros32(missing)
		}
		i = h[wordsFor(size):].skip(wordsFor(size), i/holeBits+1) * holeBits
	}
	return i
}
