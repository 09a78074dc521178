package arena

import (
	"fmt"
	"math"
	"math/bits"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

// A request is an allocation that the fast path could not serve.
type request struct {
	elem        *goruntime.Type
	form        form
	size, align uintptr

	// credit is the old size of a last allocation that is growing. Only the
	// growth counts as used, even if it has to move: whether it does depends on
	// what the arena held before, and Used must not.
	credit uintptr
	place  placement // of such an allocation

	// reserve is room that must be free after the result, so that it can grow later.
	// It does not count as used, and the lane's next allocation may take it.
	reserve uintptr
}

type placement uint8

const (
	anywhere  placement = iota // in place if there is room
	samePlace                  // in place, within an earlier reserve
	newPlace                   // elsewhere, because the old value must not be shared
)

// room returns the bytes that an empty chunk needs for r. A chunk is 8-aligned; for
// more, it allows for the worst start.
func (r *request) room() uintptr { return r.size + r.reserve + max(r.align, 8) - 8 }

// alloc serves r, which is not empty, or panics. If r is to replace the old bytes at an
// address, which is only compared, it may extend them.
func (a *Arena) alloc(r *request, address, old uintptr) unsafe.Pointer {
	if a == nil {
		return r.fromHeap()
	}
	defer a.enter().leave()
	l := a.lanes.laneFor(r.elem, a.slowOnly)
	switch {
	case old != 0 && l.last().endsWith(address, old):
		r.credit = old
	case r.size <= l.end-l.off && l.padding(r.align) == 0:
		// The fast path also misses when a type is not in its own slot of the table.
		l.off += r.size
		return l.tail(r.size)
	case l.base == nil && r.align <= 8 && a.startLane(l, r.size):
		return l.base
	}
	s, err := a.take(l, r)
	if err != nil {
		panic(err)
	}
	return s.tail(r.size)
}

// fromHeap serves r for a nil arena.
func (r *request) fromHeap() unsafe.Pointer {
	checkSize(r.size)
	if r.align <= alignOf(r.elem) {
		return r.elem.New(int(r.size / r.elem.Size))
	}
	return alignUp(unsafe.Pointer(&make([]byte, r.size+r.align-1)[0]), r.align) // only raw bytes ask for more
}

// take serves r from l: in place if it has credit and there is room, and else anew.
// The result is the last r.size bytes of the chunk that it returns. If it fails, it
// changes nothing that a user can see.
func (a *Arena) take(l *lane, r *request) (*cursor, *limitError) {
	l.closeWindow(&a.account)
	s, step := l.last(), r.size-r.credit // step is how far s moves on
	cost := int64(step)
	fits := r.credit != 0 && r.place != newPlace && step+r.reserve <= s.room-s.off &&
		(r.place == samePlace || a.mayGrowInPlace(l, r))
	if !fits {
		var pad uintptr
		if pad, fits = l.fit(&l.cursor, r); fits {
			s, step, cost = &l.cursor, pad+r.size, cost+int64(pad)
		}
	}
	if err := a.admit(cost); err != nil {
		return nil, err
	}
	checkSize(r.size)
	used := l.used() + cost
	if !fits {
		if s = a.chunkFor(l, r); s == nil {
			a.makeWay() // the share that was drawn for r is not needed
			return nil, &limitError{asked: int64(r.room()), held: a.account.FamilyHeld(), limit: a.opts.Limit, overHeld: true}
		}
		// This padding is not counted: it is waste, like that at the end of a chunk.
		pad, _ := l.fit(s, r)
		step = pad + r.size
	}
	s.off += step
	if s != &l.cursor {
		l.history.soloAt = l.off
	}
	l.setUsed(used)
	a.account.Use(cost)
	l.openWindow(&a.account)
	return s, nil
}

// chunkFor returns a chunk of l for r, which does not fit the current one. It returns
// nil if the arena would then hold too much.
func (a *Arena) chunkFor(l *lane, r *request) *cursor {
	if s := l.topSolo(); s != nil && !s.exclusive && r.room() >= uintptr(s.minValue) {
		if _, fits := l.fit(&s.cursor, r); fits {
			return &s.cursor
		}
	}
	s, ok := a.newChunk(l, r)
	if !ok {
		return nil
	}
	return l.push(&s)
}

func checkSize(size uintptr) {
	if size > maxSize {
		panic(fmt.Sprintf("arena: size %d is too large: it overflows the address space", size))
	}
}

// byteSize returns the size of n values of type t, or panics if that overflows.
func byteSize(t *goruntime.Type, n int) uintptr {
	high, size := bits.Mul(uint(n), uint(t.Size))
	if high != 0 || size > math.MaxInt {
		panic(sizeOverflow(n, t.Size))
	}
	return uintptr(size)
}

func sizeOverflow(n int, size uintptr) string {
	return fmt.Sprintf("arena: size overflows: %d elements of %d bytes", n, size)
}

const badType = "arena: use of a Type that TypeOf did not return"

func badSlice(t *goruntime.Type, len, cap int, f form) string {
	switch {
	case t == nil:
		return badType
	case f == oneValue:
		return fmt.Sprintf("arena: AllocType with negative count %d", cap)
	case len < 0:
		return fmt.Sprintf("arena: MakeSlice with negative len %d", len)
	case cap < 0:
		return fmt.Sprintf("arena: MakeSlice with negative cap %d", cap)
	}
	return fmt.Sprintf("arena: MakeSlice with len %d larger than cap %d", len, cap)
}
