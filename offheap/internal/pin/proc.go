//go:build !quarrynopin

package pin

import (
	"runtime"
	"sync/atomic"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/race"
)

// The race detector cannot see that the holders of a slot take turns. So under it
// each writes the slot's element as it leaves, and the next one reads that.
var turns [1024]atomic.Uint32

// Pin takes a slot and returns its number, which is small and not negative.
// GOMAXPROCS can grow at any time, so there is no fixed upper bound.
func Pin() int {
	slot := goruntime.Pin()
	if race.Enabled {
		turns[slot%len(turns)].Load()
	}
	return slot
}

// Unpin gives up the slot that [Pin] returned.
func Unpin(slot int) {
	if race.Enabled {
		turns[slot%len(turns)].Add(1)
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
	for slot := 0; race.Enabled && slot < len(turns); slot++ {
		turns[slot].Load()
	}
}
