// Code generated from examples/jsontree by go generate. DO NOT EDIT.

package tree

import (
	"math"
	"math/bits"
	"strconv"
)

// maxDigits is how many decimal digits always fit in a uint64.
const maxDigits = 19

var powersOfTen = [maxDigits + 1]uint64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// number parses the number at start into v, and returns where it ends.
func (p *parser) number(v *Value, start int) (end int, err error) {
	b, first := p.data, start
	if at(b, start) == '-' {
		first++
	}
	mantissa, i := digits(b, first, 0)
	whole, decimals := i-first, 0
	switch {
	case i == start:
		return 0, p.expected(i, "a value")
	case whole == 0:
		return 0, p.expected(i, "a digit after '-'")
	case at(b, first) == '0':
		if whole > 1 {
			return 0, p.errorf(first, "number has a leading zero")
		}
		whole = 0 // it adds nothing to the mantissa
	}
	if at(b, i) == '.' {
		point := i + 1
		if mantissa, i = digits(b, point, mantissa); i == point {
			return 0, p.expected(i, "a digit after '.'")
		}
		decimals = i - point
	}
	simple := whole+decimals <= maxDigits
	if c := at(b, i); c == 'e' || c == 'E' {
		exponent := i + 1
		if c = at(b, exponent); c == '+' || c == '-' {
			exponent++
		}
		if _, i = digits(b, exponent, 0); i == exponent {
			return 0, p.expected(i, "a digit in the exponent")
		}
		simple = false
	}

	v.Kind, v.Text = Number, p.text[start:i]
	switch {
	case !simple:
		if v.Number, err = strconv.ParseFloat(v.Text, 64); err != nil {
			return 0, p.errorf(start, "number is too large for a float64")
		}
		return i, nil
	case decimals == 0:
		v.Number = float64(mantissa)
	default:
		v.Number = quotient(mantissa, powersOfTen[decimals])
	}
	if first != start {
		v.Number = -v.Number
	}
	return i, nil
}

// digits appends the digits from position i on to n, and returns where they
// end. Past maxDigits in all, n is meaningless.
func digits(b []byte, i int, n uint64) (_ uint64, end int) {
	for ; uint(i) < uint(len(b)); i++ {
		d := uint64(b[i]) - '0'
		if d > 9 {
			break
		}
		n = n*10 + d
	}
	return n, i
}

// quotient returns the float64 nearest to n/d, where d is one of powersOfTen.
func quotient(n, d uint64) float64 {
	if n < 1<<53 {
		// Both convert exactly, so only the division rounds.
		return float64(int64(n)) / float64(d)
	}
	// Divide as integers, scaled to give 62 or 63 bits. The lowest bit records
	// any remainder, which is all that rounding to 53 bits needs to know of it.
	nShift, dShift := bits.LeadingZeros64(n), bits.LeadingZeros64(d)
	n, d = n<<nShift, d<<dShift
	q, remainder := bits.Div64(n>>2, n<<62, d)
	if remainder != 0 {
		q |= 1
	}
	const bias = 1023 // of a float64's exponent
	powerOfTwo := math.Float64frombits(uint64(bias+dShift-nShift-62) << 52)
	return float64(int64(q)) * powerOfTwo
}
