package arena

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
	if a.checked() {
		a.resetChecked()
	} else {
		a.reset()
	}
}

func (a *Arena) reset() {
	if a.root != nil {
		a.resetFamily()
	}
	if a.marks != nil {
		a.marks.clear()
	}
	a.writes.Reset()
	a.promised, a.charged = 0, 0
	for l := &a.raw; l != nil; l = l.next {
		if h := l.history; h != nil {
			a.rewind(l, position{})
			h.marked = position{}
		} else if l.off != 0 { // the usual case, kept short
			l.truncate(0)
			l.lastUsed = uint32(a.epoch)
		}
		a.openWindow(l)
	}
	a.epoch++
	if retain := a.opts.Retain; a.epoch%idleCycles == 0 || retain != 0 && a.held > max(retain, 0) {
		a.trim()
	}
	if a.forks != nil {
		a.trimForks()
	}
	if a.table.displaced {
		a.spreadTable()
	}
}

// resetFamily is the part of a reset that concerns the root and the forks.
func (a *Arena) resetFamily() {
	if a.forks != nil {
		a.releaseForks()
	}
	if a.opts.Untraced {
		a.text, a.keptSelf = text{}, false // the root is about to stop keeping them
	}
	if a.isFork {
		a.share = 0
		return
	}
	if a.share != a.opts.Limit {
		a.share = a.opts.Limit
		a.root.unshared.Store(0)
	}
	if a.root.types.Load() != 0 {
		a.root.types.Store(0)
	}
	a.root.kept.cut(0)
	if (a.epoch+1)%idleCycles == 0 || a.opts.Retain < 0 {
		a.root.kept.shrink()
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
	if a.checked() {
		a.freeChecked()
	} else {
		a.free()
	}
}

func (a *Arena) free() {
	if a.marks != nil {
		a.marks = &marks{arena: a.marks.arena, serial: a.marks.serial}
	}
	// The old root keeps an untraced arena's chunks together, for stale references.
	a.raw, a.table, a.text, a.root, a.forks = lane{}, table{}, text{}, nil, nil
	a.share, a.promised, a.charged, a.held, a.chunks = a.opts.Limit, 0, 0, 0, 0
	a.freed, a.keptSelf, a.writes = true, false, nil
	a.epoch++
}
