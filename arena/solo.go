package arena

import (
	"slices"

	"github.com/quarry/quarry/arena/internal/chunk"
)

// A solo is a chunk that was taken for one large value. If that leaves room, as it
// does when the value shrinks, the lane's next large values go there too.
type solo struct {
	cursor

	// The lane's history.full and off when this solo was last given a value. That
	// value is the lane's last allocation for as long as both are unchanged.
	laneFull int
	laneOff  uintptr

	tracking
}

// solos are a lane's solo chunks.
type solos struct {
	live  []solo     // oldest first
	spare [][]cursor // by class, each with the most recently used last
}

// top returns the latest solo, or nil.
func (s *solos) top() *solo {
	if s == nil || len(s.live) == 0 {
		return nil
	}
	return &s.live[len(s.live)-1]
}

// soloFor returns a solo that r fits in, as l's last allocation. An empty one needs
// room bytes for that. If soloFor fails, l is where it was.
func (a *Arena) soloFor(l *lane, r *request, room uintptr) (*cursor, *limitError) {
	h := l.ensureHistory()
	top := h.solos.top()
	fits := false
	if top != nil && !top.exclusive {
		_, fits = l.fit(&top.cursor, r)
	}
	if !fits {
		want := room + a.growthRoom(r)
		if top != nil && !top.exclusive && top.off < top.room/3 {
			// Values that shrink would otherwise leave one nearly empty chunk each.
			want = max(want, room+min(room, maxSize-r.size))
		}
		s, ok := a.newSolo(l, r, want)
		if !ok && want > room {
			s, ok = a.newSolo(l, r, room)
		}
		if !ok {
			return nil, a.overHeld(room)
		}
		if h.solos == nil {
			h.solos = new(solos)
		}
		h.solos.live = append(h.solos.live, s)
		top = h.solos.top()
	}
	top.laneFull, top.laneOff = h.full, l.off
	return &top.cursor, nil
}

// growthRoom returns the room to leave after a value that moves as it grows.
// Doubling keeps the cost of growth in small steps linear.
func (a *Arena) growthRoom(r *request) uintptr {
	room := min(r.credit, maxSize-r.size)
	if limit := a.opts.Limit; limit > 0 {
		room = uintptr(min(int64(room), max(limit-int64(r.size), 0)))
	}
	return room
}

// newSolo returns an empty solo with room for size bytes, unless the arena would
// then hold too much.
//
// It takes a spare of at most twice that size, so that small requests do not keep
// a huge one in use. But a pinned spare, which an untraced arena may not drop, is
// worth using at any size. If every pinned spare is too small, the new chunk is twice
// the largest of them, so that requests of rising sizes do not each leave one behind.
func (a *Arena) newSolo(l *lane, r *request, size uintptr) (solo, bool) {
	if a.checked() {
		return a.newTrackedSolo(r, size)
	}
	least := a.format(l).Fit(size)
	class := least
	if all := l.history.solos; all != nil {
		for c := least; int(c) < len(all.spare); c++ {
			near := c.Size()/2 <= least.Size()
			if n := len(all.spare[c]) - 1; n >= 0 && (near || a.pinned(&all.spare[c][n])) {
				s := all.spare[c][n]
				all.spare[c] = slices.Delete(all.spare[c], n, n+1)
				return solo{cursor: s}, true
			}
			if !near && !a.opts.Untraced {
				break
			}
		}
		if doubled := a.doublePinned(all); doubled > size {
			class = a.format(l).Fit(doubled)
		}
	}
	if !a.hold(class.Size(), 0) {
		if class = least; !a.hold(class.Size(), 0) {
			return solo{}, false
		}
	}
	return solo{cursor: a.newChunk(l, class)}, true
}

// pinned reports whether a spare chunk must be kept until the next Reset. An
// untraced value may still point at a rewound one, and overwriting that pointer
// would crash the GC if the chunk were gone.
func (a *Arena) pinned(s *cursor) bool { return a.opts.Untraced && s.lastUsed == uint32(a.epoch) }

// doublePinned returns twice the room of the largest pinned spare, within the
// limit, or 0 if there is none.
func (a *Arena) doublePinned(all *solos) uintptr {
	for c := len(all.spare) - 1; a.opts.Untraced && c >= 0; c-- {
		if n := len(all.spare[c]) - 1; n >= 0 && a.pinned(&all.spare[c][n]) {
			size := min(2*int64(all.spare[c][n].room), maxSize)
			if a.opts.Limit > 0 {
				size = min(size, a.opts.Limit)
			}
			return uintptr(size)
		}
	}
	return 0
}

// rewindSolos releases the solos taken after p, and what the one before gained.
func (a *Arena) rewindSolos(all *solos, p position) {
	for len(all.live) > p.solos {
		s := all.top()
		if s.tracked() {
			a.releaseTracked(s)
		} else {
			s.truncate(0)
			s.lastUsed = uint32(a.epoch)
			for chunk.Class(len(all.spare)) <= s.class {
				all.spare = append(all.spare, nil)
			}
			all.spare[s.class] = append(all.spare[s.class], s.cursor)
		}
		*s = solo{}
		all.live = all.live[:len(all.live)-1]
	}
	if s := all.top(); s != nil {
		a.releaseTail(s, p.soloOff)
		if s.laneFull, s.laneOff = p.full, p.off; !p.soloIsLast {
			s.laneFull = -1
		}
	}
}
