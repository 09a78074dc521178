package arena

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/arena/internal/chunk"
)

// This file chooses an arena's chunks, and takes them from its spares or the heap.

// A lane's shared chunks double from minChunk to midChunk. From there each is
// at most a sixteenth of those before it, so that the unused end of the last
// is a small part of the whole, up to maxChunk.
const (
	minChunk = 256
	midChunk = 64 << 10
	maxChunk = 1 << 20

	// A lane that has been freed takes what it expects to need, in chunks that grow
	// from firstExpected to midChunk. Taking all at once would make a small use pay
	// for earlier large ones, and leave the GC no allocations at which to pace its marking.
	firstExpected = 8<<10 - 16 // with its headers, such a chunk fills a page

	// maxShared is the largest value that starts a shared chunk.
	maxShared = 16 << 10

	// An arena of many types has few values of most. So after the first mainTypes,
	// the first chunk of a type has room for only fewValues.
	mainTypes = 2
	fewValues = 8
)

// heapChunk returns an empty chunk for l that r fits in, unless the arena would then
// hold too much.
func (a *Arena) heapChunk(l *lane, r *request) (piece, bool) {
	format, room := l.format(a.opts.Untraced), r.room()
	least, s := format.Fit(room), piece{solo: room > maxShared, minValue: maxShared + 1}
	var from, class chunk.Class // the least spare to take, and the chunk to make if there is none
	if s.solo {
		want := l.soloSize(r, a.opts.Limit)
		from = format.Fit(want)
		class = format.Fit(l.pastPinned(want, a.pin(), a.opts.Limit))
	} else {
		if l.base == nil {
			from = max(least, l.firstClass(format, a.lanes.count))
		} else {
			from = max(least, l.nextClass(format))
		}
		// Fit a whole number of such values, or the end would be wasted.
		if class = from; room > from.Size()/16 && l.used() >= int64(l.expected) {
			class = max(from, format.Fit((from.Size()*15/16+room-1)/room*room))
		}
	}
	for {
		if l.history != nil && l.history.spares.take(&s.cursor, from, a.pin()) {
			return s, true
		}
		if s.solo {
			a.dropOutgrown(l, from)
		}
		if a.hold(class.Size(), 0) {
			break
		}
		if class == least {
			return s, false
		}
		from, class = least, least
	}
	if a.opts.Untraced {
		a.indexedRoot()
	}
	s.start(format, class, l.typ, a.root)
	a.onHeap = true
	a.root.add(&s.cursor, true)
	return s, true
}

// startLane gives l, which has no chunk, its first, and takes size bytes of that. It
// does what take would do, in the simplest case only, and reports whether it could. An
// arena that is freed after each use does little else for most of its types.
func (a *Arena) startLane(l *lane, size uintptr) bool {
	if !a.onHeap || a.opts.Untraced || l.hasSpares() || !a.account.Fits(int64(size)) {
		return false
	}
	format := l.format(false)
	class := l.firstClass(format, a.lanes.count)
	if size > min(format.Room(class), maxShared) || !a.account.Hold(int64(class.Size()), a.bound(0)) {
		return false
	}
	l.start(format, class, l.typ, nil)
	a.root.add(&l.cursor, true)
	l.off = size
	a.account.Use(int64(size))
	l.openWindow(&a.account)
	return true
}

func (l *lane) format(untraced bool) chunk.Format {
	switch {
	case untraced:
		return chunk.Anchor
	case l.typ != nil:
		return chunk.Scanned
	}
	return chunk.Unscanned
}

// firstClass returns the class for l's first chunk, in an arena of so many types.
func (l *lane) firstClass(format chunk.Format, types int32) chunk.Class {
	switch {
	case l.expected != 0:
		return format.Fit(min(uintptr(l.expected), firstExpected))
	case l.typ == nil:
		return chunk.ClassOf(minChunk)
	case types > mainTypes && l.typ.Size < 2*minChunk/fewValues:
		return chunk.ClassOf(fewValues * l.typ.Size)
	}
	return chunk.ClassOf(2 * minChunk)
}

