//go:build race && !quarrynopin

package pin

import (
	"runtime"
	"unsafe"
)

const raceSlots = 1024

// The race detector cannot see that the holders of a slot take turns, so each
// slot has an address that is announced as if it were a mutex. Nothing is read
// or written through the unsafe pointers.
var raceTokens [raceSlots]uint64

func raceAcquire(slot int) { runtime.RaceAcquire(unsafe.Pointer(&raceTokens[slot%raceSlots])) }
func raceRelease(slot int) { runtime.RaceReleaseMerge(unsafe.Pointer(&raceTokens[slot%raceSlots])) }
