package pin

import (
	"sync"
	"sync/atomic"
)

var (
	waiting sync.Mutex    // held during a wait
	waits   atomic.Uint64 // how many have begun
)

// An Epoch is a moment in the life of the process.
type Epoch uint64

// Now returns the present moment.
func Now() Epoch { return Epoch(waits.Load()) }

// Wait returns once every goroutine that was pinned at e has unpinned, and its
// writes are visible. It stops the world for a moment, unless another Wait has
// done so since e.
func (e Epoch) Wait() {
	waiting.Lock()
	defer waiting.Unlock()
	if Now() == e {
		waits.Add(1)
		waitForAll()
	}
}
