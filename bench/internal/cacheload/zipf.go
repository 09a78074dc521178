package cacheload

import (
	"math"
	"math/rand/v2"
)

// A Zipf draws ranks whose frequency falls as a power of the rank. Unlike
// [rand.Zipf] it takes a skew of 1 or less, as the traffic of most caches has.
type Zipf struct {
	n           int
	span, power float64
}

// NewZipf returns a Zipf for the ranks below n. Rank k is drawn in proportion to
// the integral of x^-skew from k+1 to k+2.
func NewZipf(n int, skew float64) Zipf {
	rise := 1 - skew
	if rise == 0 {
		rise = 1e-6 // the formula's limit
	}
	return Zipf{n, math.Pow(float64(n+1), rise) - 1, 1 / rise}
}

// Rank draws a rank. 0 is the most frequent.
func (z Zipf) Rank(rng *rand.Rand) int {
	return max(min(int(math.Pow(1+rng.Float64()*z.span, z.power)), z.n)-1, 0)
}
