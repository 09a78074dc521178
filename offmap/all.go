package offmap

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/offmap/internal/raw"
)

// All yields the entries, in no particular order. Strings are new copies on the Go
// heap, which the caller may keep. Short keys share blocks of 256 bytes.
//
// The loop may change the map, under the rules of the builtin one. An entry that
// is deleted before it is reached is not yielded, and one that is added may or may
// not be. Every other entry is yielded once, with the value that it has then.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		// Going round the hashes from a random start keeps a caller that deletes the
		// first entry, again and again, from crossing an ever longer empty stretch.
		start := rand.Uint64()
		w := walk[K, V]{m: m, yield: yield, groupsLog: 2}
		if w.hashes(start, math.MaxUint64) && (start == 0 || w.hashes(0, start-1)) {
			w.nans()
		}
	}
}

// A walk is one loop over a map. It holds no position in the map's memory while
// the loop's body runs, only a hash and copies of some entries. So the body may
// make the map move anything.
type walk[K comparable, V any] struct {
	m     *Map[K, V]
	yield func(K, V) bool
	batch []entry[K, V]
	links []link
	block []byte // the rest of its capacity is for the next short keys

	// A batch covers up to 1<<groupsLog groups. The first is small, for a loop that
	// ends early, and later ones are large, so that many records are fetched at once.
	groupsLog int
	keyBytes  int // in the string keys of the batch
}

const (
	maxGroupsLog  = 7
	maxBatchBytes = 64 << 10 // batches of large keys or values stop growing here

	ahead    = 24  // records are scattered, so each is prefetched this many entries early
	keyBlock = 256 // the most memory that one short key keeps alive
)

// hashes yields the entries whose hashes lie from first to limit, and reports
// whether the loop goes on.
func (w *walk[K, V]) hashes(first, limit uint64) bool {
	for m := w.m; m.len != 0; {
		last := w.fill(first, limit)
		changes := m.changes
		for i := range w.batch {
			e, present := &w.batch[i], true
			value := e.value
			if (m.changes != changes || m.hasStringValues()) && equal(e.key, e.key) {
				value, present = m.Get(e.key)
			}
			if m.len == 0 || present && !w.yield(e.key, value) {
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
	m.checkIdle()
	if w.groupsLog < maxGroupsLog && len(w.batch)*raw.SizeOf[entry[K, V]]()+w.keyBytes < maxBatchBytes {
		w.groupsLog++
	}
	w.keyBytes = 0
	if !m.isPacked() {
		w.batch, last = m.fixed.Scan(w.batch[:0], first, limit, w.groupsLog)
		return last
	}
	w.links, last = m.packed.index.Scan(w.links[:0], first, limit, w.groupsLog)
	// A record may cross into a second cache line, so the end of a typical one is fetched too.
	end := int(min(m.packed.records.Live()/int64(m.len), 64)) - 1
	for _, l := range w.links[:min(ahead, len(w.links))] {
		raw.Prefetch(m.packed.records.At(l.place()).Bytes, end)
	}
	w.batch = slices.Grow(w.batch[:0], len(w.links))[:len(w.links)]
	for i, l := range w.links {
		if i+ahead < len(w.links) {
			raw.Prefetch(m.packed.records.At(w.links[i+ahead].place()).Bytes, end)
		}
		e, r := &w.batch[i], m.packed.records.At(l.place())
		if m.hasStringKeys() {
			*raw.String(&e.key) = w.copyKey(m.packed.key(r))
		} else {
			copy(raw.Bytes(&e.key), m.packed.key(r))
		}
		// A string value may be long, so it is left for hashes to fetch with Get, just before
		// it is yielded. Get cannot find a key that holds a NaN, so that value is copied now.
		if !m.hasStringValues() || !equal(e.key, e.key) {
			m.loadValue(&e.value, r)
		}
	}
	return last
}

// copyKey copies a key to the Go heap. It only appends to a block, so the strings that
// it has cut from one never change.
func (w *walk[K, V]) copyKey(key string) string {
	if w.keyBytes += len(key); len(key) > cap(w.block)-len(w.block) {
		if len(key) > keyBlock/2 {
			return clone(key)
		}
		w.block = make([]byte, 0, keyBlock)
	}
	w.block = append(w.block, key...)
	return raw.View(w.block[len(w.block)-len(key):])
}

// nans yields the entries that are not in the index. Only Close removes them.
func (w *walk[K, V]) nans() {
	for n := w.m.nans.Get(); n != nil; n = n.next.Get() {
		if !w.yield(n.key, n.value) || w.m.len == 0 {
			return
		}
	}
}
