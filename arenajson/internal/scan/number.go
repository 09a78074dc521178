package scan

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/quarry/quarry/internal/goruntime"
)

// maxDigits is how many decimal digits always fit in a uint64.
const maxDigits = 19

// nonDigits marks the first byte of w that is over 9, by its high bit. The
// caller has turned the characters of w into values, by an exclusive or with '0'.
func nonDigits(w uint64) uint64 { return (w + 0x76*ones | w) & highs }

// eight returns the number whose eight decimal digits are the bytes of w.
func eight(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	w = w * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return w * (10000<<32 + 1) >> 32
}

// leading returns the number whose digits are the first n bytes of w, for n < 8.
func leading(w uint64, n int) uint64 { return eight(w << 8 << (uint(56-8*n) & 63)) }

var tens = [8]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// digits appends a run of digits, which may be empty, to v. The result wraps around.
func digits(s string, i int, v uint64) (uint64, int) {
	for {
		w := Word(s, i) ^ '0'*ones
		if m := nonDigits(w); m != 0 {
			n := FirstSet(m)
			return v*tens[n&7] + leading(w, n), i + n
		}
		v = v*1e8 + eight(w)
		i += 8
	}
}

// Uint reads a number that has no sign, fraction or exponent, and fits in 64 bits.
func Uint(s string, i int) (v uint64, next int) {
	w := Word(s, i) ^ '0'*ones
	switch m := nonDigits(w); {
	case m&0x8080 == 0x8000:
		v, next = w&0xF, i+1
	case byte(w)-1 >= 9:
		return 0, Bad
	case m != 0:
		n := FirstSet(m)
		v, next = leading(w, n), i+n
	default:
		v, w = eight(w), Word(s, i+8)^'0'*ones
		if m = nonDigits(w); m == 0 {
			return longUint(s, i, v)
		}
		n := FirstSet(m)
		v, next = v*tens[n&7]+leading(w, n), i+8+n
	}
	if continuesNumber(At(s, next)) {
		return 0, Bad
	}
	return v, next
}

// longUint is Uint for sixteen digits or more, of which the first eight make v.
func longUint(s string, i int, v uint64) (uint64, int) {
	v, next := digits(s, i+8, v)
	if n := next - i; n > maxDigits+1 || n > maxDigits && s[i:next] > "18446744073709551615" || continuesNumber(At(s, next)) {
		return 0, Bad
	}
	return v, next
}

// continuesNumber reports whether c starts a fraction or an exponent.
func continuesNumber(c byte) bool { return c == '.' || c|0x20 == 'e' }

// Int is like [Uint], for a number that fits in an int64.
func Int(s string, i int) (int64, int) {
	if At(s, i) == '-' {
		v, next := Uint(s, i+1)
		if v > 1<<63 {
			return 0, Bad
		}
		return -int64(v), next
	}
	v, next := Uint(s, i)
	if v >= 1<<63 {
		return 0, Bad
	}
	return int64(v), next
}

// SkipNumber checks and passes over a number.
func SkipNumber(s string, i int) int {
	if At(s, i) == '-' {
		i++
	}
	if At(s, i) == '0' {
		i++
	} else {
		i = skipDigits(s, i)
	}
	if At(s, i) == '.' {
		i = skipDigits(s, i+1)
	}
	if At(s, i)|0x20 == 'e' {
		if c := At(s, i+1); c == '+' || c == '-' {
			i++
		}
		i = skipDigits(s, i+1)
	}
	return i
}

// skipDigits passes over one digit or more.
func skipDigits(s string, start int) (i int) {
	goruntime.Inline(func() {
		var m uint64
		for i = start - 8; m == 0; m = nonDigits(Word(s, i) ^ '0'*ones) {
			i += 8
		}
		if i += FirstSet(m); i == start {
			i = Bad
		}
	})
	return i
}

