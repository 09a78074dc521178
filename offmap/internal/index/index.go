// Package index is the hash table under offmap. It stores slots of any
// pointer-free type in an Allocator, and finds them by hash. Comparing keys is
// left to its caller.
//
// It uses extendible hashing. The first bits of a hash pick an element of the
// directory, which leads to a table. A table's depth is the number of leading
// bits that all its hashes share, so a table that is less deep than the directory
// has several elements in a row. The next bits pick the entry's home, a group in
// that table.
//
//	hash:  │ table (depth bits) │ home │ … │ tag (7 bits) │
//
// An entry lies in its home or, if that is full, in the next group with room. The
// search wraps at the table's end. Removing an entry moves a later one into the
// hole, so there are no tombstones.
//
// Invariants, which the tests check:
//
//  1. Every group from an entry's home up to the one that holds it is full.
//  2. No table is more than four fifths full, so every search ends.
//  3. Either there is one table, or all tables have the largest size.
package index

import (
	"errors"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// An Index holds slots of type S. Set its exported fields before use.
type Index[S any] struct {
	directory []Table[S] // in the Allocator; nil until the first Reserve
	shift     uint8      // 63 less the directory's depth

	Allocator quarry.Allocator

	// Hash returns the hash of the entry in a slot. It may leave out all but the
	// first HashBits bits if a slot has 8 bytes, since tables then have a power of
	// two groups and a home depends on few bits.
	Hash     func(*S) uint64
	HashBits int
}

// A Table is an element of the directory.
type Table[S any] struct {
	groups raw.Array[Group[S]]
	used   uint32 // entries; kept only in the first of the table's elements
	size   uint16 // groups
	depth  uint8
}

// home rises with the hash, so a range of hashes has a range of homes. It uses
// the 16 bits after the table's own.
func (t *Table[S]) home(hash uint64) int {
	return int(hash << (t.depth % 64) >> 48 * uint64(t.size) >> 16)
}

// homeBits is how many bits of a hash a table needs beyond its depth.
const homeBits = 10

func (t *Table[S]) next(group int) int {
	if group++; group == int(t.size) {
		return 0
	}
	return group
}

func (t *Table[S]) capacity() uint32 { return uint32(t.size) * groupSlots * 4 / 5 }

// element returns the position in the directory for a hash.
func (x *Index[S]) element(hash uint64) int { return int(hash >> 1 >> (x.shift % 64)) }

func (x *Index[S]) depth() uint8 { return 63 - x.shift }

// width returns how many elements of the directory a table of this depth has.
func (x *Index[S]) width(depth uint8) int { return 1 << ((x.depth() - depth) % 64) }

// first returns the position of the first element of the table for a hash.
func (x *Index[S]) first(hash uint64) int {
	i := x.element(hash)
	return i &^ (1<<((63-x.shift-x.directory[i].depth)%64) - 1)
}

// A Search steps through the groups where an entry can be. Its methods inline,
// so that the caller's loop over them makes no call.
type Search[S any] struct {
	groups   raw.Array[Group[S]]
	at, size int
}

// Search starts at the home of a hash. The index must have a table, from [Index.Reserve].
func (x *Index[S]) Search(hash uint64) Search[S] {
	t := &x.directory[hash>>1>>(x.shift%64)]
	return Search[S]{t.groups, int(hash << (t.depth % 64) >> 48 * uint64(t.size) >> 16), int(t.size)}
}

// Group returns the group that the search has reached.
func (s Search[S]) Group() *Group[S] { return s.groups.At(s.at) }

// Next returns the search at the following group.
func (s Search[S]) Next() Search[S] {
	if s.at++; s.at == s.size {
		s.at = 0
	}
	return s
}

// Reserve returns the table for a hash, with room for an entry. If it fails, the index
// holds the same entries as before. Either way, they may have moved.
func (x *Index[S]) Reserve(hash uint64) (*Table[S], error) {
	for {
		if len(x.directory) != 0 {
			if t := &x.directory[x.first(hash)]; t.used < t.capacity() {
				return t, nil
			}
		}
		if err := x.grow(hash); len(x.directory) != 0 && errors.Is(err, quarry.ErrSize) {
			return nil, errCannotGrow // removing entries would make room, so this is no ErrSize
		} else if err != nil {
			return nil, err
		}
	}
}

// Insert returns the slot for a new entry, for which [Index.Reserve] has just returned t.
func (t *Table[S]) Insert(hash uint64) *S {
	t.used++
	for i := t.home(hash); ; i = t.next(i) {
		if g := t.groups.At(i); !g.Tags.Full() {
			return g.take(uint8(hash))
		}
	}
}

// Remove removes the entry with this hash that a search has found in slot. Other entries may move.
func (x *Index[S]) Remove(hash uint64, slot *S) {
	t := &x.directory[x.first(hash)]
	t.used--
	i := raw.IndexOf(t.groups.At(0), slot)
	g := t.groups.At(i)
	wasFull := g.Tags.Full()
	g.Tags.clear(raw.IndexOf(&g.Slots[0], slot))
	if wasFull {
		x.refill(t, i)
	}
	if t.used <= t.capacity()/2 {
		x.shrink(hash)
	}
}

// refill restores invariant 1 after a slot was emptied in the full group hole.
// If a later entry had to pass that group, it moves there, and leaves a new hole.
func (x *Index[S]) refill(t *Table[S], hole int) {
	distance := func(from, to int) int {
		if to < from {
			to += int(t.size)
		}
		return to - from
	}
	for i := t.next(hole); i != hole; i = t.next(i) {
		g := t.groups.At(i)
		wasFull := g.Tags.Full()
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			if slot := set.First(); distance(t.home(x.Hash(&g.Slots[slot])), i) >= distance(hole, i) {
				*t.groups.At(hole).take(g.Tags.at(slot)) = g.Slots[slot]
				g.Tags.clear(slot)
				hole = i
				break
			}
		}
		if !wasFull {
			return
		}
	}
}

// Free releases all memory. The Index must not be used again.
func (x *Index[S]) Free() {
	for i := 0; i < len(x.directory); i += x.width(x.directory[i].depth) {
		x.directory[i].free(x.Allocator)
	}
	quarry.FreeSlice(x.Allocator, x.directory)
}
