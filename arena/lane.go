package arena

import (
	"math"

	"github.com/quarry/quarry/arena/internal/account"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
)

// A lane holds all pointer-free values, or all values of one other type.
//
// Small values fill the current chunk, which is embedded for the fast path. When
// it is full it goes on a stack, and another takes its place. A large value that
// does not fit gets a solo: a chunk that goes straight on the stack, so that the rest
// of the current one is not wasted. Rewinding pops the stack.
type lane struct {
	end uintptr // off <= end <= room; the fast path may take the window between off and end
	cursor

	typ     *goruntime.Type // nil for the pointer-free lane
	next    *lane
	history *history // nil while the lane has only its first chunk, and no mark

	// The bytes of shared chunks that the lane needed before the latest Free, and that
	// it expects to need next.
	lastNeed, expected uint32
}

// A history is the part of a lane that most lanes of a small arena never need.
type history struct {
	stack   journal[piece] // the chunks in use, but for the current one
	spares  spares
	added   uintptr  // the size of the shared chunks in use after the first, which sets the size of the next
	counted int64    // the bytes in use outside the current chunk
	soloAt  uintptr  // the lane's off when a solo was last given a value
	marked  position // as of the latest mark

	first [2]piece // where the stack starts out
}

// A piece is a chunk, with the terms on which it is used.
type piece struct {
	cursor
	solo bool

	// While a solo is on top of the stack, further values may join it if they have at
	// least minValue bytes and it is not exclusive. Each takes the slow path.
	exclusive bool
	minValue  uint32

	provenance
}

func (l *lane) ensureHistory() *history {
	if l.history == nil {
		l.history = new(history)
	}
	return l.history
}

func (l *lane) hasSpares() bool { return l.history != nil && l.history.spares.byClass != nil }

// topSolo returns the top of l's stack if that is a solo, and otherwise nil.
func (l *lane) topSolo() *piece {
	if h := l.history; h != nil {
		if n := len(h.stack.items) - 1; n >= 0 && h.stack.items[n].solo {
			return &h.stack.items[n]
		}
	}
	return nil
}

// last returns the chunk that holds the lane's last allocation.
func (l *lane) last() *cursor {
	if s := l.topSolo(); s != nil && l.history.soloAt == l.off {
		return &s.cursor
	}
	return &l.cursor
}

// push adds an empty chunk to l, whose window is closed, and returns where it now is.
func (l *lane) push(s *piece) *cursor {
	if !s.solo && l.base == nil {
		l.cursor = s.cursor
		return &l.cursor
	}
	h := l.ensureHistory()
	if !s.solo {
		h.added += s.class.Size()
		l.cursor, s.cursor, l.end = s.cursor, l.cursor, 0
	}
	if h.stack.items == nil {
		h.stack.items = h.first[:0]
	}
	if h.stack.push(*s); len(h.stack.items) == len(h.first)+1 {
		clear(h.first[:]) // or it would keep chunks alive after they are dropped
	}
	if s.solo {
		return &l.topSolo().cursor
	}
	return &l.cursor
}

// fit returns the padding that r needs in s, one of l's chunks, and whether there
// is room for both. A typed lane can skip only whole values, and has to only on
// 32-bit systems.
func (l *lane) fit(s *cursor, r *request) (pad uintptr, ok bool) {
	if pad = s.padding(r.align); pad != 0 && l.typ != nil {
		pad = l.typ.Size
	}
	left := s.room - s.off
	return pad, pad <= left && r.size+r.reserve <= left-pad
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

func (l *lane) closeWindow(c *account.Account) {
	c.CloseWindow(l.end - l.off)
	l.end = l.off
}

// openWindow gives l, which has no window, as much of its chunk as c allows.
func (l *lane) openWindow(c *account.Account) { l.end = l.off + c.OpenWindow(l.room-l.off) }

// need returns the bytes that l has in shared chunks.
func (l *lane) need() uintptr {
	need := l.off
	for i := 0; l.history != nil && i < len(l.history.stack.items); i++ {
		if s := &l.history.stack.items[i]; !s.solo {
			if need += s.off; is32Bit && l.typ != nil {
				need += l.typ.Size // the padding that starting another chunk saved; see fit
			}
		}
	}
	return need
}

// learn leaves l's chunks to the GC, and notes how much of them it needed. It then
// expects the greater of its last two needs, but at most a little over the lesser,
// so that one large use does not make a later one large.
func (l *lane) learn(epoch uint64) {
	if need := uint32(min(l.need(), math.MaxInt32)); need != 0 {
		less := min(need, l.lastNeed)
		l.expected = min(max(need, l.lastNeed), less+less/8+min(less, minChunk/2))
		l.lastNeed, l.lastUsed = need, uint32(epoch)
	}
	if l.history != nil {
		*l.history = history{}
	}
	l.base, l.off, l.end, l.room = nil, 0, 0, 0
}

// outgrowFirst sets aside the first chunk of an empty lane if it is small, and the last
// cycle needed more. A small workload then comes to fit one chunk, and the fast path.
func (l *lane) outgrowFirst(need uintptr, epoch uint64) {
	if need > l.room && l.base != nil && l.room <= firstExpected*3/4 {
		l.history.spares.put(&l.cursor, epoch)
		l.base, l.room, l.expected = nil, 0, uint32(2*min(need, firstExpected))
	}
}

// A position is a point in a lane's history that it can be rewound to.
type position struct {
	depth                int     // of the stack
	off, soloOff, soloAt uintptr // soloOff is the off of the solo on top, if there is one
	counted              int64
}

func (p position) used() int64 { return p.counted + int64(p.off) }

func (l *lane) position() position {
	p := position{off: l.off}
	if h := l.history; h != nil {
		p.depth, p.counted = len(h.stack.items), h.counted
		if s := l.topSolo(); s != nil {
			p.soloOff, p.soloAt = s.off, h.soloAt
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

// rewind releases all that was allocated in l after it was at p. It leaves l with no
// window, and the account to the caller.
func (a *Arena) rewind(l *lane, p position) {
	if h := l.history; h != nil {
		h.spares.cold = l.used()-p.used() >= bulk.ColdSize
		for i := len(h.stack.items) - 1; i >= p.depth; i-- {
			s := &h.stack.items[i]
			if !s.solo {
				h.added -= l.class.Size()
				l.cursor, s.cursor = s.cursor, l.cursor
				l.lastUsed = uint32(a.epoch)
			}
			a.releaseChunk(l, s)
		}
		h.stack.cut(p.depth)
		if s := l.topSolo(); s != nil && s.off != p.soloOff {
			a.releaseTail(s, p.soloOff)
		}
		h.counted, h.soloAt = p.counted, p.soloAt
	}
	if l.off != p.off {
		l.truncate(p.off)
		l.lastUsed = uint32(a.epoch)
	}
	l.end = l.off
}
