package offmap

import (
	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// A packedMap keeps an index of links in step with the records that they lead to. It
// is not generic, so it is compiled once for all types.
type packedMap struct {
	hasher   hasher
	keySize  int // in bytes, or variable
	keyLenAt int // the offset in a record of a string key's length: the header, unless V is a string
	index    index.Index[link]
	records  records.Store
}

const variable = -1 // the keySize of string keys

// A link is the index's slot for a record. It holds the first bits of the key's
// hash, so that the index can move it without reading the record, and then the
// record's place.
type link uint64

const placeMask = 1<<records.PlaceBits - 1

func linkTo(p records.Place, hash uint64) link { return link(hash&^placeMask | uint64(p)) }

func (l link) hash() uint64             { return uint64(l &^ placeMask) }
func (l link) matches(hash uint64) bool { return (uint64(l)^hash)>>records.PlaceBits == 0 }
func (l link) place() records.Place     { return records.Place(l & placeMask) }

func (m *packedMap) init(a quarry.Allocator, fixedSize int) {
	m.index = index.Index[link]{Allocator: a, Hash: func(l *link) uint64 { return l.hash() }, HashBits: 64 - records.PlaceBits}
	m.records = records.Store{Allocator: a, FixedSize: fixedSize, Moved: m.relink}
}

// key views the bytes of a record's key.
func (m *packedMap) key(r records.Record) string {
	n := m.keySize
	if n == variable {
		n = int(r.Uint32(m.keyLenAt))
	}
	return r.Text(m.records.FixedSize)[:n]
}

// value views a record's value, which is a string.
func (m *packedMap) value(r records.Record) string { return r.Text(numberSize)[len(m.key(r)):] }

// find returns the link and the record of a string key with the given hash, or a nil link.
func (m *packedMap) find(key string, hash uint64) (*link, records.Record) {
	for s := m.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.matches(hash) {
				switch r := m.records.At(l.place()); {
				case int(r.Uint32(m.keyLenAt)) != len(key):
				case len(key) >= raw.WordSize && len(key) <= maxShort:
					if raw.HasWords(r.TextBytes(m.records.FixedSize), key) {
						return l, r
					}
				case r.Text(m.records.FixedSize)[:len(key)] == key:
					return l, r
				}
			}
		}
		if !g.Tags.Full() {
			return nil, records.Record{}
		}
	}
}

// relink updates the index for a record that has moved.
func (m *packedMap) relink(from, to records.Place) {
	var hash uint64
	if r := m.records.At(to); m.keySize == variable {
		hash = m.hasher.text(m.key(r))
	} else {
		hash = uint64(r.Uint32(records.FixedAt)) << 32 // see the table in packed.go
	}
	s, slot := m.locate(linkTo(from, hash))
	s.Group().Slots[slot] = linkTo(to, hash)
}

// locate returns the group and slot of a link that is in the index.
func (m *packedMap) locate(l link) (s index.Search[link], slot int) {
	for s = m.index.Search(l.hash()); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			if g.Slots[set.First()] == l {
				return s, set.First()
			}
		}
		if !g.Tags.Full() {
			panic("offmap: a record is not in the index: the Map was changed concurrently, or its memory was overwritten")
		}
	}
}

func (m *packedMap) add(hash uint64, c *records.Contents) error {
	if err := m.index.Reserve(hash); err != nil {
		return err
	}
	p, err := m.records.Append(c)
	if err == nil {
		*m.index.Insert(hash) = linkTo(p, hash)
	}
	return err
}

// replace gives the entry of l new contents. If it fails, the entry is as it was.
func (m *packedMap) replace(l *link, c *records.Contents) error {
	if m.records.Overwrite(l.place(), c) {
		return nil
	}
	p, err := m.records.Append(c)
	if err == nil {
		old := l.place() // read only now, since Append may have moved the old record
		*l = linkTo(p, l.hash())
		m.records.Delete(old)
	}
	return err
}

func (m *packedMap) remove(l link) {
	s, slot := m.locate(l)
	m.index.Remove(l.hash(), s, slot)
	m.records.Delete(l.place())
}
