package arena

// A home ties a container to its arena. It lies in the arena, so a Reset wipes
// it, and the container then knows that it is invalid.
type home struct {
	_      noCopy
	arena  *Arena
	epoch  uint64 // the arena's, when the container was made
	logged uint64 // the level.serial under which its growth was last put in marks.grown
	state  state
}

type state uint8

const (
	_ state = iota // zeroed, or never made
	usable
	rewound
)

// noCopy makes go vet report copies.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

func (h *home) settle(a *Arena) {
	h.arena, h.state = a, usable
	if a != nil {
		h.epoch = a.epoch
		if a.opts.Untraced && !a.keptSelf {
			// The GC cannot see h.arena, so the root must keep it alive. It keeps one
			// field and not a itself, or Verify would search the whole Arena.
			a.keptSelf = true
			a.keep(&a.keptSelf)
		}
	}
}

// use panics if the container is invalid.
func (h *home) use() {
	if h.state != usable {
		panic(h.state)
	}
}

// Error makes a state fit to panic with, which keeps use small enough to inline.
func (s state) Error() string {
	if s == rewound {
		return "arena: use of a container that grew after a mark, since the Rewind to that mark"
	}
	return "arena: use of a container after Reset or Rewind, or of one that NewSlice, NewMap or NewBuffer did not make"
}

// growIn returns the arena for the container to grow in. After a Free the old
// values must not come to depend on new ones, which a Reset could release.
func (h *home) growIn() *Arena {
	if h.arena != nil && h.arena.epoch != h.epoch {
		panic("arena: a container cannot grow after its arena's Free or Reset")
	}
	return h.arena
}

// grew records an addition to c, whose home h is, so that a Rewind to any
// present mark invalidates c. An addition counts even if it took no memory:
// whether it does is not for the user to know.
func (h *home) grew(c container) {
	if h.arena != nil && h.arena.marks != nil {
		h.logGrowth(c)
	}
}

func (h *home) logGrowth(c container) {
	log := h.arena.marks
	if n := len(log.levels.items); n > 0 && h.epoch == h.arena.epoch && h.logged != log.levels.items[n-1].serial {
		h.logged = log.levels.items[n-1].serial
		log.grown.push(c)
	}
}

// A container is a *Slice, *Map or *Buffer.
type container interface {
	detached()   // it is a copy that Detach made
	invalidate() // a Rewind is releasing its contents
}

func (h *home) detached() { h.arena = nil }
