package main

import (
	"encoding/binary"
	"math/bits"
)

// The helpers here inline, and test their bounds in forms that let the compiler
// drop its own checks.

// ones times a byte is a word with that byte in all eight places.
const ones = 0x0101010101010101

// at returns b[i], or 0 past the end. JSON allows a 0 nowhere, so callers need
// no test of their own for the end.
func at(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// word returns the eight bytes from i on, the first in the lowest place, or 0 if
// there are fewer.
func word(b []byte, i int) uint64 {
	if i >= 0 && i < len(b)-7 {
		return binary.LittleEndian.Uint64(b[i : i+8])
	}
	return 0
}

// firstByte returns the place of the lowest byte of w that is not 0, or 8.
func firstByte(w uint64) int { return bits.TrailingZeros64(w) >> 3 }

var isSpace = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}

// skipSpace returns the first byte from i on that is not white space, or 0 at
// the end, and its position. It skips indentation a word at a time.
func skipSpace(b []byte, i int) (byte, int) {
	for uint(i) < uint(len(b)) {
		if c := b[i]; c > ' ' || !isSpace[c] {
			return c, i
		}
		i += firstByte((word(b, i) ^ ' '*ones) &^ 0xFF) // b[i] and the spaces after it
	}
	return 0, i
}

// specials returns a word whose lowest set bit, if any, lies in the first byte
// of w that is a quote, a backslash or a control character.
//
// Subtracting n from a byte sets its top bit if the byte was less than n.
// Flipping bit 1 moves the quote, 0x22, next to the control characters, so one
// subtraction finds them all. Borrows disturb only later bytes.
func specials(w uint64) uint64 {
	quoteOrControl := (w ^ 0x02*ones) - 0x21*ones
	backslash := (w ^ '\\'*ones) - ones
	return (quoteOrControl | backslash) &^ w & (0x80 * ones)
}

// skipPlain returns the position of the first quote, backslash or control
// character from i on. In the last seven bytes of b it may stop short.
func skipPlain(b []byte, i int) int {
	for ; ; i += 8 {
		if m := specials(word(b, i)); m != 0 {
			return i + firstByte(m)
		}
	}
}
