package arena

import "github.com/quarry/quarry/arena/internal/account"

// Reset empties a and keeps its memory for reuse, as far as [Options.Retain]
// allows. It zeroes what was used, so its cost is in proportion to that.
//
// All values from a become invalid, and so do its marks, containers and forks. A
// reference that is used afterwards sees zero or a later value. If one may
// remain, or a fork may be busy, call [Arena.Free] instead.
//
// In a checked, untraced arena, Reset first calls [Arena.Verify], and panics
// with its error. Reset of a fork panics.
func (a *Arena) Reset() {
	if a == nil {
		return
	}
	a.mustNotBeFork("Reset")
	a.observeReset()
}

func (a *Arena) reset() {
	a.empty()
	a.trim()
	if a.forks != nil {
		a.forks.release(a)
	}
	if r := a.root; r != nil {
		if r.kept.cut(0); a.epoch%idleCycles == 0 || a.opts.Retain < 0 {
			r.kept.shrink()
		}
	}
}

// empty releases the values of a alone, and ends its cycle.
func (a *Arena) empty() {
	if a.opts.Untraced {
		a.text, a.keptSelf = text{}, false // the root is about to stop keeping them
	}
	a.marks.clear()
	a.writes.Reset()
	a.account.Reset()
	for l := &a.lanes.raw; l != nil; l = l.next {
		if h := l.history; h != nil {
			a.rewind(l, position{})
			h.marked = position{}
		} else if l.off != 0 { // the usual case, kept short
			l.truncate(0)
			l.lastUsed = uint32(a.epoch)
		}
		l.openWindow(&a.account)
	}
	if a.epoch++; a.lanes.displaced {
		a.lanes.spread()
	}
}

// Free empties a and leaves its memory to the GC. a stays usable, with the
// same options. Dropping an arena does the same.
//
// A reference that is used afterwards is harmless: it sees its own old value.
// Containers can still be read, but no longer grow. Forks, even busy ones, go on
// without a. The price is that nothing is reused, which is where most of an
// arena's speed lies.
//
// In a checked, untraced arena with no forks, Free first calls [Arena.Verify], and
// panics with its error. Free of a fork panics.
func (a *Arena) Free() {
	if a == nil {
		return
	}
	a.mustNotBeFork("Free")
	a.observeFree()
}

func (a *Arena) free() {
	if a.marks != nil {
		a.marks = &marks{arena: a.marks.arena, serial: a.marks.serial}
	}
	// The old root keeps an untraced arena's chunks together, for stale references.
	a.lanes, a.text, a.root, a.forks = table{}, text{}, nil, nil
	a.account = account.New(a.opts.Limit)
	a.freed, a.keptSelf, a.writes = true, false, nil
	a.epoch++
}
