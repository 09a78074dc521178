package scan

import (
	"math"
	"math/bits"
	"strconv"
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

var tens = [8]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// digits appends a run of digits, which may be empty, to v. The result wraps around.
func digits(s string, i int, v uint64) (uint64, int) {
	for {
		w := Word(s, i) ^ '0'*ones
		if m := nonDigits(w); m != 0 {
			n := firstSet(m) & 7
			return v*tens[n] + eight(w<<8<<(uint(56-8*n)&63)), i + n
		}
		v = v*1e8 + eight(w)
		i += 8
	}
}

// Uint reads a number that has no sign, fraction or exponent, and fits in 64 bits.
func Uint(s string, i int) (v uint64, next int) {
	w := Word(s, i) ^ '0'*ones
	if m := nonDigits(w); m&0x80 != 0 {
		return 0, Bad
	} else if m&0x8000 != 0 {
		v, next = w&0xF, i+1
	} else if byte(w) == 0 {
		return 0, Bad
	} else if m != 0 {
		n := firstSet(m)
		v, next = eight(w<<(uint(64-8*n)&63)), i+n
	} else if v, next = digits(s, i+8, eight(w)); next-i > maxDigits {
		if next-i > maxDigits+1 || s[i:next] > "18446744073709551615" {
			return 0, Bad
		}
	}
	if c := At(s, next); c == '.' || c|0x20 == 'e' {
		return 0, Bad
	}
	return v, next
}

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
func skipDigits(s string, start int) int {
	for i := start; ; i += 8 {
		if m := nonDigits(Word(s, i) ^ '0'*ones); m != 0 {
			if i += firstSet(m); i == start {
				return Bad
			}
			return i
		}
	}
}

// Float reads a number that a float64 can hold, and rounds it to nearest.
func Float(s string, start int) (f float64, next int) {
	i := start
	negative := At(s, i) == '-'
	if negative {
		i++
	}
	// The whole part is mostly short, so that a plain loop is the fastest.
	first := i
	var mantissa uint64
	for uint(i) < uint(len(s)) && s[i]-'0' <= 9 {
		mantissa = mantissa*10 + uint64(s[i]-'0')
		i++
	}
	count, exp := i-first, 0
	if count != 1 && (count == 0 || At(s, first) == '0') {
		return 0, Bad
	}
	if At(s, i) == '.' {
		i++
		fraction := i
		if mantissa == 0 && count == 1 { // leading zeros take no room in the mantissa
			for count = 0; At(s, i) == '0'; i++ {
				count--
			}
		}
		if mantissa, i = digits(s, i, mantissa); i == fraction {
			return 0, Bad
		}
		exp = fraction - i
		count -= exp
	}
	if At(s, i)|0x20 == 'e' {
		sign := At(s, i+1)
		if i++; sign == '+' || sign == '-' {
			i++
		}
		e, end := digits(s, i, 0)
		if end == i || end-i > 4 {
			return parseFloat(s, start, 64)
		}
		if i = end; sign == '-' {
			e = -e
		}
		exp += int(e)
	}

	switch {
	case count > maxDigits || exp <= -len(fives) || exp >= len(fives):
		return parseFloat(s, start, 64)
	case mantissa>>53 == 0 && uint(-exp) < uint(len(exactTens)):
		f = float64(int64(mantissa)) / exactTens[-exp] // exact operands, so one rounding
	case mantissa != 0:
		f = scale(mantissa, exp)
	}
	if negative {
		f = -f
	}
	return f, i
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

// scale returns m × 10^exp, correctly rounded, for m > 0 and |exp| < len(fives).
//
// The power of ten is a power of five, which fits in a word, times a power of
// two. One wide multiplication or division gives the top 62 bits or more
// exactly. If anything is left over the lowest bit is set, so that the
// conversion to float64 sees a tie only where there is one.
func scale(m uint64, exp int) float64 {
	five := fives[max(exp, -exp)]
	mShift, fiveShift := bits.LeadingZeros64(m), bits.LeadingZeros64(five)
	m <<= uint(mShift) & 63
	five <<= uint(fiveShift) & 63
	var top, rest uint64
	if exp < 0 {
		top, rest = bits.Div64(m>>2, m<<62, five)
		exp += fiveShift - mShift - 62
	} else {
		top, rest = bits.Mul64(m, five)
		top, rest = top>>1, rest|top&1
		exp += 65 - mShift - fiveShift
	}
	if rest != 0 {
		top |= 1
	}
	return float64(int64(top)) * math.Float64frombits(uint64(1023+exp)<<52)
}

// exactTens holds the powers of ten that a float64 holds exactly.
var exactTens = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// fives holds the powers of five that fit in a uint64.
var fives = func() (table [28]uint64) {
	table[0] = 1
	for i := 1; i < len(table); i++ {
		table[i] = 5 * table[i-1]
	}
	return table
}()
