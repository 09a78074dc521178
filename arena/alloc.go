package arena

import (
	"fmt"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/shape"
)

// A request is an allocation that the fast path could not serve.
type request struct {
	elem        *shape.Type
	kind        kind // needed only if elem holds pointers
	form        form
	size, align uintptr

	// credit is the old size of a last allocation that is growing. Only the
	// growth counts as used, even if it has to move: whether it does depends on
	// what the arena held before, and Used must not.
	credit uintptr
}

// A form says how the caller sees the memory. Only reports need it.
type form uint8

const (
	oneValue form = iota
	sliceData
	stringData
)

// alloc serves r, or panics.
func (a *Arena) alloc(r *request) unsafe.Pointer {
	if a.checked() {
		defer a.enter().leave()
	}
	p, err := a.take(a.laneFor(r), r)
	if err != nil {
		panic(err)
	}
	return p
}

// take serves r from l. It changes nothing that a user can see if it fails.
func (a *Arena) take(l *lane, r *request) (unsafe.Pointer, *limitError) {
	a.closeWindow(l)
	charge := int64(r.size - r.credit)
	pad := l.padding(r.align)
	fits := pad <= l.room-l.off && r.size <= l.room-l.off-pad
	if fits {
		charge += int64(pad)
	}
	if err := a.admit(charge); err != nil {
		return nil, err
	}
	checkSize(r.size)
	a.promised += charge
	if fits {
		l.counted -= int64(r.credit)
		return a.bump(l, pad, r.size), nil
	}

	// A new chunk is 8-aligned; for more, allow for the worst start.
	room := r.size + max(r.align, 8) - 8
	var s *span
	switch {
	case a.check == nil && room <= maxShared:
		for a.advance(l, room); l.room < room; {
			a.advance(l, room)
		}
		// Padding at the start of a chunk is waste like that at the end of one.
		pad = l.padding(r.align)
		l.counted -= int64(r.credit + pad)
		return a.bump(l, pad, r.size), nil
	case a.check == nil:
		s = l.pushSolo(a.soloChunk(l, room+a.growthRoom(r)), nil)
	default:
		s = l.pushSolo(a.checkedChunk(l, r, room+a.growthRoom(r)))
	}
	pad = -uintptr(s.base) & (r.align - 1)
	s.off = pad + r.size
	l.counted += charge
	a.openWindow(l)
	return unsafe.Add(s.base, pad), nil
}

// bump takes pad and size bytes from l's current chunk, which were admitted.
func (a *Arena) bump(l *lane, pad, size uintptr) unsafe.Pointer {
	p := unsafe.Add(l.base, l.off+pad)
	l.off += pad + size
	a.openWindow(l)
	return p
}

// growthRoom returns the room to leave after a value that moves as it grows.
// Doubling keeps the cost of growth in small steps linear.
func (a *Arena) growthRoom(r *request) uintptr {
	room := min(r.credit, chunk.MaxSize-r.size)
	if limit := a.opts.Limit; limit > 0 {
		room = uintptr(min(int64(room), max(limit-int64(r.size), 0)))
	}
	return room
}

// resize serves r for the value at p, in place if r has credit and there is
// room. If the result is not p, the caller copies the value.
func (a *Arena) resize(l *lane, p unsafe.Pointer, r *request) (unsafe.Pointer, *limitError) {
	s, n := l.last(), r.size-r.credit
	if r.credit == 0 || n > s.room-s.off || a.check.wantsMove(l, r) {
		return a.take(l, r)
	}
	a.closeWindow(l)
	if err := a.admit(int64(n)); err != nil {
		return nil, err
	}
	a.promised += int64(n)
	s.off += n
	if s != &l.span {
		l.counted += int64(n)
	}
	a.openWindow(l)
	return p, nil
}

func checkSize(size uintptr) {
	if size > chunk.MaxSize {
		panic(fmt.Sprintf("arena: size %d is too large: it overflows the address space", size))
	}
}
