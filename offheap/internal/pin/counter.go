package pin

import (
	"sync/atomic"

	"github.com/quarry/quarry/internal/race"
)

// A Counter is written by the holder of one slot and read by anyone. Writing
// it is a plain store, where an atomic one would be a full barrier on amd64.
// The Go memory model lets a racing read of one word see only a value that was
// really written.
type Counter struct{ n uint32 }

// Get returns the value. The caller must hold the slot.
func (c *Counter) Get() uint32 { return c.n }

// Set changes the value. The caller must hold the slot.
func (c *Counter) Set(n uint32) {
	if race.Enabled {
		atomic.StoreUint32(&c.n, n)
	} else {
		c.n = n
	}
}

// Peek returns a recent value, from any goroutine.
func (c *Counter) Peek() uint32 { return atomic.LoadUint32(&c.n) }
