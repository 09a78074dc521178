package arena

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/bridge"
	"github.com/quarry/quarry/internal/goruntime"
)

// This file tells package decodekit where a pointer leads.

func init() {
	bridge.Contains = func(a any, p unsafe.Pointer) bool { return contains(a.(*Arena), p) }
	bridge.Released = func(a any, p unsafe.Pointer) bool { return a.(*Arena).released(p) }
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
	if a.root != nil || a.account.Chunks() > maxSearched {
		return a.indexedRoot().holds(goruntime.Object(p))
	}
	a.lanes.eachChunk(func(s cursor) { found = found || uintptr(p)-uintptr(s.base) < s.room })
	return found
}

// inFreeRoom reports whether p points at room that a, or a fork that it has taken
// back, may hand out again.
func inFreeRoom(a *Arena, p unsafe.Pointer) (found bool) {
	if !contains(a, p) {
		return false
	}
	search := func(a *Arena) {
		a.lanes.eachChunk(func(s cursor) { found = found || uintptr(p)-uintptr(s.base)-s.off < s.room-s.off })
	}
	if search(a); a.forks != nil { // a live fork may be busy, so its chunks cannot be read
		idle := forks{all: a.forks.all[a.forks.live:]}
		idle.each(true, search)
	}
	return found
}
