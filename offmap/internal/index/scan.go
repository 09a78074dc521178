package index

import (
	"fmt"
	"math"
	"math/bits"
)

// Scan appends to dst the entries whose hashes lie from first up to some last,
// which it returns. last is at most limit, and is chosen so that the entries fill
// a few groups. The index must not be empty.
//
// An entry's hash never changes, however the entry moves. So calls for ranges
// that follow one another meet each entry once, even if the index changes between
// them.
func (x *Index[S]) Scan(dst []S, first, limit uint64) (_ []S, last uint64) {
	t := &x.directory[x.element(first)]
	const groupsLog = 3 // a range covers 4 to 8 homes
	last = min(first|math.MaxUint64>>(int(t.depth)+max(bits.Len16(t.size)-groupsLog, 0)), limit)

	i, homes := t.home(first), t.home(last)-t.home(first)+1
	for seen := 1; ; seen++ {
		g := t.groups.At(i)
		for set := g.Tags.used(); set != 0; set = set.Rest() {
			if s := &g.Slots[set.First()]; x.Hash(s)-first <= last-first {
				dst = append(dst, *s)
			}
		}
		if seen >= homes && !g.Tags.Full() || seen == int(t.size) {
			return dst, last
		}
		i = t.next(i)
	}
}

// Verify checks the invariants, and returns the number of entries. It is for tests.
func (x *Index[S]) Verify() (entries int, err error) {
	deepest := 0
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
		if entries += int(t.used); t.depth == x.depth() {
			deepest++
		}
	}
	if len(x.directory) != 0 && (deepest == 0 || deepest != x.deepest) {
		return 0, fmt.Errorf("%d tables are as deep as the directory, and the count is %d", deepest, x.deepest)
	}
	return entries, nil
}

func (x *Index[S]) verifyTable(first int) error {
	t, used := &x.directory[first], uint32(0)
	for i := range int(t.size) {
		g := t.groups.At(i)
		for set := g.Tags.used(); set != 0; set = set.Rest() {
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
