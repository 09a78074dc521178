package arena

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// A Map is a hash table that lies wholly in an arena. It treats keys as the
// builtin map does: NaN never equals itself, and a key whose dynamic type is
// not comparable panics. Use it through the pointer that [NewMap] returns.
//
// Get, Set and Delete take amortized constant time. Keys and values are copied
// shallowly. A Map reuses deleted entries but never shrinks, and the tables
// that it outgrew, together smaller than the present one, stay in the arena.
type Map[K comparable, V any] struct {
	home
	seed maphash.Seed

	// An entry keeps its number for life, which makes iteration simple.
	entries []entry[K, V]
	count   int
	free    uint32 // 1 + the number of a deleted entry, or 0

	// index is open-addressed, with linear probing and no tombstones. Its
	// length is a power of two. A word is 0 if empty; otherwise its low bits,
	// those that select a word, hold 1 + the number of an entry, and the rest
	// are that entry's hash, so that a probe seldom compares a wrong key.
	index []uint32

	deleted holes // of entries, so that All can skip them
}

type entry[K comparable, V any] struct {
	value V // first, since a last field of size 0 would be padded
	key   K
	hash  uint32 // if deleted, what Map.free was before
	live  bool
}

// NewMap returns an empty Map in a.
func NewMap[K comparable, V any](a *Arena) *Map[K, V] {
	m := New[Map[K, V]](a)
	m.settle(a)
	m.seed = maphash.MakeSeed()
	return m
}

// find returns key's entry and its place in the index, or nil and the empty
// place where it belongs. It is inlined, since a lookup is little else.
func (m *Map[K, V]) find(key K, hash uint32) (e *entry[K, V], at uint32) {
	goruntime.Inline(func() {
		index := m.index
		if len(index) == 0 {
			return
		}
		mask := uint32(len(index) - 1)
		for at = hash & mask; index[at] != 0; at = (at + 1) & mask {
			if n := index[at] ^ hash&^mask; n <= mask && m.entries[n-1].key == key {
				e = &m.entries[n-1]
				return
			}
		}
	})
	return e, at
}

// Get returns the value of key, and whether it is present.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.use()
	if e, _ := m.find(key, uint32(maphash.Comparable(m.seed, key))); e != nil {
		return e.value, true
	}
	return value, false
}

// Set gives key a value. It stores key even if an equal one is present, so key
// must live as long as m. At the arena's Limit it panics and leaves m as it was.
func (m *Map[K, V]) Set(key K, value V) {
	m.use()
	hash := uint32(maphash.Comparable(m.seed, key))
	e, at := m.find(key, hash)
	if e != nil {
		e.key, e.value = key, value // equal keys can differ, as 0.0 and -0.0 do
		return
	}
	n := m.free
	if n != 0 {
		m.free = m.entries[n-1].hash
		m.deleted.remove(m.size(), int(n-1))
	} else {
		if len(m.entries) == cap(m.entries) {
			m.grow()
			_, at = m.find(key, hash)
		}
		m.entries = m.entries[:len(m.entries)+1]
		n = uint32(len(m.entries))
	}
	e = &m.entries[n-1]
	e.key, e.value, e.hash, e.live = key, value, hash, true
	m.index[at] = hash&^uint32(len(m.index)-1) | n
	m.count++
	m.grew(m)
}

// Delete removes key, if it is present.
func (m *Map[K, V]) Delete(key K) {
	m.use()
	e, gap := m.find(key, uint32(maphash.Comparable(m.seed, key)))
	if e == nil {
		return
	}
	mask := uint32(len(m.index) - 1)
	*e = entry[K, V]{hash: m.free}
	m.free = m.index[gap] & mask
	m.deleted.add(m.size(), int(m.free-1))
	m.count--

	// Move back each later word of the run that the gap would cut off.
	for at := (gap + 1) & mask; m.index[at] != 0; at = (at + 1) & mask {
		start := m.entries[m.index[at]&mask-1].hash
		if (at-start)&mask >= (at-gap)&mask {
			m.index[gap], gap = m.index[at], at
		}
	}
	m.index[gap] = 0
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int {
	m.use()
	return m.count
}

// All yields the entries, in no stated order. m may be changed meanwhile, as a
// builtin map may: an entry that is deleted before it is reached is not
// yielded, and one that is added may or may not be.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	m.use()
	return func(yield func(K, V) bool) {
		m.use()
		for i, end := 0, len(m.entries); i < end; i++ {
			m.use()
			if e := &m.entries[i]; !e.live {
				i = m.deleted.skip(m.size(), i+1) - 1
			} else if !yield(e.key, e.value) {
				return
			}
		}
	}
}

const (
	minEntries    = 8
	maxEntries    = 1 << (bits.UintSize/32 + 27) // so that the index's length fits an int and a uint32
	wordsPerEntry = 4                            // a sparse index makes nearly every probe the last
)

// size returns the number of entries that the index is made for.
func (m *Map[K, V]) size() int { return len(m.index) / wordsPerEntry }

// grow doubles the room for entries, none of which is deleted.
func (m *Map[K, V]) grow() {
	size := max(1<<bits.Len(uint(len(m.entries))), minEntries)
	if size > maxEntries {
		panic("arena: Map has too many entries")
	}
	a, indexLen := m.growIn(), size*wordsPerEntry
	wordCount := indexLen + holeWords(size)
	if a != nil { // check the limit for the entries and the index together, so that a refusal takes neither
		entryType, padding := shape.Of[entry[K, V]](), int64(2*8)
		if is32Bit {
			padding += int64(entryType.Size) // see lane.fit
		}
		a.mustAdmit(int64(byteSize(entryType, size)) + int64(wordCount)*4 + padding)
	}
	entries, words := MakeSlice[entry[K, V]](a, 0, size), MakeSlice[uint32](a, wordCount, wordCount)
	m.entries = Append(nil, entries, m.entries...) // there is room, so it only copies
	m.index, m.deleted = words[:indexLen], words[indexLen:]
	m.reindex()
}

// reindex fills an empty index.
func (m *Map[K, V]) reindex() {
	index, mask := m.index, uint32(len(m.index)-1)
	for i := range m.entries {
		if e := &m.entries[i]; e.live {
			at := e.hash & mask
			for index[at] != 0 {
				at = (at + 1) & mask
			}
			index[at] = e.hash&^mask | uint32(i+1)
		}
	}
}

// detached hashes the keys anew: a pointer hashes by address, and may have moved.
func (m *Map[K, V]) detached() {
	m.home.detached()
	if m.state != usable {
		return
	}
	for i := range m.entries {
		if e := &m.entries[i]; e.live {
			e.hash = uint32(maphash.Comparable(m.seed, e.key))
		}
	}
	// A Map on the heap would otherwise share these with its copy.
	m.index, m.deleted = make([]uint32, len(m.index)), slices.Clone(m.deleted)
	m.reindex()
}

func (m *Map[K, V]) invalidate() { m.state, m.entries, m.index, m.deleted = rewound, nil, nil, nil }
