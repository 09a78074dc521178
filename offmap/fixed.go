package offmap

import (
	"hash/maphash"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// This file stores keys of fixed size, which lie in the index beside their values.

// An entry has its value first, because Go pads a struct that ends in a field of
// size 0, and the value of a set is struct{}.
type entry[K comparable, V any] struct {
	value V
	key   K
}

// A nan is an entry whose key holds a NaN. No lookup can find such a key, and its
// hash differs each time, so these entries are kept in a list that only All reads.
type nan[K comparable, V any] struct {
	entry[K, V]
	next quarry.Ref[nan[K, V]]
}

func (m *Map[K, V]) initFixed() {
	m.fixed = index.Index[entry[K, V]]{Allocator: m.allocator, HashBits: 40}
	if m.kind == integerKeys {
		m.fixed.Hash = func(e *entry[K, V]) uint64 { return m.hasher.integer(raw.Integer(&e.key)) }
	} else {
		m.fixed.Hash = func(e *entry[K, V]) uint64 { return maphash.Comparable(m.hasher.seed, e.key) }
	}
}

// find hashes a key and searches for it. If it is absent, slot is -1 and the
// search has reached a group with room. The index must not be empty.
func (m *Map[K, V]) find(key K) (hash uint64, s index.Search[entry[K, V]], slot int) {
	if m.kind == integerKeys {
		hash = m.hasher.integer(raw.Integer(&key))
	} else {
		hash = maphash.Comparable(m.hasher.seed, key)
	}
	for s = m.fixed.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if g.Slots[set.First()].key == key {
				return hash, s, set.First()
			}
		}
		if !g.Tags.Full() {
			return hash, s, -1
		}
	}
}

func (m *Map[K, V]) setFixed(key K, value *V) (added bool, err error) {
	if m.len == 0 {
		if err := m.fixed.Reserve(0); err != nil { // so that there is a table to search
			return false, err
		}
	}
	var e *entry[K, V]
	hash, s, slot := m.find(key)
	if slot >= 0 {
		e = &s.Group().Slots[slot]
	} else if !equal(key, key) {
		if e, err = m.addNaN(); err != nil {
			return false, err
		}
	} else if e = m.fixed.TryInsert(hash, s.Group()); e == nil {
		if err := m.fixed.Reserve(hash); err != nil {
			return false, err
		}
		e = m.fixed.Insert(hash)
	}
	// Storing the value first spares a nil check of e, which is a read and would
	// wait for memory.
	e.value = *value
	// An equal key is replaced too, as the builtin map does for 0 and -0. It is
	// copied as bytes because this function is also compiled for string keys, and
	// an assignment would make every caller's key escape to the heap.
	copy(raw.Bytes(&e.key), raw.Bytes(&key))
	return slot < 0, nil
}

func (m *Map[K, V]) addNaN() (*entry[K, V], error) {
	r, err := quarry.NewRef[nan[K, V]](m.allocator)
	if err != nil {
		return nil, err
	}
	r.Get().next, m.nans = m.nans, r
	return &r.Get().entry, nil
}

func (m *Map[K, V]) deleteFixed(key K) (found bool) {
	hash, s, slot := m.find(key)
	if slot >= 0 {
		m.fixed.Remove(hash, s, slot)
	}
	return slot >= 0
}

func (m *Map[K, V]) freeFixed() {
	m.fixed.Free()
	for m.nans.Get() != nil {
		first := m.nans
		m.nans = first.Get().next
		quarry.FreeRef(m.allocator, first)
	}
}

func equal[K comparable](a, b K) bool { return a == b }
