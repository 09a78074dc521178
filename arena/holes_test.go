package arena

import (
	"math/rand/v2"
	"testing"
)

func TestHolesSkipWholeRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{64, 1024, 2048, 1 << 16} {
		h, in := make(holes, holeWords(size)), make([]bool, size)
		for range 200 {
			start, add := r.IntN(size), r.IntN(3) > 0
			for i := start; i < min(start+1<<r.IntN(14), size); i++ {
				if in[i] = add; add {
					h.add(size, i)
				} else {
					h.remove(size, i)
				}
			}
			want := r.IntN(size)
			got := h.skip(size, want)
			for want < size && in[want] {
				want++
			}
			if min(got, size) != want {
				t.Fatalf("size %d: skipped to %d, want %d", size, got, want)
			}
		}
	}
}
