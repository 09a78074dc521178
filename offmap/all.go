package offmap

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// All yields the entries, in no particular order. Strings are new copies on the Go
// heap, which the caller may keep. Short keys share blocks of 256 bytes.
//
// The loop may change the map, under the rules of the builtin one. An entry that
// is deleted before it is reached is not yielded, and one that is added may or may
// not be. Every other entry is yielded once, with the value that it has then.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if (m.isPacked() || m.walkFixed(yield)) && m.len != 0 && m.records.Started() {
			m.walkRecords(yield)
		}
	}
}

// walkFixed yields the entries that lie in the index, and reports whether the loop goes on.
// While the loop's body runs it holds only a hash and copies of some entries, so the body
// may make the index move anything.
func (m *Map[K, V]) walkFixed(yield func(K, V) bool) bool {
	const maxGroupsLog, maxBatchBytes = 7, 64 << 10
	var batch []entry[K, V]
	// Going round the hashes from a random start keeps a caller that deletes the
	// first entry, again and again, from crossing an ever longer empty stretch.
	start := rand.Uint64()
	for first, groupsLog := start, 2; m.len != 0; {
		m.checkIdle()
		// The first batch is small, for a loop that ends early.
		if groupsLog < maxGroupsLog && len(batch)*raw.SizeOf[entry[K, V]]() < maxBatchBytes {
			groupsLog++
		}
		last, changes := uint64(math.MaxUint64), m.changes
		if first < start {
			last = start - 1
		}
		batch, last = m.fixed.Scan(batch[:0], first, last, groupsLog)
		for i := range batch {
			value, present := batch[i].value, true
			if m.changes != changes {
				value, present = m.Get(batch[i].key)
			}
			if present && !yield(batch[i].key, value) {
				return false
			}
		}
		if first = last + 1; first == start {
			return true
		}
	}
	return false
}

// A movedEntry is a record that the loop's body has moved before its turn.
type movedEntry[K comparable, V any] struct {
	key   K
	value *V // only if the key holds a NaN: Get cannot find that, and Set cannot change it
}

// walkRecords yields the entries that are records.
func (m *Map[K, V]) walkRecords(yield func(K, V) bool) {
	var keys keyCopier
	var moved []movedEntry[K, V]
	cursor := m.records.Open(func(r records.Record) {
		e := movedEntry[K, V]{key: m.viewKey(r)}
		if m.hasStringKeys() {
			*raw.String(&e.key) = clone(m.key(r))
		} else if m.isNaN(e.key) {
			e.value = new(V)
			m.loadValue(e.value, r)
		}
		moved = append(moved, e)
	})
	defer cursor.Close()
	for m.len != 0 {
		m.checkIdle()
		if last := len(moved) - 1; last >= 0 {
			e := moved[last]
			moved = moved[:last]
			value, present := m.Get(e.key)
			if e.value != nil {
				value, present = *e.value, true
			}
			if present && !yield(e.key, value) {
				return
			}
			continue
		}
		r, ok := cursor.Next()
		if !ok {
			return
		}
		var key K
		var value V
		if m.hasStringKeys() {
			*raw.String(&key) = keys.copy(m.key(r))
		} else {
			key = m.viewKey(r)
		}
		if m.loadValue(&value, r); !yield(key, value) {
			return
		}
	}
}

// keyBlock is the most memory that one short key keeps alive.
const keyBlock = 256

// A keyCopier copies keys to the Go heap. It fills its block from the end, and never
// writes a byte twice, so the strings that it has cut from one do not change.
type keyCopier struct {
	block *[keyBlock]byte
	free  int
}

func (c *keyCopier) copy(key string) (copied string) {
	goruntime.Inline(func() {
		if len(key) >= c.free {
			if len(key) > keyBlock/2 {
				copied = clone(key)
				return
			}
			c.block, c.free = new([keyBlock]byte), keyBlock
		}
		c.free -= len(key)
		b := c.block[c.free:][:len(key)]
		copy(b, key)
		copied = raw.View(b)
	})
	return copied
}
