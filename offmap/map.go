package offmap

import (
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/offmap/internal/records"
)

// A Map maps keys to values, in the memory of an Allocator. Make one with [New],
// and release it with [Map.Close]. It must not be copied.
//
// As with the builtin map, several goroutines may read it at once, but one that
// changes it must be its only user.
type Map[K comparable, V any] struct {
	len int

	// changes rises at the start and at the end of each change, so it is
	// odd during one.
	changes uint64

	kind         keyKind
	stringValues bool

	fixed     index.Index[entry[K, V]] // the entries, unless K or V is a string type
	packedMap                          // the entries, if one is

	allocator quarry.Allocator // nil once closed
}

// A generic method is compiled in the user's package, where the compiler can inline a
// function of offmap's internal packages only if offmap's own code has inlined it. This
// makes offmap compile the methods once. TestGetInlinesItsHelpersInACallersPackage guards it.
var _ Map[string, string]

// A keyKind says how keys are hashed and stored.
type keyKind uint8

const (
	otherKeys keyKind = iota
	integerKeys
	stringKeys
)

var (
	errClosed  = fmt.Errorf("%w: the offmap.Map is closed", quarry.ErrClosed)
	errNotMade = errors.New("offmap: the Map was not made by New")
)

// New returns an empty map, which takes memory from a as it grows. K and V must
// each be a string type or hold no pointers. Otherwise the error is
// [quarry.ErrPointers], and names the field. New panics if a is nil.
//
// a must stay open until the map is closed. It must also keep its own blocks
// alive, as this module's allocators do: the map links them as a [quarry.Ref] does.
func New[K comparable, V any](a quarry.Allocator) (*Map[K, V], error) {
	if a == nil {
		panic("offmap: New with a nil Allocator")
	}
	m := &Map[K, V]{allocator: a, stringValues: reflect.TypeFor[V]().Kind() == reflect.String}
	switch kind := reflect.TypeFor[K]().Kind(); {
	case kind == reflect.String:
		m.kind = stringKeys
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		m.kind = integerKeys
	case shape.HasPointers[K]():
		return nil, pointersError("key", reflect.TypeFor[K]())
	}
	if !m.stringValues && shape.HasPointers[V]() {
		return nil, pointersError("value", reflect.TypeFor[V]())
	}
	m.hasher = newHasher()
	m.fixed = index.Index[entry[K, V]]{Allocator: a, Hash: func(e *entry[K, V]) uint64 { return m.hash(e.key) }, HashBits: 40}
	m.links = index.Index[link]{Allocator: a, Hash: (*link).hash, HashBits: 64 - records.PlaceBits}
	m.records = records.Store{Allocator: a, FixedSize: raw.SizeOf[V](), Moving: m.relink}
	if m.stringValues {
		m.records.FixedSize, m.keyLenAt = raw.SizeOf[uint32](), records.FixedAt
	}
	return m, nil
}

func pointersError(role string, t reflect.Type) error {
	path, leaf := shape.FirstPointer(t)
	if path == "" {
		return fmt.Errorf("%w: offmap %s %v", quarry.ErrPointers, role, t)
	}
	return fmt.Errorf("%w: offmap %s %v%s has type %v", quarry.ErrPointers, role, t, path, leaf)
}

// hasStringKeys tests the size first, so that for most other key types the
// compiler drops the code for strings.
func (m *Map[K, V]) hasStringKeys() bool {
	return raw.SizeOf[K]() == raw.SizeOf[string]() && m.kind == stringKeys
}

func (m *Map[K, V]) hasStringValues() bool {
	return raw.SizeOf[V]() == raw.SizeOf[string]() && m.stringValues
}

func (m *Map[K, V]) isPacked() bool { return m.hasStringKeys() || m.hasStringValues() }

// isNaN reports whether a key holds a NaN, and so does not equal itself.
func (m *Map[K, V]) isNaN(key K) bool {
	same := key
	return m.kind == otherKeys && key != same
}

// hash is for all keys but short strings.
func (m *Map[K, V]) hash(key K) (hash uint64) {
	goruntime.Inline(func() {
		if m.kind == integerKeys {
			hash = m.hasher.integer(raw.Integer(&key))
		} else {
			hash = maphash.Comparable(m.hasher.seed, key)
		}
	})
	return hash
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return m.len }

