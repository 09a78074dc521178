package offmap

import (
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// This file stores the entries that have no string, which lie in the index.

// An entry has its value first, because Go pads a struct that ends in a field of
// size 0, and the value of a set is struct{}.
type entry[K comparable, V any] struct {
	value V
	key   K
}

// findFixed returns the entry of a key, or nil.
func (m *Map[K, V]) findFixed(key K, hash uint64) (found *entry[K, V]) {
	goruntime.Inline(func() {
		for s := m.fixed.Search(hash); ; s = s.Next() {
			g := s.Group()
			for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
				if e := &g.Slots[set.First()]; e.key == key {
					found = e
					return
				}
			}
			if !g.Tags.Full() {
				return
			}
		}
	})
	return found
}

// storeFixed stores an entry for which findFixed has returned e.
func (m *Map[K, V]) storeFixed(hash uint64, e *entry[K, V], key K, value *V) error {
	if m.isNaN(key) {
		return m.storePacked(hash, nil, key, value)
	}
	m.beginChange()
	if e == nil {
		t, err := m.fixed.Reserve(hash)
		if err != nil {
			m.changes++
			return err
		}
		e = t.Insert(hash)
		m.len++
	}
	// An equal key is replaced too, as the builtin map does for 0 and -0. Both are
	// copied as bytes because this function is also compiled for strings, and an
	// assignment would make every caller's strings escape to the heap.
	copy(raw.Bytes(&e.value), raw.Bytes(value))
	copy(raw.Bytes(&e.key), raw.Bytes(&key))
	m.changes++
	return nil
}
