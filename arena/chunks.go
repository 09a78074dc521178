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

	// maxExpected is the largest chunk that is taken because earlier uses needed it.
	maxExpected = midChunk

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
		class = format.Fit(l.outgrow(want, a.pin(), a.opts.Limit))
	} else {
		want := l.sharedSize(a.lanes.count)
		from = max(least, chunk.ClassOf(want))
		if l.expected != 0 && l.base == nil {
			class = max(from, format.Fit(want))
		} else if class = from; room > want/16 { // fit a whole number of such values, or the end would be wasted
			class = max(from, format.Fit(max(want-want/16+room-1, room)/room*room))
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
	s.cursor = newCursor(format, class, l.typ, a.root)
	a.root.add(&s.cursor, true)
	return s, true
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

// sharedSize returns the size for l's next shared chunk, in an arena of so many types.
func (l *lane) sharedSize(types int32) uintptr {
	want := uintptr(2 * minChunk)
	switch {
	case l.base != nil:
		if l.history != nil {
			if want += l.history.added; want > midChunk {
				want = min(max(l.history.added/16, midChunk), maxChunk)
			}
		}
		return max(1<<(bits.Len(uint(want))-1), uintptr(min(max(int64(l.expected)-l.used(), 0), maxExpected)))
	case l.expected != 0:
		return min(uintptr(l.expected), maxExpected)
	case l.typ == nil:
		return minChunk
	case types > mainTypes && l.typ.Size < want/fewValues:
		return fewValues * l.typ.Size
	}
	return want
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

// outgrow returns the room for a new solo of at least size bytes. That is twice the
// room of the largest pinned spare, so that requests of rising sizes do not each leave
// behind a chunk that cannot be dropped.
func (l *lane) outgrow(size uintptr, p pin, limit int64) uintptr {
	if l.history != nil && p.on {
		for _, list := range slices.Backward(l.history.spares) {
			if n := len(list) - 1; n >= 0 && p.holds(&list[n]) {
				return withinLimit(list[n].room+min(list[n].room, maxSize-list[n].room), size, limit)
			}
		}
	}
	return size
}

// spares are a lane's empty chunks, by class, each with the most recently used last.
type spares [][]cursor

// put zeroes s, and keeps it.
func (all *spares) put(s *cursor, epoch uint64) {
	s.truncate(0)
	s.lastUsed = uint32(epoch)
	if lack := int(s.class) + 1 - len(*all); lack > 0 {
		*all = append(*all, make(spares, lack)...)
	}
	(*all)[s.class] = append((*all)[s.class], *s)
}

// take sets *s to a spare of at least the class from, and reports whether it found
// one. The spare has at most twice that size, or twice maxShared, so that small requests
// do not keep a huge chunk in use. But a pinned one is worth using at any size.
func (all spares) take(s *cursor, from chunk.Class, p pin) bool {
	most := max(from.Size(), maxShared)
	for c := from; int(c) < len(all); c++ {
		near := c.Size()/2 <= most
		if n := len(all[c]) - 1; n >= 0 && (near || p.holds(&all[c][n])) {
			*s, all[c][n], all[c] = all[c][n], cursor{}, all[c][:n]
			return true
		}
		if !near && !p.on {
			break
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
			for _, list := range h.spares {
				for _, s := range list {
					f(s)
				}
			}
		}
	}
}
