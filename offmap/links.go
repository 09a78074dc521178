package offmap

import (
	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// A stringMap maps strings to values of one size, which it sees as bytes. It is
// not generic, so it is compiled once for all value types.
type stringMap struct {
	hasher  hasher
	index   index.Index[link]
	records records.Store
}

// A link is the index's slot for a record. It holds the first bits of the key's
// hash, so that the index can move it without reading the record, and then the
// record's place.
type link uint64

const placeMask = 1<<records.PlaceBits - 1

func linkTo(p records.Place, hash uint64) link { return link(hash&^placeMask | uint64(p)) }

func (l link) hash() uint64             { return uint64(l &^ placeMask) }
func (l link) matches(hash uint64) bool { return (uint64(l)^hash)>>records.PlaceBits == 0 }
func (l link) place() records.Place     { return records.Place(l & placeMask) }

func (m *stringMap) init(a quarry.Allocator, h hasher, valueSize int) {
	m.hasher = h
	m.index = index.Index[link]{Allocator: a, Hash: func(l *link) uint64 { return l.hash() }, HashBits: 64 - records.PlaceBits}
	m.records = records.Store{Allocator: a, ValueSize: valueSize, Moved: m.relink}
}

// find searches for a key, and returns its link and its record. If the key is
// absent, the link is nil. The map must not be empty.
func (m *stringMap) find(key string, hash uint64) (*link, records.Record) {
	for s := m.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.matches(hash) {
				switch r := m.records.At(l.place()); {
				case r.KeyLen() != len(key):
				case len(key) >= raw.WordSize && len(key) <= maxShort:
					if raw.HasWords(r.KeyBytes(m.records.ValueSize), key) {
						return l, r
					}
				case r.Key(m.records.ValueSize) == key:
					return l, r
				}
			}
		}
		if !g.Tags.Full() {
			return nil, records.Record{}
		}
	}
}

// locate returns the group and slot of the link to a record that is in the index.
func (m *stringMap) locate(p records.Place, hash uint64) (s index.Search[link], slot int) {
	for s = m.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if g.Slots[set.First()].place() == p {
				return s, set.First()
			}
		}
		if !g.Tags.Full() {
			panic("offmap: a record is not in the index: the Map was changed concurrently, or its memory was overwritten")
		}
	}
}

func (m *stringMap) set(key string, value []byte, empty bool) (added bool, err error) {
	hash := m.hasher.text(key)
	if !empty {
		if l, r := m.find(key, hash); l != nil {
			copy(r.Value(len(value)), value)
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
	hash := m.hasher.text(key)
	l, _ := m.find(key, hash)
	if l == nil {
		return false
	}
	p := l.place()
	s, slot := m.locate(p, hash)
	m.index.Remove(hash, s, slot)
	m.records.Delete(p)
	return true
}

// relink updates the index for a record that has moved.
func (m *stringMap) relink(key string, from, to records.Place) {
	hash := m.hasher.text(key)
	s, slot := m.locate(from, hash)
	s.Group().Slots[slot] = linkTo(to, hash)
}

func (m *stringMap) free() {
	m.index.Free()
	m.records.Free()
}
