package offmap

import (
	"hash/maphash"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// This file stores the entries that have no string, which lie in the index.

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
	m.fixed.Hash = func(e *entry[K, V]) uint64 { return m.hashFixed(e.key) }
}

func (m *Map[K, V]) hashFixed(key K) (hash uint64) {
	goruntime.Inline(func() {
		if m.kind == integerKeys {
			hash = m.hasher.integer(raw.Integer(&key))
		} else {
			hash = maphash.Comparable(m.hasher.seed, key)
		}
	})
	return hash
}

// findFixed hashes a key and searches for it. If it is absent, slot is -1 and the
// search has reached a group with room. The index must not be empty.
func (m *Map[K, V]) findFixed(key K) (hash uint64, s index.Search[entry[K, V]], slot int) {
	hash = m.hashFixed(key)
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

// storeFixed stores an entry for which findFixed has returned hash, g and slot.
func (m *Map[K, V]) storeFixed(hash uint64, g *index.Group[entry[K, V]], slot int, key K, value *V) (err error) {
	m.beginChange()
	var e *entry[K, V]
	if slot >= 0 {
		e = &g.Slots[slot]
	} else if !equal(key, key) {
		e, err = m.addNaN()
	} else if e = m.fixed.TryInsert(hash, g); e == nil {
		if err = m.fixed.Reserve(hash); err == nil {
			e = m.fixed.Insert(hash)
		}
	}
	if e != nil {
		// An equal key is replaced too, as the builtin map does for 0 and -0. Both are
		// copied as bytes because this function is also compiled for strings, and an
		// assignment would make every caller's strings escape to the heap.
		copy(raw.Bytes(&e.value), raw.Bytes(value))
		copy(raw.Bytes(&e.key), raw.Bytes(&key))
		if slot < 0 {
			m.len++
		}
	}
	m.changes++
	return err
}

func (m *Map[K, V]) addNaN() (*entry[K, V], error) {
	r, err := quarry.NewRef[nan[K, V]](m.allocator)
	if err != nil {
		return nil, err
	}
	r.Get().next, m.nans = m.nans, r
	return &r.Get().entry, nil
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
