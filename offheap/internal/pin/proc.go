//go:build !quarrynopin

package pin

import (
	"runtime"

	"github.com/quarry/quarry/internal/goruntime"
)

// Pin takes a slot and returns its number, which is small and not negative.
// GOMAXPROCS can grow at any time, so there is no fixed upper bound.
func Pin() int {
	slot := goruntime.Pin()
	if raceEnabled {
		raceAcquire(slot)
	}
	return slot
}

// Unpin gives up the slot that [Pin] returned.
func Unpin(slot int) {
	if raceEnabled {
		raceRelease(slot)
	}
	goruntime.Unpin()
}

// waitForAll stops the world, which cannot happen while a goroutine is pinned.
func waitForAll() {
	var unused runtime.MemStats
	runtime.ReadMemStats(&unused)
	Observe()
}

// Observe makes the writes of earlier holders of the slots visible, to a caller
// that knows by other means that they have unpinned.
func Observe() {
	for slot := range raceSlots {
		raceAcquire(slot)
	}
}
