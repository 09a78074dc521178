package records

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
)

// Otherwise taking the first record and deleting it, until none is left, is quadratic.
func TestACursorCrossesUnusedChunksInFewStrides(t *testing.T) {
	heap, err := offheap.New(offheap.Options{})
	testkit.Check(t, err)
	s := Store{Allocator: heap}
	large := Contents{Key: string(make([]byte, maxShared))}
	places := make([]Place, 600)
	for i := range places {
		places[i], err = s.Append(&large)
		testkit.Check(t, err)
	}
	rand.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	most := 2 * bits.Len(uint(len(s.chunks)))
	for i, p := range places {
		c, met, strides := s.Open(func(Record) {}), 0, 0
		for c.step = 0; c.step < c.steps; c.step += c.stride() {
			if s.chunks[c.step^c.start].size != 0 {
				met, strides = met+1, 0
			} else if strides++; strides > most {
				t.Fatalf("more than %d strides from one record to the next", most)
			}
		}
		if c.Close(); met != len(places)-i {
			t.Fatalf("met %d records of %d", met, len(places)-i)
		}
		s.Delete(p)
	}
	s.Free()
	testkit.Check(t, heap.Close())
}