// Float reads a number that a float64 can hold, and rounds it to nearest.
func Float(s string, start int) (f float64, next int) {
	i, high := start, uint64(0) // high is added to the result's sign and exponent
	if At(s, i) == '-' {
		i, high = i+1, 1<<63
	}
	// The whole part is mostly so short that a plain loop is the fastest.
	var mantissa, w uint64
	first, exp := i, 0
	for uint(i) < uint(len(s)) && s[i]-'0' <= 9 {
		mantissa = mantissa*10 + uint64(s[i]-'0')
		if i++; i-first == 4 {
			mantissa, i = digits(s, i, mantissa)
			break
		}
	}
	if i-first != 1 && (i == first || s[first] == '0') {
		return 0, Bad
	}
	if At(s, i) == '.' {
		i++
		// This is digits, without the cost of a call.
		for exp = i; ; mantissa, i = mantissa*1e8+eight(w), i+8 {
			w = Word(s, i) ^ '0'*ones
			if m := nonDigits(w); m != 0 {
				n := FirstSet(m)
				mantissa, i = mantissa*tens[n&7]+leading(w, n), i+n
				break
			}
		}
		if exp -= i; exp == 0 {
			return 0, Bad
		}
	}
	if i-first > maxDigits {
		for c := s[first]; (c == '0' || c == '.') && i-first > maxDigits; c = s[first] {
			first++ // leading zeros take no room in the mantissa
		}
		if i-first > maxDigits {
			return parseFloat(s, start, 64)
		}
	}
	if At(s, i)|0x20 == 'e' {
		c := At(s, i+1)
		if i++; c == '+' || c == '-' {
			i++
		}
		w = Word(s, i) ^ '0'*ones
		n := FirstSet(nonDigits(w))
		if n == 0 || n == 8 {
			return parseFloat(s, start, 64)
		}
		if i += n; c == '-' {
			exp -= int(leading(w, n))
		} else {
			exp += int(leading(w, n))
		}
	}

	switch {
	case mantissa>>53 == 0 && uint(-exp) < uint(len(exactTens)):
		f = float64(int64(mantissa)) / exactTens[-exp] // exact operands, so one rounding
	case mantissa == 0 || uint(exp+maxPower) >= uint(len(powers)):
		return parseFloat(s, start, 64)
	default:
		// The exact product lies between top and top+2. If both round to the
		// same float64, then so does it.
		power, shift := &powers[exp+maxPower], bits.LeadingZeros64(mantissa)
		top, _ := bits.Mul64(mantissa<<(uint(shift)&63), power.fraction)
		top >>= 1
		if f = float64(int64(top)); f != float64(int64(top+2)) {
			return parseFloat(s, start, 64)
		}
		high += uint64(power.exp+65-int64(shift)) << 52
	}
	return math.Float64frombits(math.Float64bits(f) + high), i
}

// Float32 is like [Float], for a float32.
func Float32(s string, i int) (float32, int) {
	f, next := Float(s, i)
	// Rounding twice goes wrong only for a float64 halfway between two float32s.
	// The range check leaves overflow and subnormals to strconv too.
	if abs := math.Abs(f); math.Float64bits(f)&(1<<29-1) == 1<<28 || abs > 1e38 || abs < 1e-37 && abs != 0 {
		f, next = parseFloat(s, i, 32)
	}
	return float32(f), next
}

func parseFloat(s string, i, size int) (float64, int) {
	next := SkipNumber(s, i)
	if next == Bad {
		return 0, Bad
	}
	f, err := strconv.ParseFloat(s[i:next], size)
	if err != nil {
		return 0, Bad
	}
	return f, next
}

// exactTens holds the powers of ten that a float64 holds exactly.
var exactTens = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// maxPower is the largest n for which 5^n fits in a uint64.
const maxPower = 27

// A power is fraction × 2^exp, where the top bit of fraction is set.
type power struct {
	fraction uint64
	exp      int64
}

// powers holds 10^-maxPower to 10^maxPower, rounded down.
var powers = func() (table [2*maxPower + 1]power) {
	for n, five := 0, uint64(1); n <= maxPower; n, five = n+1, five*5 {
		shift := bits.LeadingZeros64(five)
		table[maxPower+n] = power{five << shift, int64(n - shift)}
		if n > 0 {
			inverse, _ := bits.Div64(1<<63, 0, five<<shift)
			table[maxPower-n] = power{inverse, int64(shift - n - 127)}
		}
	}
	return table
}()
