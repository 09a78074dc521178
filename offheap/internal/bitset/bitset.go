// Package bitset works on ranges of bits in words that the caller owns. A range
// runs from lo up to, but not including, hi, and costs one step for each word.
package bitset

import "math/bits"

// A Set keeps bit i in bit i%64 of word i/64.
type Set []uint64

// Has reports whether bit i is set.
func (s Set) Has(i int) bool { return s[i>>6]>>(i&63)&1 != 0 }

// Add sets bit i.
func (s Set) Add(i int) { s[i>>6] |= 1 << (i & 63) }

// Remove clears bit i.
func (s Set) Remove(i int) { s[i>>6] &^= 1 << (i & 63) }

// AddRange sets the bits of a range.
func (s Set) AddRange(lo, hi int) {
	for ; lo < hi; lo = nextWord(lo) {
		s[lo>>6] |= mask(lo, hi)
	}
}

// RemoveRange clears the bits of a range.
func (s Set) RemoveRange(lo, hi int) {
	for ; lo < hi; lo = nextWord(lo) {
		s[lo>>6] &^= mask(lo, hi)
	}
}

// Count returns how many bits of a range are set.
func (s Set) Count(lo, hi int) int {
	n := 0
	for ; lo < hi; lo = nextWord(lo) {
		n += bits.OnesCount64(s[lo>>6] & mask(lo, hi))
	}
	return n
}

// Next returns the first set bit of a range, or hi if there is none.
func (s Set) Next(lo, hi int) int { return s.next(lo, hi, 0) }

// NextClear returns the first clear bit of a range, or hi if there is none.
func (s Set) NextClear(lo, hi int) int { return s.next(lo, hi, ^uint64(0)) }

func (s Set) next(lo, hi int, invert uint64) int {
	for ; lo < hi; lo = nextWord(lo) {
		if w := (s[lo>>6] ^ invert) >> (lo & 63); w != 0 {
			return min(lo+bits.TrailingZeros64(w), hi)
		}
	}
	return hi
}

// End returns one more than the last set bit of a range, or lo if there is none.
func (s Set) End(lo, hi int) int {
	for ; hi > lo; hi = (hi - 1) &^ 63 {
		if w := s[(hi-1)>>6] << (-hi & 63); w != 0 {
			return max(hi-bits.LeadingZeros64(w), lo)
		}
	}
	return lo
}

func nextWord(i int) int { return i | 63 + 1 }

// mask selects the part of a range that lies in the word of lo.
func mask(lo, hi int) uint64 {
	m := ^uint64(0) << (lo & 63)
	if hi <= lo|63 {
		m &= 1<<(hi&63) - 1
	}
	return m
}
