package index

import (
	"fmt"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// An index starts as one table of one group, which doubles up to the largest
// size. From there a full table splits in two, and two that are nearly empty
// merge. So one Reserve or Remove moves the entries of about one table.

const (
	// tableBytes bounds a table, unless that leaves it fewer than minGroups. All
	// tables of a large index have one size, so freed ones are easy to reuse.
	tableBytes = 64 << 10
	minGroups  = 16

	cacheLine = 64
)

var (
	errTooDeep    = fmt.Errorf("%w: the offmap.Map has as many entries as it can index", quarry.ErrLimit)
	errCannotGrow = fmt.Errorf("%w: the offmap.Map needs a larger table than its allocator can ever give", quarry.ErrLimit)
)

func largestSize[S any]() uint16 {
	return uint16(min(max(tableBytes/raw.SizeOf[Group[S]](), minGroups), 1<<homeBits))
}

func (x *Index[S]) newTable(size uint16, depth uint8) (Table[S], error) {
	groups, err := raw.NewArray[Group[S]](x.Allocator, int(size), cacheLine)
	if err != nil {
		return Table[S]{}, err
	}
	t := Table[S]{groups: groups, size: size, depth: depth}
	t.clear()
	return t, nil
}

func (t *Table[S]) clear() {
	for i := range int(t.size) {
		t.groups.At(i).Tags = 0
	}
	t.used = 0
}

func (t *Table[S]) free(a quarry.Allocator) { t.groups.Free(a, int(t.size)) }

// install points the directory at t, from element first on.
func (x *Index[S]) install(first int, t Table[S]) {
	for i := range x.width(t.depth) {
		x.directory[first+i] = t
	}
}

// rehome moves the entries of old into the tables that have replaced it, and
// frees it. The bit of a hash after old's depth picks one of the two, which may
// be the same.
func (x *Index[S]) rehome(old Table[S], into [2]*Table[S]) {
	for i := range int(old.size) {
		g := old.groups.At(i)
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			slot := set.First()
			hash := x.Hash(&g.Slots[slot])&^0xff | uint64(g.Tags.at(slot)) // Hash may leave out the tag
			*into[hash<<(old.depth%64)>>63].Insert(hash) = g.Slots[slot]
		}
	}
	old.free(x.Allocator)
}

// grow takes one step toward room for an entry with this hash.
func (x *Index[S]) grow(hash uint64) error {
	switch {
	case len(x.directory) == 0:
		return x.rebuild(1)
	case x.directory[0].size < largestSize[S]():
		// The last step is to the largest size, from at most two thirds of it.
		size := 2 * x.directory[0].size
		if 3*size > 2*largestSize[S]() {
			size = largestSize[S]()
		}
		return x.rebuild(size)
	}
	return x.split(hash)
}

// rebuild gives an index that has at most one table a new one, and a new directory.
func (x *Index[S]) rebuild(size uint16) error {
	t, err := x.newTable(size, 0)
	if err != nil {
		return err
	}
	directory, err := quarry.MakeSlice[Table[S]](x.Allocator, 1, 1)
	if err != nil {
		t.free(x.Allocator)
		return err
	}
	if len(x.directory) != 0 {
		x.rehome(x.directory[0], [2]*Table[S]{&t, &t})
	}
	quarry.FreeSlice(x.Allocator, x.directory)
	directory[0], x.directory, x.shift = t, directory, 63
	return nil
}

// split replaces the table for a hash with two that are one bit deeper.
func (x *Index[S]) split(hash uint64) error {
	old := x.directory[x.first(hash)]
	if int(old.depth)+1+homeBits > x.HashBits {
		return errTooDeep
	}
	if old.depth == x.depth() {
		if err := x.doubleDirectory(); err != nil {
			return err
		}
	}
	low, err := x.newTable(old.size, old.depth+1)
	if err != nil {
		return err
	}
	high, err := x.newTable(old.size, old.depth+1)
	if err != nil {
		low.free(x.Allocator)
		return err
	}
	x.rehome(old, [2]*Table[S]{&low, &high})
	first := x.first(hash)
	x.install(first, low)
	x.install(first+x.width(low.depth), high)
	return nil
}

func (x *Index[S]) doubleDirectory() error {
	n := 2 * len(x.directory)
	doubled, err := quarry.MakeSlice[Table[S]](x.Allocator, n, n)
	if err != nil {
		return err
	}
	for i := range doubled {
		doubled[i] = x.directory[i/2]
	}
	quarry.FreeSlice(x.Allocator, x.directory)
	x.directory = doubled
	x.shift--
	return nil
}

// shrink gives memory back if the table for a hash has become sparse. The directory
// is tiny beside the tables that it once had, so it stays until the last table shrinks.
func (x *Index[S]) shrink(hash uint64) {
	for x.directory[0].depth > 0 {
		first := x.first(hash)
		t := &x.directory[first]
		other := first ^ x.width(t.depth) // the other half of the table that t was split from
		if o := &x.directory[other]; o.depth != t.depth || t.used+o.used > t.capacity()/2 {
			return
		}
		x.merge(min(first, other), max(first, other))
	}
	if t := &x.directory[0]; t.size > 1 && t.used <= t.capacity()/4 {
		_ = x.rebuild(t.size / 2) // if that is refused, the table stays as it is
	}
}

// merge makes one table of the two that start at the given elements. It
// allocates nothing, so that deleting frees memory even when there is none to be
// had: it piles every entry into one table, and rebuilds the other from the pile.
func (x *Index[S]) merge(low, high int) {
	pile, merged := x.directory[low], x.directory[high]
	for i, to := 0, 0; i < int(merged.size); i++ {
		g := merged.groups.At(i)
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			for pile.groups.At(to).Tags.Full() {
				to++
			}
			*pile.groups.At(to).take(g.Tags.at(set.First())) = g.Slots[set.First()]
		}
	}
	merged.clear()
	merged.depth--
	x.rehome(pile, [2]*Table[S]{&merged, &merged})
	x.install(low, merged)
}
