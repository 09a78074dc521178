package offmap

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// All yields the entries, in no particular order. A string key is a new copy on
// the Go heap, which the caller may keep.
//
// The loop may change the map, under the rules of the builtin one. An entry that
// is deleted before it is reached is not yielded, and one that is added may or may
// not be. Every other entry is yielded once, with the value that it has then.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		// Going round the hashes from a random start keeps a caller that deletes the
		// first entry, again and again, from crossing an ever longer empty stretch.
		start := rand.Uint64()
		w := walk[K, V]{m: m, yield: yield}
		if w.hashes(start, math.MaxUint64) && (start == 0 || w.hashes(0, start-1)) {
			w.nans()
		}
	}
}

// A walk is one loop over a map. It holds no position in the map's memory while
// the loop's body runs, only a hash and copies of a few entries. So the body may
// make the map move anything.
type walk[K comparable, V any] struct {
	m     *Map[K, V]
	yield func(K, V) bool
	batch []entry[K, V]
	links []link
}

// hashes yields the entries whose hashes lie from first to limit, and reports
// whether the loop goes on.
func (w *walk[K, V]) hashes(first, limit uint64) bool {
	for m := w.m; m.len != 0; {
		last := w.fill(first, limit)
		changes := m.changes
		for i := range w.batch {
			e, present := &w.batch[i], true
			if m.changes != changes {
				e.value, present = m.Get(e.key)
			}
			if present && !w.yield(e.key, e.value) {
				return false
			}
		}
		if last == limit {
			return true
		}
		first = last + 1
	}
	return false
}

// fill copies into the batch the entries whose hashes lie from first to the
// last that it returns.
func (w *walk[K, V]) fill(first, limit uint64) (last uint64) {
	m := w.m
	if m.changes%2 != 0 {
		panic("offmap: concurrent iteration and write of a Map")
	}
	w.batch = w.batch[:0]
	if !m.hasStringKeys() {
		w.batch, last = m.fixed.Scan(w.batch, first, limit)
		return last
	}
	w.links, last = m.strings.index.Scan(w.links[:0], first, limit)
	for _, l := range w.links {
		r := m.strings.records.At(l.place())
		key, value := r.Key(raw.SizeOf[V]()), r.Value(raw.SizeOf[V]())
		clone := make([]byte, len(key))
		bulk.CopyString(clone, key)
		var e entry[K, V]
		*raw.String(&e.key) = raw.View(clone)
		copy(raw.Bytes(&e.value), value)
		w.batch = append(w.batch, e)
	}
	return last
}

// nans yields the entries that are not in the index. Only Close removes them.
func (w *walk[K, V]) nans() {
	for n := w.m.nans.Get(); n != nil; n = n.next.Get() {
		if !w.yield(n.key, n.value) || w.m.len == 0 {
			return
		}
	}
}