// Get returns the value for a key, and whether there is one. A string value is a new
// copy on the Go heap.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if m.len == 0 {
		return value, false
	}
	m.checkIdle()
	if m.isPacked() {
		if _, l, r := m.findPacked(key); l != nil {
			m.loadValue(&value, r)
			ok = true
		}
		runtime.KeepAlive(m) // m keeps the allocator's memory alive, and an address in it does not
		return value, ok
	}
	// This is findFixed, written out: even inlined, that takes more instructions.
	hash := m.hash(key)
	for s := m.fixed.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if e := &g.Slots[set.First()]; e.key == key {
				value = e.value
				runtime.KeepAlive(m)
				return value, true
			}
		}
		if !g.Tags.Full() {
			runtime.KeepAlive(m)
			return value, false
		}
	}
}

// Set stores a value for a key. Replacing a value with one of the same size needs no
// memory. Otherwise the error is the allocator's, such as [quarry.ErrLimit], and the
// map then has the same entries as before. After Close the error is [quarry.ErrClosed].
func (m *Map[K, V]) Set(key K, value V) error {
	if m.len == 0 || m.changes%2 != 0 {
		if err := m.prepare(); err != nil {
			return err
		}
	}
	if m.isPacked() {
		hash, l, _ := m.findPacked(key)
		return m.storePacked(hash, l, key, &value)
	}
	hash := m.hash(key)
	e := m.findFixed(key, hash)
	return m.storeFixed(hash, e, key, &value)
}

// Update calls f with what [Map.Get] would return for a key, and stores the result.
// Its errors are those of [Map.Set]. It looks the key up once, where those two would twice.
//
// Nothing changes until f returns, so f may panic. It may also use the map: if it
// changes it, the key is looked up again.
func (m *Map[K, V]) Update(key K, f func(old V, found bool) V) error {
	if m.len == 0 || m.changes%2 != 0 {
		if err := m.prepare(); err != nil {
			return err
		}
	}
	var value V
	if changes := m.changes; m.isPacked() {
		hash, l, r := m.findPacked(key)
		if l != nil {
			m.loadValue(&value, r)
		}
		if value = f(value, l != nil); m.changes == changes {
			return m.storePacked(hash, l, key, &value)
		}
	} else {
		hash := m.hash(key)
		e := m.findFixed(key, hash)
		if e != nil {
			value = e.value
		}
		if value = f(value, e != nil); m.changes == changes {
			return m.storeFixed(hash, e, key, &value)
		}
	}
	return m.Set(key, value)
}

// prepare gives an empty map a table to search. It fails if the map is not open, and
// panics if a change is in progress.
func (m *Map[K, V]) prepare() (err error) {
	switch {
	case m.hasher == hasher{}:
		return errNotMade
	case m.allocator == nil:
		return errClosed
	}
	m.beginChange()
	if m.isPacked() {
		_, err = m.links.Reserve(0)
	} else {
		_, err = m.fixed.Reserve(0)
	}
	m.changes++
	return err
}

// Delete removes the entry for a key, if there is one. It cannot fail. As entries
// go, their memory goes back to the allocator, even if that refuses all requests.
func (m *Map[K, V]) Delete(key K) {
	if m.len == 0 {
		return
	}
	m.beginChange()
	if m.isPacked() {
		if hash, l, _ := m.findPacked(key); l != nil {
			place := l.place()
			m.links.Remove(hash, l)
			m.records.Delete(place)
			m.len--
		}
	} else {
		hash := m.hash(key)
		if e := m.findFixed(key, hash); e != nil {
			m.fixed.Remove(hash, e)
			m.len--
		}
	}
	m.changes++
}

// checkIdle catches most unsynchronised use, as the builtin map does.
func (m *Map[K, V]) checkIdle() {
	if m.changes%2 != 0 {
		panic("offmap: concurrent use of a Map that is being changed")
	}
}

func (m *Map[K, V]) beginChange() {
	m.checkIdle()
	m.changes++
}

// Close gives all of the map's memory back to the allocator. Afterwards the map
// is empty, and Set and Update fail. Closing it again does nothing. A map that is
// dropped without Close keeps its blocks until the allocator is closed.
func (m *Map[K, V]) Close() {
	if m.allocator == nil {
		return
	}
	// If the allocator was closed first, the map's memory is unmapped already. An
	// empty request finds that out.
	if _, err := m.allocator.AllocUninit(0, 0); !errors.Is(err, quarry.ErrClosed) {
		m.fixed.Free()
		m.links.Free()
		m.records.Free()
	}
	*m = Map[K, V]{packedMap: packedMap{hasher: m.hasher}, changes: m.changes&^1 + 2}
}
