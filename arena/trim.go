package arena

import (
	"slices"

	"github.com/quarry/quarry/arena/internal/chunk"
)

// idleCycles is how long an unused chunk is kept by default, and how often
// Reset looks for such chunks; so none outlasts twice as many cycles.
const idleCycles = 16

// trim drops chunks from an empty arena whose cycle has just ended, as Options.Retain asks.
func (a *Arena) trim() {
	switch retain := a.opts.Retain; {
	case retain != 0 && a.account.Held() > max(retain, 0):
		// What the last cycle did not use goes first.
		a.dropChunks(retain, 2)
		a.dropChunks(retain, 0)
	case a.epoch%idleCycles != 0:
		return
	case retain == 0:
		a.dropChunks(0, idleCycles+1)
	}
	a.lanes.dropEmpty(a.epoch, 0)
	a.marks.shrink()
}

// dropChunks leaves to the GC the empty chunks that were last used at least minAge
// epochs ago, until no more than keep bytes are held. It starts with a lane's
// largest, which are the least likely to fit again, and ends with the current ones.
// It spares those that are pinned.
func (a *Arena) dropChunks(keep int64, minAge uint32) {
	a.lanes.closeWindows(&a.account)
	drop := func(s *cursor) bool { return a.dropChunk(s, keep, minAge) }
	for l := &a.lanes.raw; l != nil; l = l.next {
		if l.history != nil {
			l.history.spares.drop(drop)
		}
	}
	for l := &a.lanes.raw; l != nil; l = l.next {
		drop(&l.cursor)
	}
}

// dropOutgrown makes way for a new solo of the given class, by dropping up to as many
// bytes of the spares that are a little smaller. Otherwise a value that grows in each
// cycle would leave a chunk behind in each. A workload that does need both sizes takes
// the smaller again, and from then on finds both.
func (a *Arena) dropOutgrown(l *lane, class chunk.Class) {
	if l.history == nil {
		return
	}
	keep := a.account.Held() - int64(class.Size())
	l.history.spares.drop(func(s *cursor) bool {
		return s.class < class && s.class.Size() >= class.Size()/2 && s.room > maxShared && a.dropChunk(s, keep, 0)
	})
}

// dropChunk drops s as dropChunks describes, and reports whether it did.
func (a *Arena) dropChunk(s *cursor, keep int64, minAge uint32) bool {
	if a.account.Held() <= keep || s.base == nil || s.off != 0 || uint32(a.epoch)-s.lastUsed < minAge || a.pin().holds(s) {
		return false
	}
	a.account.Drop(int64(s.class.Size()))
	a.root.remove(s)
	*s = cursor{}
	return true
}

// drop offers f the spares of each class, from the largest class and from the least
// recently used, until f refuses one. It forgets those that f accepts.
func (all *spares) drop(f func(*cursor) bool) {
	left := 0
	for class, list := range slices.Backward(all.byClass) {
		n := 0
		for n < len(list) && f(&list[n]) {
			n++
		}
		if n > 0 {
			all.byClass[class] = append([]cursor(nil), list[n:]...)
		}
		left += len(list) - n
	}
	if left == 0 {
		all.byClass = nil
	}
}

// dropEmpty forgets the types that have no chunk left, and were last used at least
// minAge epochs ago. The arena is empty.
func (tab *table) dropEmpty(epoch uint64, minAge uint32) {
	empty := func(l *lane) bool {
		return l.base == nil && !l.hasSpares() && uint32(epoch)-l.lastUsed >= minAge
	}
	before := tab.count
	for l := &tab.raw; l != nil; l = l.next {
		for l.next != nil && empty(l.next) {
			gone := l.next
			l.next, *gone = gone.next, lane{}
			tab.count--
		}
		if l.history != nil {
			l.history.stack.shrink()
		}
	}
	if tab.count < before && tab.slots != nil {
		tab.spread()
	}
}
