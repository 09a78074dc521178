package arena

import (
	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/goruntime"
)

// The functions here take the old value as an address, which they only compare.
// If the result lies elsewhere, the caller copies the value.

// appendStep bounds the bytes that Append adds to the last allocation, beyond
// those it needs. Extending again is cheap, and slack counts against the limit.
const appendStep = 1024

// extend grows a slice of old bytes to at least r.size, and sets r.size to the size
// that it chose. The choice depends on Used alone, never on where chunks end, so
// that a workload meets the limit at one point every time.
func (a *Arena) extend(address, old, ahead uintptr, r *request) (*cursor, *limitError) {
	defer a.enter().leave()
	l, least, slack := a.lanes.laneFor(r.elem, a.slowOnly), r.size, old
	if l.last().endsWith(address, old) {
		r.credit, slack = old, min(old, appendStep)
	}
	if want := min(old+max(slack, ahead), maxSize); want > least {
		need := int64(least - r.credit)
		// Near the limit, leave half of what remains to other allocations.
		if a.account.Left() < need+2*int64(want-least)+2*int64(r.elem.Size) {
			a.lanes.closeWindows(&a.account)
		}
		spare := a.account.Left() - need
		extra := uintptr(min(int64(want-least), max(spare/2-int64(r.elem.Size), 0)))
		r.size += extra - extra%r.elem.Size
	}
	s, err := a.take(l, r)
	if err != nil && r.size > least { // a fork took the headroom, or too much is held
		r.size = least
		return a.take(l, r)
	}
	return s, err
}

// realloc grows a value of old bytes to r.size, or panics.
func (a *Arena) realloc(address, old uintptr, r *request) *cursor {
	defer a.enter().leave()
	l := a.lanes.laneFor(r.elem, a.slowOnly)
	if l.last().endsWith(address, old) {
		r.credit = old
	}
	s, err := a.take(l, r)
	if err != nil {
		panic(err)
	}
	return s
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
