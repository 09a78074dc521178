package arena

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/shape"
)

// A lane's shared chunks double from minChunk to midChunk. From there each is
// at most a sixteenth of those before it, so that the unused end of the last
// is a small part of the whole, up to maxChunk.
const (
	minChunk = 256
	midChunk = 64 << 10
	maxChunk = 1 << 20

	// In a lane of hugeLane bytes, unscanned chunks grow on, by a sixth, to
	// hugeChunk: from 32 MiB the runtime zeroes past the cache. Scanned ones do
	// not, since clearing so many pointers would hold up the GC.
	hugeLane  = 64 << 20
	hugeChunk = 64 << 20

	// maxShared is the largest value that starts a shared chunk.
	maxShared = 16 << 10
)

// newShared returns l's next shared chunk, with room for size bytes.
func (a *Arena) newShared(l *lane, size uintptr) span {
	want := l.shared + minChunk
	if want > midChunk {
		want = min(max(l.shared/16, midChunk), maxChunk)
	}
	want = 1 << (bits.Len(uint(want)) - 1)
	if l.typ != nil {
		want = max(want, 2*minChunk) // such values are seldom under two words
	}
	if l.kind == nil && l.shared >= hugeLane {
		want = min(l.shared/6, hugeChunk)
	}
	class := chunk.ClassOf(want)
	if size > want/16 { // fit a whole number of them, or the end would be wasted
		class = max(class, a.format(l).Fit(max(want-want/16+size-1, size)/size*size))
	}
	l.shared += class.Size()
	return a.newChunk(l, class)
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

// newChunk takes a zeroed chunk for l from the heap.
func (a *Arena) newChunk(l *lane, class chunk.Class) span {
	format := a.format(l)
	s := span{room: format.Room(class), class: class}
	switch format {
	case chunk.Unscanned:
		s.base = unsafe.Pointer(&make([]byte, s.room)[0])
	case chunk.Scanned:
		s.base, s.room = l.kind.make(s.room)
	case chunk.Anchor:
		root := a.ensureRoot()
		s.base = chunk.Anchored(class, root)
		root.chunks = append(root.chunks, s.base)
	}
	a.held += int64(class.Size())
	a.chunks++
	a.chunkSet.add(s.base)
	return s
}

// dropChunk leaves an empty chunk to the GC.
func (a *Arena) dropChunk(s *span) {
	a.held -= int64(s.class.Size())
	a.chunks--
	a.chunkSet.remove(s.base)
	*s = span{}
}

// eachChunk calls f with every chunk of the arena, in use or spare.
func (a *Arena) eachChunk(f func(span)) {
	for l := &a.raw; l != nil; l = l.next {
		if l.base != nil {
			f(l.span)
		}
		for _, s := range l.others {
			f(s)
		}
		if l.solo == nil {
			continue
		}
		for _, s := range l.solo.live {
			f(s.span)
		}
		for _, spares := range l.solo.spare {
			for _, s := range spares {
				f(s)
			}
		}
	}
}

// A kind makes and clears memory as a []T, so that the GC scans it precisely.
type kind interface {
	// make returns as many values as fit in size bytes, and their size.
	make(size uintptr) (unsafe.Pointer, uintptr)
	clear(p unsafe.Pointer, size uintptr)
}

// typed is the kind of a type that is known at compile time.
type typed[T any] struct{}

func (typed[T]) make(size uintptr) (unsafe.Pointer, uintptr) {
	n := size / sizeOf[T]()
	return unsafe.Pointer(&make([]T, n)[0]), n * sizeOf[T]()
}

func (typed[T]) clear(p unsafe.Pointer, size uintptr) {
	clear(unsafe.Slice((*T)(p), size/sizeOf[T]()))
}

// reflected is the kind of a type that came through [NewValue].
type reflected struct{ elem *shape.Type }

func (k reflected) make(size uintptr) (unsafe.Pointer, uintptr) {
	r := shape.MakeRun(k.elem.Reflect(), int(size/k.elem.Size))
	return r.Start, r.Size()
}

// clear goes value by value, since a reflect.Value of a slice would allocate.
func (k reflected) clear(p unsafe.Pointer, size uintptr) {
	t := k.elem.Reflect()
	for off := uintptr(0); off < size; off += k.elem.Size {
		reflect.NewAt(t, unsafe.Add(p, off)).Elem().SetZero()
	}
}
