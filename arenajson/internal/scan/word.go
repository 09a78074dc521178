// Package scan reads the tokens of a JSON text, eight bytes at a time.
//
// Its functions take the text, which must be at least [MinLen] bytes long, and
// the index of a token. They return the index that follows the token, or [Bad]
// if the token is malformed or of another kind. Any index is safe to pass: the
// bytes outside the text read as zero, which JSON allows nowhere. So a caller
// may pass Bad along and test for it once.
package scan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	// Bad is the index that reports a failure.
	Bad = -1
	// MinLen is the length of the shortest text. Pad a shorter one with spaces.
	MinLen = 8

	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// At returns s[i], or zero if there is no such byte.
func At(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// Word returns the eight bytes from s[i] on, with the first one lowest.
func Word(s string, i int) uint64 {
	last := len(s) - 8
	if uint(i) <= uint(last) {
		return Load(s, i)
	}
	return Load(s, last) >> (uint64(uint(i-last)) * 8)
}

// Load is [Word] for a caller that has checked that s[i:i+8] exists.
func Load(s string, i int) uint64 {
	return binary.LittleEndian.Uint64(window(s, i)[:])
}

// window returns s[i:i+8], for reading only. It is unsafe because the compiler
// would repeat the caller's check, which doubles the cost of the scanning loops.
func window(s string, i int) *[8]byte {
	return (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))
}

// writable returns b[i:i+8], and is unsafe for the same reason.
func writable(b []byte, i int) *[8]byte {
	return (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))
}

// FirstSet returns the index of the first byte of w that is not zero.
func FirstSet(w uint64) int { return int(uint(bits.TrailingZeros64(w)) / 8) }
