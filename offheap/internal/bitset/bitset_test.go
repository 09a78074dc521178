package bitset

import (
	"math/rand/v2"
	"testing"
)

func TestAgreesWithASliceOfBools(t *testing.T) {
	const size = 256
	rng := rand.New(rand.NewPCG(1, 2))
	s, model := make(Set, size/64), make([]bool, size)
	someRange := func() (lo, hi int) {
		lo = rng.IntN(size + 1)
		return lo, lo + rng.IntN(size+1-lo)
	}
	for range 10000 {
		lo, hi := someRange()
		set := rng.IntN(2) == 0
		switch single := hi > lo && rng.IntN(2) == 0; {
		case single && set:
			s.Add(lo)
			hi = lo + 1
		case single:
			s.Remove(lo)
			hi = lo + 1
		case set:
			s.AddRange(lo, hi)
		default:
			s.RemoveRange(lo, hi)
		}
		for i := lo; i < hi; i++ {
			model[i] = set
		}

		lo, hi = someRange()
		count, next, nextClear, end := 0, hi, hi, lo
		for i := lo; i < hi; i++ {
			if s.Has(i) != model[i] {
				t.Fatalf("bit %d is %t", i, s.Has(i))
			}
			if model[i] {
				count, next, end = count+1, min(next, i), i+1
			} else {
				nextClear = min(nextClear, i)
			}
		}
		got := [...]int{s.Count(lo, hi), s.Next(lo, hi), s.NextClear(lo, hi), s.End(lo, hi)}
		if want := [...]int{count, next, nextClear, end}; got != want {
			t.Fatalf("[%d, %d): Count, Next, NextClear, End = %v, want %v", lo, hi, got, want)
		}
	}
}
