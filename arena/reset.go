package arena

import (
	"math"
	"slices"
)

// Reset empties a and keeps its memory for reuse, as far as [Options.Retain]
// allows. It zeroes what was used, so its cost is in proportion to that.
//
// All values from a become invalid, and so do its marks and containers. A
// reference that is used afterwards sees zero or a later value. If one may
// remain, call [Arena.Free] instead.
//
// In a checked, untraced arena, Reset first calls [Arena.Verify], and panics
// with its error.
func (a *Arena) Reset() {
	if a == nil {
		return
	}
	if a.checked() {
		defer a.enter().leave()
		a.mustVerify()
		defer a.check.endCycle()
	}
	if a.marks != nil {
		a.marks.clear()
	}
	a.promised, a.charged = 0, 0
	for l := &a.raw; l != nil; l = l.next {
		if l.full == 0 && l.solo == nil { // the usual case, kept short
			if l.off != 0 {
				l.truncate(&l.span, 0)
				l.lastUsed = a.epoch
			}
			l.counted = 0
		} else {
			a.rewind(l, position{})
		}
		l.marked = position{}
		a.openWindow(l)
	}
	if a.root != nil {
		a.root.kept.cut(0)
		a.root.owner, a.root.solos = nil, nil
	}
	a.epoch++
	if retain := a.opts.Retain; a.epoch%idleCycles == 0 || retain != 0 && a.held > max(retain, 0) {
		a.trim()
	}
}

// Free empties a and leaves its memory to the GC. a stays usable, with the
// same options. Dropping an arena does the same.
//
// A reference that is used afterwards is harmless: it sees its own old value.
// Containers can still be read, but no longer grow. The price is that nothing
// is reused, which is where most of an arena's speed lies.
//
// In a checked, untraced arena, Free first calls [Arena.Verify], and panics
// with its error.
func (a *Arena) Free() {
	if a == nil {
		return
	}
	if a.checked() {
		defer a.enter().leave()
		a.mustVerify()
		a.abandon()
	}
	if a.marks != nil {
		a.marks = &marks{arena: a.marks.arena, serial: a.marks.serial}
	}
	// The old root keeps an untraced arena's chunks together, for stale references.
	a.raw, a.table, a.root, a.chunkSet = lane{}, table{}, nil, nil
	a.promised, a.charged, a.held, a.chunks = 0, 0, 0, 0
	a.epoch++
}

// idleCycles is how long an unused chunk is kept by default, and how often
// Reset looks for such chunks; so none outlasts twice as many cycles.
const idleCycles = 16

// trim drops chunks from an empty arena, as Options.Retain asks.
func (a *Arena) trim() {
	a.closeWindows()
	before := a.chunks
	switch retain := a.opts.Retain; {
	case retain == 0:
		a.dropChunks(0, a.epoch-min(a.epoch, idleCycles))
	case a.held > retain:
		// What the last cycle did not use goes first.
		a.dropChunks(retain, a.epoch-1)
		a.dropChunks(retain, math.MaxUint64)
	}
	a.dropEmptyLanes()
	if a.marks != nil {
		a.marks.shrink()
	}
	if a.root != nil {
		a.root.kept.shrink()
		if a.opts.Untraced && a.chunks != before {
			a.root.relist(a)
		}
	}
}

// dropChunks drops chunks last used before the given epoch, until no more than
// keep bytes are held. Solos go first, being the least likely to fit again.
func (a *Arena) dropChunks(keep int64, before uint64) {
	drop := func(s *span) bool {
		if a.held <= keep || s.base == nil || s.lastUsed >= before {
			return false
		}
		a.dropChunk(s)
		return true
	}
	for l := &a.raw; l != nil; l = l.next {
		if l.solo == nil {
			continue
		}
		left := 0
		for class, spares := range slices.Backward(l.solo.spare) {
			n := 0
			for n < len(spares) && drop(&spares[n]) {
				n++
			}
			if n > 0 {
				l.solo.spare[class] = append([]span(nil), spares[n:]...)
			}
			left += len(spares) - n
		}
		if left == 0 {
			l.solo = nil
		} else if cap(l.solo.live) > 4*left {
			l.solo.live = nil
		}
	}
	for l := &a.raw; l != nil; l = l.next {
		for n := len(l.others); n > 0; n-- {
			size := l.others[n-1].class.Size()
			if !drop(&l.others[n-1]) {
				break
			}
			l.others, l.shared = l.others[:n-1], l.shared-size
		}
		if len(l.others) == 0 {
			l.others = nil
			if drop(&l.span) {
				l.shared = 0
			}
		}
	}
}

// dropEmptyLanes forgets the types that have no chunk left.
func (a *Arena) dropEmptyLanes() {
	dropped := false
	for l := &a.raw; l.next != nil; {
		if gone := l.next; gone.base == nil && gone.solo == nil {
			l.next, gone.next, dropped = gone.next, nil, true
		} else {
			l = l.next
		}
	}
	if dropped && a.check == nil {
		a.rebuildTable()
	}
}
