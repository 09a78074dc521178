package index

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

// Large slots make small tables, and so a deep directory.
func TestInvariantsHoldAsAnIndexGrowsAndShrinks(t *testing.T) {
	growAndShrink(t, 30_000, func(hash uint64) uint64 { return hash }, func(s *uint64) uint64 { return *s })
	growAndShrink(t, 4000, func(hash uint64) [64]uint64 { return [64]uint64{hash} }, func(s *[64]uint64) uint64 { return s[0] })
}

func growAndShrink[S any](t *testing.T, most int, slotFor func(uint64) S, hashOf func(*S) uint64) {
	heap, err := tlsf.Over(make([]byte, 16<<20))
	if err != nil {
		t.Fatal(err)
	}
	x := Index[S]{Allocator: quarrytest.NoLeaks(t, heap), Hash: hashOf, HashBits: 40}
	defer x.Free()
	rng := rand.New(rand.NewPCG(1, 2))
	var hashes []uint64
	for _, size := range []int{1, 5, 50, most / 4, most, most / 2, most / 16, most / 3, 40, 1} {
		for len(hashes) < size {
			hash := rng.Uint64() >> rng.IntN(2) // uneven, so that tables differ in depth
			table, err := x.Reserve(hash)
			if err != nil {
				t.Fatal(err)
			}
			*table.Insert(hash), hashes = slotFor(hash), append(hashes, hash)
		}
		for ; len(hashes) > size; hashes = hashes[1:] {
			x.removeHash(hashes[0])
		}
		if n, err := x.verify(); err != nil || n != size {
			t.Fatalf("%d entries of %d: %v", n, size, err)
		}
		// Ranges of any width, that end anywhere, meet each entry once.
		var scanned []uint64
		for first, last := uint64(0), uint64(0); last != math.MaxUint64; first = last + 1 {
			var slots []S
			slots, last = x.Scan(nil, first, first+min(rng.Uint64()>>rng.IntN(16), ^first), rng.IntN(12))
			for i := range slots {
				scanned = append(scanned, hashOf(&slots[i]))
			}
		}
		if slices.Sort(scanned); !slices.Equal(scanned, slices.Sorted(slices.Values(hashes))) {
			t.Fatalf("a scan found %d entries of %d", len(scanned), size)
		}
	}
}

func (x *Index[S]) removeHash(hash uint64) {
	for s := x.Search(hash); ; s = s.Next() {
		for set := s.Group().Tags.Match(hash); set != 0; set = set.Rest() {
			if x.Hash(&s.Group().Slots[set.First()]) == hash {
				x.Remove(hash, &s.Group().Slots[set.First()])
				return
			}
		}
	}
}

// verify checks the invariants, and returns the number of entries.
func (x *Index[S]) verify() (entries int, err error) {
	for first := 0; first < len(x.directory); first += x.width(x.directory[first].depth) {
		t := &x.directory[first]
		for _, e := range x.directory[first:][:x.width(t.depth)] {
			if e.groups != t.groups || e.size != t.size || e.depth != t.depth {
				return 0, fmt.Errorf("the elements of table %d differ", first)
			}
		}
		if t.depth > 0 && t.size != largestSize[S]() || t.used > t.capacity() {
			return 0, fmt.Errorf("table %d has %d groups and %d entries", first, t.size, t.used)
		}
		if err := x.verifyTable(first); err != nil {
			return 0, fmt.Errorf("table %d: %w", first, err)
		}
		entries += int(t.used)
	}
	return entries, nil
}

func (x *Index[S]) verifyTable(first int) error {
	t, used := &x.directory[first], uint32(0)
	for i := range int(t.size) {
		g := t.groups.At(i)
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			used++
			hash := x.Hash(&g.Slots[set.First()])
			if x.first(hash) != first {
				return fmt.Errorf("group %d has an entry of another table", i)
			}
			for j := t.home(hash); j != i; j = t.next(j) {
				if !t.groups.At(j).Tags.Full() {
					return fmt.Errorf("a search for an entry in group %d would end at group %d", i, j)
				}
			}
		}
	}
	if used != t.used {
		return fmt.Errorf("it has %d entries, and the count is %d", used, t.used)
	}
	return nil
}
