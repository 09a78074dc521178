package offmap

import (
	"hash/maphash"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/records"
)

// A stringMap maps strings to values of one size, which it sees as bytes. It is
// not generic, so it is compiled once for all value types.
type stringMap struct {
	seed    maphash.Seed
	index   index.Index[link]
	records records.Store
}

// A link is the index's slot for a record. It holds the first bits of the key's
// hash, so that the index can move it without reading the record, and then the
// record's place.
type link uint64

const placeMask = 1<<records.PlaceBits - 1

func linkTo(p records.Place, hash uint64) link { return link(hash&^placeMask | uint64(p)) }

func (l link) hash() uint64         { return uint64(l &^ placeMask) }
func (l link) place() records.Place { return records.Place(l & placeMask) }

func (m *stringMap) init(a quarry.Allocator, seed maphash.Seed, valueSize int) {
	m.seed = seed
	m.index = index.Index[link]{Allocator: a, Hash: func(l *link) uint64 { return l.hash() }, HashBits: 64 - records.PlaceBits}
	m.records = records.Store{Allocator: a, ValueSize: valueSize, Moved: m.relink}
}

// get returns the bytes of a key's value. The map must not be empty.
func (m *stringMap) get(key string) (value []byte, ok bool) {
	_, slot, value := m.find(key, maphash.String(m.seed, key))
	return value, slot >= 0
}

// find searches for a key. If it is absent, slot is -1 and the search has reached
// a group with room.
func (m *stringMap) find(key string, hash uint64) (s index.Search[link], slot int, value []byte) {
	for s = m.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := g.Slots[set.First()]; l.hash() == hash&^placeMask {
				if value, stored := m.records.Record(l.place()); stored == key {
					return s, set.First(), value
				}
			}
		}
		if !g.Tags.Full() {
			return s, -1, nil
		}
	}
}

func (m *stringMap) set(key string, value []byte, empty bool) (added bool, err error) {
	hash := maphash.String(m.seed, key)
	if !empty {
		if _, slot, stored := m.find(key, hash); slot >= 0 {
			copy(stored, value)
			return false, nil
		}
	}
	if err := m.index.Reserve(hash); err != nil {
		return false, err
	}
	p, err := m.records.Append(key, value)
	if err != nil {
		return false, err
	}
	*m.index.Insert(hash) = linkTo(p, hash)
	return true, nil
}

func (m *stringMap) delete(key string) (found bool) {
	hash := maphash.String(m.seed, key)
	s, slot, _ := m.find(key, hash)
	if slot < 0 {
		return false
	}
	p := s.Group().Slots[slot].place()
	m.index.Remove(hash, s, slot)
	m.records.Delete(p)
	return true
}

// relink updates the index for a record that has moved.
func (m *stringMap) relink(key string, from, to records.Place) {
	hash := maphash.String(m.seed, key)
	for s := m.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.place() == from {
				*l = linkTo(to, hash)
				return
			}
		}
		if !g.Tags.Full() {
			panic("offmap: a record is not in the index: the Map was changed concurrently, or its memory was overwritten")
		}
	}
}

func (m *stringMap) free() {
	m.index.Free()
	m.records.Free()
}
