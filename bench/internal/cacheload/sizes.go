// Package cacheload draws the keys and the sizes of values that tests and
// benchmarks put in a cache.
package cacheload

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"slices"
)

// Sizes is a distribution of value sizes.
type Sizes struct {
	sizes      []int
	weights    []float64
	cumulative []uint64 // the scaled weight of sizes[:i+1]
	mean       float64
}

// sizesFile is the form that CacheLib's cachebench uses.
type sizesFile struct {
	Sizes   []int     `json:"valSizeRange"`
	Weights []float64 `json:"valSizeRangeProbability"`
}

func newSizes(sizes []int, weights []float64) (*Sizes, error) {
	switch {
	case len(sizes) == 0:
		return nil, errors.New("found no sizes")
	case len(sizes) != len(weights):
		return nil, errors.New("valSizeRange and valSizeRangeProbability differ in length")
	case slices.Min(weights) < 0:
		return nil, fmt.Errorf("weight %v in valSizeRangeProbability is negative", slices.Min(weights))
	case slices.Max(weights) == 0:
		return nil, errors.New("every weight in valSizeRangeProbability is 0")
	}
	// Weights become integers as large as their sum allows. Scaling by a power
	// of two keeps the ratios of whole weights exact.
	_, largestLen := math.Frexp(slices.Max(weights))
	shift := 64 - bits.Len(uint(len(weights))) - largestLen

	s := &Sizes{sizes: sizes, weights: weights}
	var total uint64
	for i, size := range sizes {
		if size < 1 || size > 1<<30 {
			return nil, fmt.Errorf("size %d in valSizeRange is not from 1 byte to 1 GiB", size)
		}
		weight := uint64(math.Ldexp(weights[i], shift))
		total += weight
		s.cumulative = append(s.cumulative, total)
		s.mean += float64(size) * float64(weight)
	}
	s.mean /= float64(total)
	return s, nil
}

// ReadSizes reads a distribution in the form that CacheLib's cachebench uses:
// a JSON object in which valSizeRange[i] has the weight valSizeRangeProbability[i].
// Weights may be fractions, and need not add up to 1.
func ReadSizes(path string) (*Sizes, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(Sizes)
	if err := s.UnmarshalJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// MarshalJSON writes the form that [ReadSizes] reads.
func (s *Sizes) MarshalJSON() ([]byte, error) {
	return json.Marshal(sizesFile{s.sizes, s.weights})
}

// UnmarshalJSON reads what [Sizes.MarshalJSON] writes.
func (s *Sizes) UnmarshalJSON(text []byte) error {
	var file sizesFile
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	parsed, err := newSizes(file.Sizes, file.Weights)
	if err == nil {
		*s = *parsed
	}
	return err
}

// Spread returns sizes from lo to hi, with each doubling equally likely. It
// panics unless both are from 1 byte to 1 GiB.
func Spread(lo, hi int) *Sizes {
	const steps = 1000
	sizes := make([]int, steps+1)
	for i := range sizes {
		sizes[i] = int(math.Round(float64(lo) * math.Pow(float64(hi)/float64(lo), float64(i)/steps)))
	}
	s, err := newSizes(sizes, slices.Repeat([]float64{1}, len(sizes)))
	if err != nil {
		panic("cacheload: " + err.Error())
	}
	return s
}

// Of returns the size of a key's value, which is the same each time.
func (s *Sizes) Of(key uint64) int {
	// Multiples of the golden ratio cover the weights evenly.
	point, _ := bits.Mul64(key*0x9E3779B97F4A7C15, s.cumulative[len(s.cumulative)-1])
	i, _ := slices.BinarySearch(s.cumulative, point+1)
	return s.sizes[i]
}

// Mean returns the mean size.
func (s *Sizes) Mean() float64 { return s.mean }

// Largest returns the largest size.
func (s *Sizes) Largest() int { return slices.Max(s.sizes) }
