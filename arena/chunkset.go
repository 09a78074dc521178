package arena

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/guard"
)

// chunkSet holds the heap objects that an arena's chunks are, by address. It is
// nil until the first Detach, and from then on follows the chunks, so that many
// small calls do not each pay for the whole arena.
type chunkSet map[uintptr]struct{}

func (a *Arena) ensureChunkSet() chunkSet {
	if a.chunkSet == nil {
		a.chunkSet = make(chunkSet, a.chunks)
		a.eachChunk(func(s span) { a.chunkSet.add(s.base) })
	}
	return a.chunkSet
}

func (set chunkSet) add(base unsafe.Pointer) {
	if set != nil {
		set[guard.Object(base)] = struct{}{}
	}
}

func (set chunkSet) remove(base unsafe.Pointer) {
	if set != nil {
		delete(set, guard.Object(base))
	}
}

// contains reports whether p points into one of the chunks.
func (set chunkSet) contains(p unsafe.Pointer) bool {
	_, ok := set[guard.Object(p)]
	return ok
}
