package sizeclass

import (
	"math"
	"testing"
)

func TestOfPicksTheSmallestAlignedClass(t *testing.T) {
	for align := 1; align <= PageSize; align *= 2 {
		want := uint8(1)
		for size := 1; size <= MaxSize; size++ {
			for int(Table[want].Size) < size || int(Table[want].Size)%align != 0 {
				want++
			}
			if got := Of(size, align); got != want {
				t.Fatalf("Of(%d, %d) = %d, want %d", size, align, got, want)
			}
		}
	}
}

func TestRoundingAddsAtMostAnEighth(t *testing.T) {
	for size := 129; size <= MaxSize; size++ {
		if got := int(Table[Of(size, 0)].Size); (got-size)*8 > size {
			t.Fatalf("%d bytes take %d", size, got)
		}
	}
}

func TestLowAlignmentHasTighterClasses(t *testing.T) {
	for _, c := range [][3]int{{8, 8, 8}, {24, 8, 24}, {1, 1, 8}, {8, 0, 16}, {24, 0, 32}} {
		if got := int(Table[Of(c[0], c[1])].Size); got != c[2] {
			t.Errorf("size %d, align %d takes %d bytes, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestOfRefusesWhatHasNoClass(t *testing.T) {
	for _, size := range []int{0, -1, MaxSize + 1, math.MaxInt, math.MinInt} {
		if got := Of(size, 0); got != 0 {
			t.Errorf("Of(%d, 0) = %d", size, got)
		}
	}
	for _, align := range []int{-1, -16, 3, 24, 2 * PageSize, MaxSize, math.MaxInt, math.MinInt} {
		if got := Of(1, align); got != 0 {
			t.Errorf("Of(1, %d) = %d", align, got)
		}
	}
}

func TestDivideIsRightForEveryOffset(t *testing.T) {
	for _, c := range Table[1:Count] {
		for offset := range uint32(c.Pages) * PageSize {
			index, exact := Divide(offset, c.Reciprocal)
			if index != offset/c.Size || exact != (offset%c.Size == 0) {
				t.Fatalf("size %d, offset %d: got %d, %t", c.Size, offset, index, exact)
			}
		}
	}
}
