package arena

import (
	"slices"
	"sync/atomic"
)

// A Mark is a point in an arena's history: see [Arena.Mark]. It holds no
// pointer, so it can be stored anywhere.
type Mark struct {
	arena  uint64 // marks.arena; 0 for a nil arena
	serial uint64 // of its level
	nth    uint64 // among the marks that share the level
	depth  int    // the index of the level
	writes uint64 // the position in Arena.writes
}

// marks is an arena's undo log. Each lane knows its position at the latest
// mark, and moves holds the positions that those replaced.
type marks struct {
	arena  uint64 // unique in the process
	serial uint64 // of the latest level; never repeats

	levels journal[level] // the valid marks, oldest first
	moves  journal[move]
	grown  journal[container] // containers that grew while there was a mark
}

// A level stands for all marks taken with no allocation between them, so that
// a loop of Mark and Rewind takes constant space.
type level struct {
	serial, count uint64
	moves, grown  int // the lengths of those journals

	// Bit i says that mark count-i is stale. A mark whose bit has been shifted out
	// passes for valid. That is harmless, because it names the same position as the
	// valid marks of this level.
	stale uint64
}

func (m *marks) valid(mark Mark) bool {
	if mark.depth >= len(m.levels.items) {
		return false
	}
	l := &m.levels.items[mark.depth]
	return l.serial == mark.serial && l.stale>>(l.count-mark.nth)&1 == 0
}

type move struct {
	lane *history
	from position
}

var lastArenaID atomic.Uint64

// Mark returns the arena's present state, for [Arena.Rewind]. Marks nest, and
// one that is no longer wanted is simply dropped.
//
// Mark takes time in proportion to the number of types in the arena. It keeps
// about 100 bytes outside the arena, and outside its Limit, until a Reset or a
// Rewind to an earlier mark; once warm it allocates nothing.
func (a *Arena) Mark() Mark {
	if a == nil {
		return Mark{}
	}
	defer a.enter().leave()
	if a.marks == nil {
		a.marks = &marks{arena: lastArenaID.Add(1)}
	}
	m := a.marks
	for l := &a.lanes.raw; l != nil; l = l.next {
		if p := l.position(); p != l.marked() {
			m.moves.push(move{l.ensureHistory(), l.marked()})
			l.history.marked = p
		}
	}
	moves, grown, depth := len(m.moves.items), len(m.grown.items), len(m.levels.items)-1
	if depth < 0 || m.levels.items[depth].moves != moves || m.levels.items[depth].grown != grown {
		m.serial++
		m.levels.push(level{serial: m.serial, moves: moves, grown: grown})
		depth++
	}
	top := &m.levels.items[depth]
	top.count++
	top.stale <<= 1
	return Mark{m.arena, top.serial, top.count, depth, a.writes.Position()}
}

// Rewind releases all that was allocated after m, and keeps the memory for
// reuse. Those values become invalid, as after [Arena.Reset]; so does what
// [Append] returned after m, and a container that was added to after m panics
// on its next use. m stays valid, and later marks do not. Rewind leaves alone
// a's forks, its stable strings and what was charged to it.
//
// Rewind panics if m is another arena's, or is stale: from before a Reset or
// Free, or later than a mark that was rewound to. On a nil arena it releases
// nothing.
func (a *Arena) Rewind(m Mark) {
	if a == nil && m == (Mark{}) {
		return
	}
	const foreign = "arena: Rewind to a mark that is zero or another arena's"
	if a == nil {
		panic(foreign)
	}
	defer a.enter().leave()
	if a.marks == nil || a.marks.arena != m.arena {
		panic(foreign)
	}
	log := a.marks
	if !log.valid(m) {
		panic("arena: Rewind to a stale mark: the arena was reset, freed or rewound past it")
	}
	a.writes.Cut(m.writes)
	log.levels.cut(m.depth + 1)
	level := &log.levels.items[m.depth]
	level.stale |= 1<<(level.count-m.nth) - 1

	// First, while their headers are all still there to be written.
	for _, c := range log.grown.items[level.grown:] {
		c.invalidate()
	}
	log.grown.cut(level.grown)
	for _, mv := range slices.Backward(log.moves.items[level.moves:]) {
		mv.lane.marked = mv.from
	}
	log.moves.cut(level.moves)

	a.growing, a.inUse = growing{}, a.inUse[:0]
	used := int64(0)
	for l := &a.lanes.raw; l != nil; l = l.next {
		a.rewind(l, l.marked())
		used += l.used()
	}
	a.account.Recount(used)
	a.makeWay()
	for l := &a.lanes.raw; l != nil; l = l.next {
		l.openWindow(&a.account)
	}
}

func (m *marks) clear() {
	if m != nil {
		m.levels.cut(0)
		m.moves.cut(0)
		m.grown.cut(0)
	}
}

func (m *marks) shrink() {
	if m != nil {
		m.levels.shrink()
		m.moves.shrink()
		m.grown.shrink()
	}
}
