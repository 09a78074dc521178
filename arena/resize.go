package arena

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
)

// A slice that is its lane's last allocation can grow in place. But Append must copy a
// full slice, as the builtin does, and must not move one that has room. So it extends
// a slice early, in the call that would fill it. Whether that works must not depend on
// where a chunk ends, or a workload would meet the limit at another point each time.
// So the room is reserved when the slice moves, and doubles with each move.

// growing describes the last allocation that Append or Grow enlarged. The user did not
// choose its capacity, and so cannot rely on that to force a copy.
type growing struct {
	end     uintptr // the address at which its capacity ends, or 0
	reserve uintptr // the room after that
}

const (
	// appendStep bounds the bytes that are added to a slice in place, beyond those it
	// needs. Extending again is cheap, and slack counts against the limit.
	appendStep = 1024

	minReserved = 128
)

// A growth describes a slice that needs room. Its sizes are in bytes.
type growth struct {
	address, len, cap uintptr
	ahead             uintptr // the least to add, if the limit allows
	owned             bool    // by a container, so no other slice shares its capacity
}

// extend grows a slice to at least r.size, and sets r.size to the size that it chose.
// If the slice has that size already, it grows only within its reserve, and extend
// returns nil if it cannot. If the result lies elsewhere, the caller copies the values.
func (a *Arena) extend(g *growth, r *request) (unsafe.Pointer, *limitError) {
	defer a.enter().leave()
	l, elem := a.lanes.laneFor(r.elem, a.slowOnly), r.elem.Size
	last := l.last().endsWith(g.address, g.cap)
	known := last && a.growing.end == g.address+g.cap // the arena chose its capacity, and knows its reserve
	if r.size == g.cap {
		if !known || a.growing.reserve < elem {
			return nil, nil
		}
		r.size, r.place = r.size+elem, samePlace
	} else if !g.owned && (!known || g.len == g.cap) {
		r.place = newPlace
	}

	// The capacity becomes least, plus slack if the limit allows, but no more than top.
	least, slack := r.size, g.cap
	if last {
		r.credit = g.cap
		// A slice that is copied must double, unless its reserve does.
		if r.place != newPlace || known && a.growing.reserve < elem {
			slack = min(slack, appendStep)
		}
	}
	want, top := g.cap+min(max(slack, g.ahead), maxSize-g.cap), uintptr(0) // top includes the reserve
	if last && !g.owned && least <= maxSize/2 {
		if top = g.cap + a.growing.reserve; r.place == newPlace || least > top {
			top = withinLimit(max(2*least, minReserved), least, a.opts.Limit)
		}
		top -= top % elem
		want = min(max(want, least+elem), top)
	}
	// If the request is refused, give up the slack first, and then the reserve.
	for r.size = a.affordable(r, want); ; r.size = least {
		r.reserve = max(top, r.size) - r.size
		s, err := a.take(l, r)
		switch {
		case err == nil:
			if top != 0 {
				a.growing = growing{uintptr(s.base) + s.off, r.reserve}
			}
			return s.tail(r.size), nil
		case r.size > least: // a fork took the room, or too much is held
		case r.reserve > 0:
			top = 0
		default:
			return nil, err
		}
	}
}

// affordable returns r.size, raised toward want by whole values. Near the limit it
// leaves half of what remains to other allocations.
func (a *Arena) affordable(r *request, want uintptr) uintptr {
	need, extra, elem := int64(r.size-r.credit), int64(max(want, r.size)-r.size), int64(r.elem.Size)
	if a.account.Left() < need+2*(extra+elem) {
		a.lanes.closeWindows(&a.account)
	}
	extra = min(extra, max((a.account.Left()-need)/2-elem, 0))
	return r.size + uintptr(extra-extra%elem)
}

// realloc changes the old bytes of values at p to r.size, or panics.
func (a *Arena) realloc(p unsafe.Pointer, old uintptr, r *request) unsafe.Pointer {
	if r.size <= old {
		a.shrink(r.elem, uintptr(p), old, r.size)
		return p
	}
	q := a.alloc(r, uintptr(p), old)
	if q != p {
		bulk.CopyValues(r.elem, q, p, int(old/r.elem.Size))
	}
	return q
}

// shrink cuts values of type t from old bytes to size. It gives the rest back if
// they are the last allocation of their lane, and no mark lies beyond the cut. It
// never gives back all of them, so that they stay the last.
func (a *Arena) shrink(t *goruntime.Type, address, old, size uintptr) {
	if a == nil {
		return
	}
	defer a.enter().leave()
	l, n := a.lanes.find(t), old-size
	if n == 0 || size == 0 || l == nil {
		return
	}
	s, used := l.last(), l.used()-int64(n)
	if !s.endsWith(address, old) || used < l.marked().used() {
		return
	}
	l.closeWindow(&a.account)
	a.growing, a.inUse = growing{}, a.inUse[:0]
	s.truncate(s.off - n)
	l.setUsed(used)
	a.account.Refund(int64(n))
	l.openWindow(&a.account)
}

// heapGrowth returns the size that a nil arena's slice of old bytes grows to when
// it needs least. Like the builtin append it doubles a small slice, adds a quarter
// to a large one, and fills the heap's size class.
func heapGrowth(t *goruntime.Type, old, least, ahead uintptr) uintptr {
	checkSize(least)
	step := max(min(old, old/4+192*min(t.Size, 1<<20)), ahead)
	size := max(least, old+min(step, maxSize-old))
	format := chunk.Unscanned
	if t.PtrBytes != 0 {
		format = chunk.Scanned
	}
	if size <= 8 { // below the smallest class of a chunk
		return 8
	}
	return format.Room(format.Fit(size))
}
