package shape

import (
	"reflect"
	"sync"
	"sync/atomic"
)

// A Cache keeps one V for each type, for ever, as the runtime keeps the types.
// The zero value is ready, and it is safe for concurrent use.
type Cache[V any] struct {
	recent [256]atomic.Pointer[cached[V]] // by hash; several times quicker than all
	all    sync.Map                       // *Type to *cached[V]
}

type cached[V any] struct {
	typ   *Type
	value V
}

// Get returns the value for t, which it makes with build if there is none. Two
// goroutines may both call build, but they get the same result.
func (c *Cache[V]) Get(t *Type, build func(reflect.Type) V) *V {
	recent := &c.recent[uint8(t.Hash)]
	entry := recent.Load()
	if entry == nil || entry.typ != t {
		found, ok := c.all.Load(t)
		if !ok {
			found, _ = c.all.LoadOrStore(t, &cached[V]{t, build(t.Reflect())})
		}
		entry = found.(*cached[V])
		recent.Store(entry)
	}
	return &entry.value
}
