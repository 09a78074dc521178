package arena

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/shape"
)

// A span is one chunk, and how far it is filled. All beyond off is zero.
type span struct {
	base     unsafe.Pointer // the room for values; 8-aligned
	off      uintptr        // bytes in use
	room     uintptr        // bytes that can be used
	lastUsed uint64         // the latest epoch in which it held anything
	class    chunk.Class
}

// A lane holds all pointer-free values, or all values of one other type.
//
// Small values fill a sequence of shared chunks, which is used in the same
// order in every cycle, so that a steady workload finds what it needs. The
// current one is taken out of the sequence and embedded, for the fast path:
//
//	others[:full]   span   others[full:]
//	    filled     current     spare
//
// A large value that does not fit the current chunk gets one of its own.
type lane struct {
	span
	end uintptr // off <= end <= room; the fast path may take the window between off and end

	typ  *shape.Type // nil for the pointer-free lane
	kind kind        // nil if the GC does not scan the chunks
	next *lane

	others  []span
	full    int
	shared  uintptr  // the size of all shared chunks, which sets the size of the next
	counted int64    // used() less off
	solo    *solos   // nil while there are none
	marked  position // as of the latest mark
}

// A position is a point in a lane's history that it can be rewound to.
type position struct {
	full, solos  int
	off, soloOff uintptr // in the current chunk, and in the latest solo
	counted      int64
}

func (p position) used() int64 { return p.counted + int64(p.off) }

// used returns the lane's share of Stats.Used.
func (l *lane) used() int64 { return l.counted + int64(l.off) }

func (l *lane) position() position {
	p := position{full: l.full, off: l.off, counted: l.counted}
	if s := l.solo.top(); s != nil {
		p.solos, p.soloOff = len(l.solo.live), s.off
	}
	return p
}

// padding returns the bytes to skip so that the next value is aligned. A typed
// lane can skip only whole values, and has to only on 32-bit systems.
func (l *lane) padding(align uintptr) uintptr {
	pad := -(uintptr(l.base) + l.off) & (align - 1)
	if pad != 0 && l.typ != nil {
		return l.typ.Size
	}
	return pad
}

// last returns the chunk that holds the lane's last allocation.
func (l *lane) last() *span {
	if s := l.solo.top(); s != nil && s.laneFull == l.full && s.laneOff == l.off {
		return &s.span
	}
	return &l.span
}

// endsWith reports whether the size bytes at p end the last allocation. They
// must also start in its chunk: a heap object can end where a chunk begins.
func (l *lane) endsWith(p unsafe.Pointer, size uintptr) bool {
	s := l.last()
	return size != 0 && size <= s.off && uintptr(p) == uintptr(s.base)+s.off-size
}

// truncate zeroes s from off on. Scanned memory is cleared as its type, or the
// GC would lose what it pointed at; the rest as bytes, or the write barrier
// would follow whatever old bytes look like a pointer.
func (l *lane) truncate(s *span, off uintptr) {
	if off == s.off {
		return
	}
	p, size := unsafe.Add(s.base, off), s.off-off
	if l.kind != nil {
		l.kind.clear(p, size)
	} else {
		clear(unsafe.Slice((*byte)(p), size))
	}
	s.off = off
}

// advance makes the next shared chunk current, adding one with room for size
// bytes if none is spare.
func (a *Arena) advance(l *lane, size uintptr) {
	if l.base == nil {
		l.span = a.newShared(l, size)
		return
	}
	if l.full == len(l.others) {
		l.others = append(l.others, a.newShared(l, size))
	}
	l.counted += int64(l.off)
	l.span, l.others[l.full] = l.others[l.full], l.span
	l.full++
	l.end = 0
}

// rewind releases all that was allocated in l after it was at p. It leaves the
// window to the caller.
func (a *Arena) rewind(l *lane, p position) {
	if l.solo != nil {
		a.rewindSolos(l, p)
	}
	for l.full > p.full {
		l.truncate(&l.span, 0)
		l.lastUsed = a.epoch
		l.full--
		l.span, l.others[l.full] = l.others[l.full], l.span
		l.lastUsed = a.epoch
	}
	if l.off != p.off {
		l.truncate(&l.span, p.off)
		l.lastUsed = a.epoch
	}
	l.counted = p.counted
}
