package offmap

import (
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/shape"
	"github.com/quarry/quarry/offmap/internal/index"
	"github.com/quarry/quarry/offmap/internal/raw"
)

// A Map maps keys to values, in the memory of an Allocator. Make one with [New],
// and release it with [Map.Close]. It must not be copied.
//
// As with the builtin map, several goroutines may read it at once, but one that
// changes it must be its only user.
type Map[K comparable, V any] struct {
	_   noCopy
	len int

	// changes rises at the start and at the end of each Set and Delete, so it is
	// odd during one.
	changes uint64

	kind   keyKind
	hasher hasher

	fixed   index.Index[entry[K, V]] // the entries, unless K is a string type
	strings stringMap                // the entries, if it is
	nans    quarry.Ref[nan[K, V]]    // the entries whose keys do not equal themselves

	allocator quarry.Allocator // nil once closed
}

// noCopy makes go vet report a copy of the struct that has it.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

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

// New returns an empty map, which takes memory from a as it grows. K must be a
// string type or hold no pointers, and V must hold no pointers. Otherwise the
// error is [quarry.ErrPointers], and names the field. New panics if a is nil.
//
// a must stay open until the map is closed. It must also keep its own blocks
// alive, as this module's allocators do: the map links them as a [quarry.Ref] does.
func New[K comparable, V any](a quarry.Allocator) (*Map[K, V], error) {
	if a == nil {
		panic("offmap: New with a nil Allocator")
	}
	m := &Map[K, V]{allocator: a, hasher: newHasher()}
	switch kind := reflect.TypeFor[K]().Kind(); {
	case kind == reflect.String:
		m.kind = stringKeys
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		m.kind = integerKeys
	case shape.HasPointers[K]():
		return nil, pointersError("key", reflect.TypeFor[K]())
	}
	if shape.HasPointers[V]() {
		return nil, pointersError("value", reflect.TypeFor[V]())
	}
	if m.kind == stringKeys {
		m.strings.init(a, m.hasher, raw.SizeOf[V]())
	} else {
		m.initFixed()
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

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return m.len }

// Get returns the value for a key, and whether there is one.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if m.len == 0 {
		return value, false
	}
	if m.changes%2 != 0 {
		panic("offmap: concurrent read and write of a Map")
	}
	if m.hasStringKeys() {
		text := *raw.String(&key)
		l, r := m.strings.find(text, m.hasher.text(text))
		if l != nil {
			copy(raw.Bytes(&value), r.Value(raw.SizeOf[V]()))
		}
		runtime.KeepAlive(m) // m keeps the allocator's memory alive, and r does not
		return value, l != nil
	}
	// This is find, written out: a call would be much of the cost for a small map.
	var hash uint64
	if m.kind == integerKeys {
		hash = m.hasher.integer(raw.Integer(&key))
	} else {
		hash = maphash.Comparable(m.hasher.seed, key)
	}
	for s := m.fixed.Search(hash); ; s = s.Next() {
		g := s.Group()
		for set := g.Tags.Match(hash); set != 0; set = set.Rest() {
			if e := &g.Slots[set.First()]; e.key == key {
				value = e.value
				runtime.KeepAlive(m) // likewise for e
				return value, true
			}
		}
		if !g.Tags.Full() {
			runtime.KeepAlive(m)
			return value, false
		}
	}
}

// Set stores a value for a key. Replacing the value of a key that is present
// needs no memory. For a new key the error is the allocator's, such as
// [quarry.ErrLimit], and the map then has the same entries as before. After Close
// the error is [quarry.ErrClosed].
func (m *Map[K, V]) Set(key K, value V) (err error) {
	if m.allocator == nil {
		if m.hasher == (hasher{}) {
			return errNotMade
		}
		return errClosed
	}
	m.beginChange()
	var added bool
	if m.hasStringKeys() {
		added, err = m.strings.set(*raw.String(&key), raw.Bytes(&value), m.len == 0)
	} else {
		added, err = m.setFixed(key, &value)
	}
	if added {
		m.len++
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
	var found bool
	if m.hasStringKeys() {
		found = m.strings.delete(*raw.String(&key))
	} else {
		found = m.deleteFixed(key)
	}
	if found {
		m.len--
	}
	m.changes++
}

// beginChange catches most unsynchronised use, as the builtin map does.
func (m *Map[K, V]) beginChange() {
	if m.changes%2 != 0 {
		panic("offmap: concurrent writes to a Map")
	}
	m.changes++
}

// Close gives all of the map's memory back to the allocator. Afterwards the map
// is empty, and Set fails. Closing it again does nothing. A map that is dropped
// without Close keeps its blocks until the allocator is closed.
func (m *Map[K, V]) Close() {
	if m.allocator == nil {
		return
	}
	// If the allocator was closed first, the map's memory is unmapped already. An
	// empty request finds that out.
	if _, err := m.allocator.AllocUninit(0, 0); !errors.Is(err, quarry.ErrClosed) {
		if m.hasStringKeys() {
			m.strings.free()
		} else {
			m.freeFixed()
		}
	}
	*m = Map[K, V]{hasher: m.hasher, changes: m.changes&^1 + 2}
}
