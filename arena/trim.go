package arena

import "slices"

// idleCycles is how long an unused chunk is kept by default, and how often
// Reset looks for such chunks; so none outlasts twice as many cycles.
const idleCycles = 16

// trim drops chunks from an arena that was just reset, as Options.Retain asks.
func (a *Arena) trim() {
	switch retain := a.opts.Retain; {
	case retain == 0:
		a.dropChunks(0, idleCycles+1)
	case a.held > retain:
		// What the last cycle did not use goes first.
		a.dropChunks(retain, 2)
		a.dropChunks(retain, 0)
	}
	a.dropEmptyLanes()
	if a.marks != nil {
		a.marks.shrink()
	}
}

// dropChunks drops the empty chunks that were last used at least minAge epochs ago,
// until no more than keep bytes are held. Solos go first, being the least likely to
// fit again.
func (a *Arena) dropChunks(keep int64, minAge uint32) {
	a.closeWindows()
	drop := func(s *cursor) bool {
		if a.held <= keep || s.base == nil || s.off != 0 || uint32(a.epoch)-s.lastUsed < minAge {
			return false
		}
		a.dropChunk(s)
		return true
	}
	for l := &a.raw; l != nil; l = l.next {
		if l.history == nil || l.history.solos == nil {
			continue
		}
		all := l.history.solos
		left := len(all.live)
		for class, spares := range slices.Backward(all.spare) {
			n := 0
			for n < len(spares) && drop(&spares[n]) {
				n++
			}
			if n > 0 {
				all.spare[class] = append([]cursor(nil), spares[n:]...)
			}
			left += len(spares) - n
		}
		if left == 0 {
			l.history.solos = nil
		} else if len(all.live) == 0 && cap(all.live) > 4*left {
			all.live = nil
		}
	}
	for l := &a.raw; l != nil; l = l.next {
		if h := l.history; h != nil {
			for n := len(h.others); n > h.full; n-- {
				size := h.others[n-1].class.Size()
				if !drop(&h.others[n-1]) {
					break
				}
				h.others, h.added = h.others[:n-1], h.added-size
			}
			if len(h.others) > 0 {
				continue
			}
			h.others = nil
		}
		drop(&l.cursor)
	}
}

// dropEmptyLanes forgets the types that have no chunk left.
func (a *Arena) dropEmptyLanes() {
	before := a.table.count
	for l := &a.raw; l.next != nil; {
		if gone := l.next; gone.base == nil && (gone.history == nil || gone.history.solos == nil) {
			l.next = gone.next
			*gone = lane{}
			a.table.count--
		} else {
			l = l.next
		}
	}
	switch {
	case a.table.count == 0:
		a.table = table{}
	case a.table.count != before && a.table.slots != nil:
		a.spreadTable()
	}
}
