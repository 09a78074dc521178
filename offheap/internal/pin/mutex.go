//go:build quarrynopin

package pin

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var (
	slots [64]struct {
		sync.Mutex
		_ [120]byte // a cache line each
	}
	nextSlot atomic.Uint32

	// hints tends to give a P the slot that it used last. It may lose any, so
	// new ones stay below GOMAXPROCS, or every slot would end up with a cache.
	hints = sync.Pool{New: func() any {
		return uint8(nextSlot.Add(1) % uint32(min(runtime.GOMAXPROCS(0), len(slots))))
	}}
)

// Pin takes a slot and returns its number, which is small and not negative.
func Pin() int {
	hint := hints.Get()
	hints.Put(hint)
	slot := int(hint.(uint8))
	slots[slot].Lock()
	return slot
}

// Unpin gives up the slot that [Pin] returned.
func Unpin(slot int) { slots[slot].Unlock() }

func waitForAll() { Observe() }

// Observe makes the writes of earlier holders of the slots visible.
func Observe() {
	for slot := range slots {
		slots[slot].Lock()
		Unpin(slot)
	}
}
