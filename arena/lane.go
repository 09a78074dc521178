package arena

import "github.com/quarry/quarry/internal/shape"

// A lane holds all pointer-free values, or all values of one other type.
//
// Small values fill a sequence of shared chunks, which is used in the same
// order in every cycle, so that a steady workload finds what it needs. The
// current one is taken out of the sequence and embedded, for the fast path:
//
//	others[:full]  cursor  others[full:]
//	    filled     current     spare
//
// A large value that does not fit the current chunk goes to a solo.
type lane struct {
	cursor
	end uintptr // off <= end <= room; the fast path may take the window between off and end

	typ     *shape.Type // nil for the pointer-free lane
	next    *lane
	history *history // nil while the lane has only its first chunk, and no mark
}

// A history is the part of a lane that most lanes of a small arena never need.
type history struct {
	others  []cursor
	full    int
	added   uintptr  // the size of the shared chunks after the first, which sets the size of the next
	counted int64    // the bytes in use outside the current chunk
	marked  position // as of the latest mark
	solos   *solos   // nil while there are none

	first [2]cursor // where others starts out
}

func (l *lane) ensureHistory() *history {
	if l.history == nil {
		l.history = new(history)
	}
	return l.history
}

// A position is a point in a lane's history that it can be rewound to.
type position struct {
	full, solos  int
	off, soloOff uintptr // in the current chunk, and in the latest solo
	counted      int64
	soloIsLast   bool // the latest solo holds the lane's last allocation
}

func (p position) used() int64 { return p.counted + int64(p.off) }

func (l *lane) position() position {
	p := position{off: l.off}
	if h := l.history; h != nil {
		p.full, p.counted = h.full, h.counted
		if s := h.solos.top(); s != nil {
			p.solos, p.soloOff, p.soloIsLast = len(h.solos.live), s.off, l.last() != &l.cursor
		}
	}
	return p
}

// marked returns l's position at the latest mark.
func (l *lane) marked() position {
	if l.history == nil {
		return position{}
	}
	return l.history.marked
}

// used returns the lane's part of Stats.Used.
func (l *lane) used() int64 {
	if l.history == nil {
		return int64(l.off)
	}
	return l.history.counted + int64(l.off)
}

func (l *lane) setUsed(n int64) {
	if n != l.used() {
		l.ensureHistory().counted = n - int64(l.off)
	}
}

// fit returns the padding that r needs in s, one of l's chunks, and whether there
// is room for both. A typed lane can skip only whole values, and has to only on
// 32-bit systems.
func (l *lane) fit(s *cursor, r *request) (pad uintptr, ok bool) {
	if pad = s.padding(r.align); pad != 0 && l.typ != nil {
		pad = l.typ.Size
	}
	left := s.room - s.off
	return pad, pad <= left && r.size <= left-pad
}

// last returns the chunk that holds the lane's last allocation.
func (l *lane) last() *cursor {
	if h := l.history; h != nil {
		if s := h.solos.top(); s != nil && s.laneFull == h.full && s.laneOff == l.off {
			return &s.cursor
		}
	}
	return &l.cursor
}

// advance makes current the next shared chunk with room for size bytes, adding one
// if none is spare. The window of l is closed. If advance fails, l is where it was.
func (a *Arena) advance(l *lane, size uintptr) *limitError {
	if !l.hasSpare(size) {
		s, err := a.newShared(l, size)
		if err != nil {
			return err
		}
		if l.base == nil {
			l.cursor = s
			return nil
		}
		h := l.ensureHistory()
		if h.others == nil {
			h.others = h.first[:0]
		}
		h.others, h.added = append(h.others, s), h.added+s.class.Size()
		if len(h.others) > len(h.first) {
			clear(h.first[:]) // or it would keep chunks alive after they are dropped
		}
	}
	for h := l.history; ; {
		l.cursor, h.others[h.full] = h.others[h.full], l.cursor
		h.full++
		if l.end = 0; l.room >= size {
			return nil
		}
	}
}

func (l *lane) hasSpare(size uintptr) bool {
	if h := l.history; h != nil {
		for i := h.full; i < len(h.others); i++ {
			if h.others[i].room >= size {
				return true
			}
		}
	}
	return false
}

// rewind releases all that was allocated in l after it was at p. It leaves the
// window to the caller.
func (a *Arena) rewind(l *lane, p position) {
	now := uint32(a.epoch)
	if h := l.history; h != nil {
		if h.solos != nil {
			a.rewindSolos(h.solos, p)
		}
		for h.full > p.full {
			l.truncate(0)
			l.lastUsed = now
			h.full--
			l.cursor, h.others[h.full] = h.others[h.full], l.cursor
			l.lastUsed = now
		}
		h.counted = p.counted
	}
	if l.off != p.off {
		l.truncate(p.off)
		l.lastUsed = now
	}
}
