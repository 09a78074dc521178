package offmap

import (
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// This file stores entries as records, which have a part of fixed size, and then text:
//
//	V       fixed part        text
//	fixed   value             key
//	string  the key's length  key, value
//
// An entry is a record if it has a string, or if its key holds a NaN. No lookup can find
// such a key, and its hash differs each time, so it has no link and only All reads it.

// A link is the index's slot for a record. It holds the first bits of the key's
// hash, so that the index can move it without reading the record, and then the
// record's place.
type link uint64

const placeMask = 1<<records.PlaceBits - 1

func linkTo(p records.Place, hash uint64) link { return link(hash&^placeMask | uint64(p)) }

func (l *link) hash() uint64             { return uint64(*l &^ placeMask) }
func (l *link) matches(hash uint64) bool { return (uint64(*l)^hash)>>records.PlaceBits == 0 }
func (l *link) place() records.Place     { return records.Place(*l & placeMask) }

// A packedMap is the part of a Map that is compiled once for all types.
type packedMap struct {
	hasher   hasher
	keyLenAt int // the offset in a record of its key's length: the header, unless V is a string
	links    index.Index[link]
	records  records.Store
}

// key views the bytes of a record's key.
func (m *packedMap) key(r records.Record) string {
	// Slicing from the record's start never makes a pointer past the chunk's end,
	// even for an empty key.
	at := records.FixedAt + m.records.FixedSize
	return raw.Text(r.Bytes, at+int(r.Uint32(m.keyLenAt)))[at:]
}

// value views a record's value, which is a string.
func (m *packedMap) value(r records.Record) string {
	at := records.FixedAt + m.records.FixedSize
	return raw.Text(r.Bytes, at+int(r.Uint32(0)))[at+int(r.Uint32(records.FixedAt)):]
}

// viewKey returns a record's key. A string is not copied, and lasts as long as the record.
func (m *Map[K, V]) viewKey(r records.Record) (key K) {
	goruntime.Inline(func() {
		if m.hasStringKeys() {
			*raw.String(&key) = m.key(r)
		} else {
			raw.Load(&key, r.Bytes, records.FixedAt+m.records.FixedSize)
		}
	})
	return key
}

// loadValue copies a record's value out of the map.
func (m *Map[K, V]) loadValue(value *V, r records.Record) {
	goruntime.Inline(func() {
		if m.hasStringValues() {
			*raw.String(value) = clone(m.value(r))
		} else {
			raw.Load(value, r.Bytes, records.FixedAt)
		}
	})
}

// clone is strings.Clone, but can be preempted.
func clone(s string) string {
	b := make([]byte, len(s))
	bulk.CopyString(b, s)
	return raw.View(b)
}

// findPacked hashes a key, and returns its link and its record. If the key is absent,
// the link is nil.
func (m *Map[K, V]) findPacked(key K) (hash uint64, l *link, r records.Record) {
	goruntime.Inline(func() {
		if m.hasStringKeys() && len(*raw.String(&key)) <= maxShort {
			hash, l, r = m.findShort(*raw.String(&key))
		} else {
			hash, l, r = m.findOther(key)
		}
	})
	return hash, l, r
}

// findShort is findPacked for a short string. It makes no call.
func (m *packedMap) findShort(key string) (uint64, *link, records.Record) {
	hash := m.hasher.text(key)
	for s := m.links.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.matches(hash) {
				r := m.records.At(l.place())
				if int(r.Uint32(m.keyLenAt)) == len(key) && raw.HasPrefix(r.Bytes.From(records.FixedAt+m.records.FixedSize), key) {
					return hash, l, r
				}
			}
		}
		if !g.Tags.Full() {
			return hash, nil, records.Record{}
		}
	}
}

// findOther is findPacked for other keys. It compares values of K, since equal keys
// can differ in their bytes.
func (m *Map[K, V]) findOther(key K) (uint64, *link, records.Record) {
	hash := m.hash(key)
	for s := m.links.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.matches(hash) {
				if r := m.records.At(l.place()); m.viewKey(r) == key {
					return hash, l, r
				}
			}
		}
		if !g.Tags.Full() {
			return hash, nil, records.Record{}
		}
	}
}

// relink updates the index for a record that is about to move.
func (m *Map[K, V]) relink(r records.Record, to records.Place) {
	key := m.viewKey(r)
	if m.isNaN(key) {
		return
	}
	hash, l, _ := m.findPacked(key)
	if l == nil {
		panic("offmap: a record is not in the index: the Map was changed concurrently, or its memory was overwritten")
	}
	*l = linkTo(to, hash)
}

// storePacked stores an entry for which findPacked has returned l. If it fails, the
// entry is as it was.
func (m *Map[K, V]) storePacked(hash uint64, l *link, key K, value *V) (err error) {
	m.beginChange()
	c := records.Contents{Fixed: raw.Bytes(value), Key: raw.View(raw.Bytes(&key))}
	if m.hasStringKeys() {
		c.Key = *raw.String(&key)
	}
	if keyLen := uint32(len(c.Key)); m.hasStringValues() {
		c.Fixed, c.Value = raw.Bytes(&keyLen), *raw.String(value)
	}
	if l != nil {
		err = m.replace(l, &c)
	} else if err = m.add(hash, &c, !m.isNaN(key)); err == nil {
		m.len++
	}
	m.changes++
	return err
}

func (m *packedMap) add(hash uint64, c *records.Contents, linked bool) (err error) {
	var t *index.Table[link]
	if linked {
		if t, err = m.links.Reserve(hash); err != nil {
			return err
		}
	}
	p, err := m.records.Append(c)
	if err == nil && linked {
		*t.Insert(hash) = linkTo(p, hash)
	}
	return err
}

func (m *packedMap) replace(l *link, c *records.Contents) error {
	if m.records.Overwrite(l.place(), c) {
		return nil
	}
	p, err := m.records.Append(c)
	if err == nil {
		old := l.place() // read only now, since Append may have moved the old record
		*l = linkTo(p, l.hash())
		m.records.Rescue(old)
		m.records.Delete(old)
	}
	return err
}
