package arena

import (
	"cmp"
	"slices"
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
	if a.inUse.has(uintptr(p)) || !contains(a, p) {
		return false
	}
	for l := &a.lanes.raw; l != nil; l = l.next { // where a new value is
		if uintptr(p)-uintptr(l.base) < l.off {
			return false
		}
	}
	if a.account.Chunks() > maxSearched {
		if a.inUse.update(&a.lanes); a.inUse.has(uintptr(p)) {
			return false
		}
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

// extents list, by address, memory that was in use at their last update. They spare a
// decoder a walk over all chunks for each pointer, and are emptied at every release.
type extents []extent

type extent struct{ start, size uintptr }

func (all *extents) update(lanes *table) {
	*all = (*all)[:0]
	lanes.eachChunk(func(s cursor) { *all = append(*all, extent{uintptr(s.base), s.off}) })
	slices.SortFunc(*all, func(x, y extent) int { return cmp.Compare(x.start, y.start) })
}

func (all extents) has(address uintptr) bool {
	i, _ := slices.BinarySearchFunc(all, address+1, func(e extent, at uintptr) int { return cmp.Compare(e.start, at) })
	return i > 0 && address-all[i-1].start < all[i-1].size
}
