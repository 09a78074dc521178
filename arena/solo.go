package arena

import "github.com/quarry/quarry/arena/internal/chunk"

// A solo is a chunk with one allocation in it: a large one, or any in a
// checked arena.
type solo struct {
	span

	// Where the lane's shared chunks stood when it was taken. While they still
	// do, it is the last allocation.
	laneFull int
	laneOff  uintptr

	block *block // in a checked arena
}

// solos are a lane's solo chunks.
type solos struct {
	live  []solo   // oldest first
	spare [][]span // by class, each with the most recently used last
}

// top returns the latest solo, or nil.
func (s *solos) top() *solo {
	if s == nil || len(s.live) == 0 {
		return nil
	}
	return &s.live[len(s.live)-1]
}

// pushSolo makes s the lane's last allocation.
func (l *lane) pushSolo(s span, b *block) *span {
	if l.solo == nil {
		l.solo = new(solos)
	}
	l.solo.live = append(l.solo.live, solo{s, l.full, l.off, b})
	return &l.solo.top().span
}

// soloChunk returns an empty chunk with room for size bytes. It takes a spare
// of at most twice that, so that small requests do not keep a huge one in use.
func (a *Arena) soloChunk(l *lane, size uintptr) span {
	class := a.format(l).Fit(size)
	if l.solo != nil {
		spare := l.solo.spare
		for c := class; int(c) < len(spare) && c.Size()/2 <= class.Size(); c++ {
			if n := len(spare[c]) - 1; n >= 0 {
				s := spare[c][n]
				spare[c][n] = span{}
				spare[c] = spare[c][:n]
				return s
			}
		}
	}
	return a.newChunk(l, class)
}

// rewindSolos releases the solos taken after p, and what the one before grew by.
func (a *Arena) rewindSolos(l *lane, p position) {
	all := l.solo
	for len(all.live) > p.solos {
		s := all.top()
		if s.block != nil {
			a.release(s)
		} else {
			l.truncate(&s.span, 0)
			s.lastUsed = a.epoch
			for chunk.Class(len(all.spare)) <= s.class {
				all.spare = append(all.spare, nil)
			}
			all.spare[s.class] = append(all.spare[s.class], s.span)
		}
		*s = solo{}
		all.live = all.live[:len(all.live)-1]
	}
	switch s := all.top(); {
	case s == nil || s.off == p.soloOff:
	case a.check != nil && !a.check.watched():
		a.releaseTail(s, p.soloOff)
	default:
		l.truncate(&s.span, p.soloOff)
	}
}
