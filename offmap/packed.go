package offmap

import (
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// This file stores the entries that have a string, as records. A record has a part of
// fixed size, and then text:
//
//	K       V       fixed part                     text
//	string  fixed   value                          key
//	string  string  the key's length               key, value
//	fixed   string  the first 32 bits of its hash  key, value
//
// The hash is kept so that a record can be moved without hashing its key again, which
// for a NaN would give another result.

// numberSize is the size of the fixed part where V is a string.
const numberSize = 4

func (m *Map[K, V]) initPacked() {
	m.packed = packedMap{hasher: m.hasher, keySize: raw.SizeOf[K]()}
	size := raw.SizeOf[V]()
	if m.stringValues {
		size, m.packed.keyLenAt = numberSize, records.FixedAt
	}
	if m.kind == stringKeys {
		m.packed.keySize = variable
	}
	m.packed.init(m.allocator, size)
}

// loadValue copies a record's value out of the map.
func (m *Map[K, V]) loadValue(value *V, r records.Record) {
	goruntime.Inline(func() {
		if m.hasStringValues() {
			*raw.String(value) = clone(m.packed.value(r))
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
// the link is nil. The index must not be empty.
func (m *Map[K, V]) findPacked(key K) (hash uint64, l *link, r records.Record) {
	goruntime.Inline(func() {
		if m.hasStringKeys() {
			hash = m.hasher.text(*raw.String(&key))
			l, r = m.packed.find(*raw.String(&key), hash)
		} else {
			hash, l, r = m.findFixedKey(key)
		}
	})
	return
}

// findFixedKey is findPacked for a key of fixed size. It compares values of K, since
// equal keys can differ in their bytes.
func (m *Map[K, V]) findFixedKey(key K) (uint64, *link, records.Record) {
	hash := m.hashFixed(key)
	for s := m.packed.index.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if l := &g.Slots[set.First()]; l.matches(hash) {
				var stored K
				r := m.packed.records.At(l.place())
				if copy(raw.Bytes(&stored), r.Text(numberSize)); stored == key {
					return hash, l, r
				}
			}
		}
		if !g.Tags.Full() {
			return hash, nil, records.Record{}
		}
	}
}

// storePacked stores an entry for which findPacked has returned hash and l.
func (m *Map[K, V]) storePacked(hash uint64, l *link, key K, value *V) (err error) {
	m.beginChange()
	number := uint32(hash >> 32)
	c := records.Contents{Fixed: raw.Bytes(value), Key: raw.View(raw.Bytes(&key))}
	if m.hasStringKeys() {
		c.Key = *raw.String(&key)
		number = uint32(len(c.Key))
	}
	if m.hasStringValues() {
		c.Fixed, c.Value = raw.Bytes(&number), *raw.String(value)
	}
	if l != nil {
		err = m.packed.replace(l, &c)
	} else if err = m.packed.add(hash, &c); err == nil {
		m.len++
	}
	m.changes++
	return err
}