// nextClass returns the class for a later shared chunk.
func (l *lane) nextClass(format chunk.Format) chunk.Class {
	if lack := int64(l.expected) - l.used(); lack > 0 { // double what is used, up to what is expected
		return format.Fit(uintptr(min(lack, max(l.used(), minChunk), midChunk)))
	}
	want := uintptr(2 * minChunk)
	if l.history != nil {
		if want += l.history.added; want > midChunk {
			want = min(max(l.history.added/16, midChunk), maxChunk)
		}
	}
	return chunk.ClassOf(1 << (bits.Len(uint(max(want, min(l.class.Size(), maxShared)))) - 1))
}

// soloSize returns the room that a new solo for r should have.
func (l *lane) soloSize(r *request, limit int64) uintptr {
	room := r.room()
	if s := l.topSolo(); s != nil && !s.exclusive && s.off < s.room/3 {
		// Values that shrink would otherwise leave one nearly empty chunk each.
		return room + min(room, maxSize-r.size-r.reserve)
	}
	// A value that moves as it grows gets room to double, which keeps the cost of
	// growth in small steps linear.
	return withinLimit(r.size+min(r.credit, maxSize-r.size), room, limit)
}

// withinLimit cuts size to the limit, if there is one, but not below least.
func withinLimit(size, least uintptr, limit int64) uintptr {
	if limit > 0 && int64(size) > limit {
		size = uintptr(limit)
	}
	return max(size, least)
}

// pastPinned returns the room for a new solo of at least size bytes. That is twice the
// room of the largest pinned spare, so that requests of rising sizes do not each leave
// behind a chunk that cannot be dropped.
func (l *lane) pastPinned(size uintptr, p pin, limit int64) uintptr {
	if l.history != nil && p.on {
		for _, list := range slices.Backward(l.history.spares.byClass) {
			if n := len(list) - 1; n >= 0 && p.holds(&list[n]) {
				return withinLimit(list[n].room+min(list[n].room, maxSize-list[n].room), size, limit)
			}
		}
	}
	return size
}

// spares are a lane's empty chunks.
type spares struct {
	byClass [][]cursor // each with the most recently used last; nil if there are none
	cold    bool       // the rewind that is under way clears more than the CPU's caches hold
}

// put zeroes s, and keeps it.
func (all *spares) put(s *cursor, epoch uint64) {
	s.clear(0, all.cold)
	s.lastUsed = uint32(epoch)
	if lack := int(s.class) + 1 - len(all.byClass); lack > 0 {
		all.byClass = append(all.byClass, make([][]cursor, lack)...)
	}
	all.byClass[s.class] = append(all.byClass[s.class], *s)
}

// take sets *s to a spare of at least the class from, and reports whether it found
// one. The spare has at most twice that size, or twice maxShared, so that small requests
// do not keep a huge chunk in use. But a pinned one is worth using at any size.
func (all *spares) take(s *cursor, from chunk.Class, p pin) bool {
	for c := from; int(c) < len(all.byClass); c++ {
		list := &all.byClass[c]
		n := len(*list) - 1
		if n < 0 {
			continue
		}
		if c.Size()/2 <= max(from.Size(), maxShared) || p.holds(&(*list)[n]) {
			*s, (*list)[n].base, *list = (*list)[n], nil, (*list)[:n]
			return true
		}
	}
	return false
}

// A pin says which spare chunks must be kept until the next Reset. An untraced value
// may still point at a rewound one, and overwriting that pointer would crash the GC
// if the chunk were gone.
type pin struct {
	on    bool
	epoch uint32
}

func (a *Arena) pin() pin { return pin{a.opts.Untraced, uint32(a.epoch)} }

func (p pin) holds(s *cursor) bool { return p.on && s.lastUsed == p.epoch }

// eachChunk calls f with every chunk of the lanes, in use or spare.
func (tab *table) eachChunk(f func(cursor)) {
	for l := &tab.raw; l != nil; l = l.next {
		if l.base != nil {
			f(l.cursor)
		}
		if h := l.history; h != nil {
			for _, s := range h.stack.items {
				f(s.cursor)
			}
			for _, list := range h.spares.byClass {
				for _, s := range list {
					f(s)
				}
			}
		}
	}
}
