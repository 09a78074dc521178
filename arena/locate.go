package arena

import (
	"slices"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/bridge"
	"github.com/quarry/quarry/arena/internal/check"
	"github.com/quarry/quarry/internal/goruntime"
)

// This file tells package decodekit where a pointer leads.

func init() {
	bridge.Contains = func(a any, p unsafe.Pointer) bool { return contains(a.(*Arena), p) }
	bridge.Released = func(a any, p unsafe.Pointer) bool { return released(a.(*Arena), p) }
	bridge.LimitError = func(recovered any) error {
		if err, ok := recovered.(*limitError); ok {
			return err
		}
		return nil
	}
}

// maxSearched is the most chunks that are quicker to search than to index.
const maxSearched = 16

// contains reports whether p points into a chunk of a's family.
func contains(a *Arena, p unsafe.Pointer) (found bool) {
	if a.root != nil || a.chunks > maxSearched {
		return a.indexedRoot().holds(goruntime.Object(p))
	}
	a.eachChunk(func(s cursor) { found = found || uintptr(p)-uintptr(s.base) < s.room })
	return found
}

// released reports whether p points at room that a, or a fork that it has taken
// back, may hand out again.
func released(a *Arena, p unsafe.Pointer) bool {
	if a.strict() {
		return check.Released(p)
	}
	return !a.checked() && contains(a, p) && inFreeRoom(a, uintptr(p))
}

func inFreeRoom(a *Arena, address uintptr) (found bool) {
	a.eachChunk(func(s cursor) { found = found || address-uintptr(s.base)-s.off < s.room-s.off })
	// A live fork may be busy, so its chunks cannot be read.
	return found || a.forks != nil && slices.ContainsFunc(a.forks.all[a.forks.live:], func(f *Arena) bool {
		return inFreeRoom(f, address)
	})
}
