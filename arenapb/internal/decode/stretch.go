package decode

import (
	"unsafe"

	"github.com/quarry/quarry/arena/decodekit"
)

// On the heap, a value that is kept holds its slab, and so all that its neighbours
// point at, and their slabs in turn. Three rules for classes with pointers keep that
// chain short:
//
//   - A message that is not short on the wire shares no slab.
//   - A long message is decoded in stretches: runs of whole fields that fit in
//     stretchSize, or else one field. No slab serves two stretches.
//   - In a recursion, where a message lies within one of its own type, values get
//     no slabs. Or else a leaf could share one with its own ancestors.
const (
	longestSharedOnHeap = 256
	stretchSize         = 8192

	// No slab is begun for so much input after a recursion, since more may well follow.
	recursionWake = 256
)

// A stretch is the state for those rules.
type stretch struct {
	longestShared uint64 // the length of the longest message that may lie in a slab

	until   int            // where the stretch ends, or starts if it is one long field
	long    unsafe.Pointer // the message that it is part of
	longEnd int            // where that ends

	recursionEnd int // of the latest outermost recursion
	aloneUntil   int // where its wake ends
}

// inStretches merges s[i:] into the struct at p, a stretch at a time. For a tracked
// arena each field is a stretch, so that it can be named.
func (d *decoder) inStretches(t *table, p unsafe.Pointer, s string, i int) {
	for end := i; end < len(s); i = end {
		if d.long, d.longEnd = p, len(s); d.Tracked {
			end = d.trackedField(t, p, s, i)
		} else if end = d.nextStretch(s, i); d.message(t, p, s[:end], i) != 0 {
			panic(errWire)
		}
	}
	d.long = nil
}

// trackedField merges the field at s[i:], whose name it gives to the arena, and returns its end.
func (d *decoder) trackedField(t *table, p unsafe.Pointer, s string, i int) int {
	d.start = i
	name := t.layout.UnknownName
	if number, _, _ := d.tag(s); t.lookup(number) != nil {
		name = t.lookup(number).name
	}
	decodekit.EnterField(d.Arena, name)
	defer decodekit.LeaveField(d.Arena)
	end := d.fieldEnd(s, i, d.depth)
	if d.message(t, p, s[:end], i) != 0 {
		panic(errWire)
	}
	return end
}

// nextStretch starts a stretch at s[i:], and returns its end.
func (d *decoder) nextStretch(s string, i int) int {
	d.hideSlabs(false)
	for d.until = i; d.until < len(s); {
		end := d.fieldEnd(s, d.until, d.depth)
		if end-i > stretchSize {
			if d.until == i {
				return end
			}
			break
		}
		d.until = end
	}
	return d.until
}

// hideSlabs takes the free values from the slabs with pointers, for good or for a recursion.
func (d *decoder) hideSlabs(recursion bool) {
	for _, slot := range d.slots[:d.inUse] {
		if b, u := &d.slabs[slot], &d.usages[slot]; u.pointers {
			if u.hidden = 0; recursion {
				u.hidden = b.end - b.off
			}
			b.end = b.off
		}
	}
}

// recurse is delimited for the outermost message of a recursion.
func (d *decoder) recurse(t *table, p unsafe.Pointer, s string, i int) {
	d.recursionEnd, d.aloneUntil = len(s), len(s)+recursionWake
	d.hideSlabs(true)
	d.delimited(t, p, s, i)
	for _, slot := range d.slots[:d.inUse] {
		d.slabs[slot].end += d.usages[slot].hidden
		d.usages[slot].hidden = 0
	}
}
