package arena

import (
	"github.com/quarry/quarry/arena/internal/account"
	"github.com/quarry/quarry/arena/internal/stable"
)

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
		a.text, a.keptSelf = stable.Block{}, false // the root is about to stop keeping them
	}
	a.growing, a.inUse = growing{}, a.inUse[:0]
	a.marks.clear()
	a.writes.Reset()
	a.account.Reset()
	for l := &a.lanes.raw; l != nil; l = l.next {
		l.lastNeed, l.expected = 0, 0
		if h := l.history; h != nil {
			need := l.need()
			a.rewind(l, position{})
			h.marked = position{}
			if retain := a.opts.Retain; retain == 0 || a.account.Held() <= retain/3 { // or the new chunk might not be kept
				l.outgrowFirst(need, a.epoch)
			}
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

// Free empties a and leaves its memory to the GC. a stays usable, with the same
// options. Dropping an arena does the same, but one that is freed and used again is
// faster than a new one: it keeps its table of types, and how much each type
// needed.
//
// A reference that is used afterwards is harmless: it sees its own old value.
// Containers can still be read, but no longer grow. Forks, even busy ones, go on
// without a. The price is that no memory is reused, so the GC has as many bytes to
// collect as with no arena.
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
	if a.forks != nil { // they go on with the log
		a.writes = nil
	}
	a.writes.Reset()
	for l := &a.lanes.raw; l != nil; l = l.next {
		l.learn(a.epoch)
	}
	if a.opts.Untraced {
		a.text = stable.Block{}
	}
	// The old root keeps an untraced arena's chunks together, for stale references.
	a.root, a.forks, a.growing, a.inUse = nil, nil, growing{}, nil
	a.account = account.New(a.opts.Limit)
	a.freed, a.keptSelf = true, false
	if a.epoch++; a.epoch%idleCycles == 0 {
		a.lanes.dropEmpty(a.epoch, idleCycles+1)
	}
}
