package arena

import (
	"math/bits"

	"github.com/quarry/quarry/arena/internal/chunk"
)

// A lane's shared chunks double from minChunk to midChunk. From there each is
// at most a sixteenth of those before it, so that the unused end of the last
// is a small part of the whole, up to maxChunk.
const (
	minChunk = 256
	midChunk = 64 << 10
	maxChunk = 1 << 20

	// maxShared is the largest value that starts a shared chunk.
	maxShared = 16 << 10

	// An arena of many types has few values of most. So after the first mainTypes,
	// the first chunk of a type has room for only fewValues.
	mainTypes = 2
	fewValues = 8
)

// firstChunk returns the size that l's first chunk should have.
func (a *Arena) firstChunk(l *lane) uintptr {
	switch {
	case l.typ == nil:
		return minChunk
	case a.table.count > mainTypes && l.typ.Size < 2*minChunk/fewValues:
		return fewValues * l.typ.Size
	}
	return 2 * minChunk
}

// newShared returns l's next shared chunk, with room for size bytes.
func (a *Arena) newShared(l *lane, size uintptr) (cursor, *limitError) {
	format := a.format(l)
	want := uintptr(2 * minChunk)
	switch {
	case l.history != nil && l.base != nil:
		if want += l.history.added; want > midChunk {
			want = min(max(l.history.added/16, midChunk), maxChunk)
		}
		want = 1 << (bits.Len(uint(want)) - 1)
	case l.base == nil:
		want = a.firstChunk(l)
	}
	class := chunk.ClassOf(want)
	if size > want/16 { // fit a whole number of them, or the end would be wasted
		class = max(class, format.Fit(max(want-want/16+size-1, size)/size*size))
	}
	if !a.hold(class.Size(), 0) {
		if class = format.Fit(size); !a.hold(class.Size(), 0) {
			return cursor{}, a.overHeld(size)
		}
	}
	return a.newChunk(l, class), nil
}

func (a *Arena) format(l *lane) chunk.Format {
	switch {
	case a.opts.Untraced:
		return chunk.Anchor
	case l.typ != nil:
		return chunk.Scanned
	}
	return chunk.Unscanned
}

// newChunk takes a zeroed chunk for l from the heap. Its size is already in Held.
func (a *Arena) newChunk(l *lane, class chunk.Class) cursor {
	if a.opts.Untraced {
		a.indexedRoot()
	}
	s := newCursor(a.format(l), class, l.typ, a.root)
	a.chunks++
	a.root.add(&s, true)
	return s
}

// dropChunk leaves an empty chunk to the GC.
func (a *Arena) dropChunk(s *cursor) {
	a.addHeld(-int64(s.class.Size()))
	a.chunks--
	a.root.remove(s)
	*s = cursor{}
}

// eachChunk calls f with every chunk of the arena, in use or spare.
func (a *Arena) eachChunk(f func(cursor)) {
	for l := &a.raw; l != nil; l = l.next {
		if l.base != nil {
			f(l.cursor)
		}
		h := l.history
		if h == nil {
			continue
		}
		for _, s := range h.others {
			f(s)
		}
		if h.solos == nil {
			continue
		}
		for _, s := range h.solos.live {
			f(s.cursor)
		}
		for _, spares := range h.solos.spare {
			for _, s := range spares {
				f(s)
			}
		}
	}
}
