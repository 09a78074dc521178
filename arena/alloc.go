package arena

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/shape"
)

// A request is an allocation that the fast path could not serve. The functions
// that serve one return a cursor, in which the last size bytes are the result.
type request struct {
	elem        *shape.Type
	form        form
	size, align uintptr

	// credit is the old size of a last allocation that is growing. Only the
	// growth counts as used, even if it has to move: whether it does depends on
	// what the arena held before, and Used must not.
	credit uintptr
}

// alloc serves r, or panics.
func (a *Arena) alloc(r *request) *cursor {
	defer a.enter().leave()
	l := a.laneFor(r.elem)
	// The fast path also misses when a type is not in its own slot of the table.
	if r.size <= l.end-l.off && l.padding(r.align) == 0 {
		l.off += r.size
		return &l.cursor
	}
	if l.base == nil && a.startLane(l, r.size) {
		return &l.cursor
	}
	s, err := a.take(l, r)
	if err != nil {
		panic(err)
	}
	return s
}

// startLane gives a type its first chunk and takes size bytes of it, if that can be
// done with no thought for limits or modes. It is a short cut through take, for an
// arena that has many types, and is used once: that does little else.
func (a *Arena) startLane(l *lane, size uintptr) bool {
	if l.typ == nil || l.history != nil || a.opts.Limit != 0 || a.root != nil || a.opts.Untraced || a.checked() {
		return false
	}
	class := chunk.ClassOf(a.firstChunk(l))
	if size > chunk.Scanned.Room(class) {
		return false
	}
	l.cursor = newCursor(chunk.Scanned, class, l.typ, nil)
	l.off, l.end = size, l.room
	a.held += int64(class.Size())
	a.promised += int64(l.room)
	a.chunks++
	return true
}

// take serves r from l. It changes nothing that a user can see if it fails.
func (a *Arena) take(l *lane, r *request) (*cursor, *limitError) {
	a.closeWindow(l)
	s, cost := &l.cursor, int64(r.size-r.credit)
	pad, fits := l.fit(s, r)
	if fits {
		cost += int64(pad)
	}
	err := a.admit(cost)
	if err != nil {
		return nil, err
	}
	checkSize(r.size)
	used := l.used() + cost
	if !fits {
		// A new chunk is 8-aligned; for more, allow for the worst start.
		if room := r.size + max(r.align, 8) - 8; room <= maxShared && !a.checked() {
			err = a.advance(l, room)
		} else {
			s, err = a.soloFor(l, r, room)
		}
		if err != nil {
			return nil, err
		}
		// This padding is not counted: it is waste, like that at the end of a chunk.
		pad, _ = l.fit(s, r)
	}
	s.off += pad + r.size
	l.setUsed(used)
	a.promised += cost
	a.openWindow(l)
	return s, nil
}

func checkSize(size uintptr) {
	if size > maxSize {
		panic(fmt.Sprintf("arena: size %d is too large: it overflows the address space", size))
	}
}

// byteSize returns the size of n values of type t, or panics if that overflows.
func byteSize(t *shape.Type, n int) uintptr {
	high, size := bits.Mul(uint(n), uint(t.Size))
	if high != 0 || size > math.MaxInt {
		panic(sizeOverflow(n, t.Size))
	}
	return uintptr(size)
}

func sizeOverflow(n int, size uintptr) string {
	return fmt.Sprintf("arena: size overflows: %d elements of %d bytes", n, size)
}

func badSliceBounds(len, cap int) string {
	switch {
	case len < 0:
		return fmt.Sprintf("arena: MakeSlice with negative len %d", len)
	case cap < 0:
		return fmt.Sprintf("arena: MakeSlice with negative cap %d", cap)
	}
	return fmt.Sprintf("arena: MakeSlice with len %d larger than cap %d", len, cap)
}
