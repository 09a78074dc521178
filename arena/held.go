package arena

// Limit bounds Used, and Held usually follows. But spare chunks, large alignments
// and values that shrink can take memory that is not used. So Held has a bound of
// its own, which is checked before each chunk is taken from the heap.
const (
	heldPerLimit = 4
	heldPerType  = 64 << 10
)

// hold adds size bytes to Held, unless that would pass the bound even with a's spare
// chunks dropped. allowance raises the bound, by a watched arena's budget.
func (a *Arena) hold(size uintptr, allowance int64) bool {
	a.addHeld(int64(size))
	if a.opts.Limit == 0 || !a.holdsOver(heldPerLimit, allowance) {
		return true
	}
	a.dropSpares()
	if !a.holdsOver(heldPerLimit, allowance) {
		return true
	}
	a.addHeld(-int64(size))
	return false
}

// holdsOver reports whether a's family holds more than factor times Limit, besides
// an allowance and what Options.Limit exempts.
func (a *Arena) holdsOver(factor, allowance int64) bool {
	types := a.familyTypes() + 1
	held := a.familyHeld() - allowance - types*heldPerType
	held -= min(max(a.opts.Retain, 0), max(held, 0))
	if a.opts.Untraced {
		factor *= types
	}
	return (held+factor-1)/factor > a.opts.Limit // a product could overflow
}

// familyTypes returns the most types that any arena of a's family is known to have.
// A fork is held to the family's total, so it needs the others' allowance too.
func (a *Arena) familyTypes() int64 {
	own := a.table.count
	for a.root != nil {
		if most := a.root.types.Load(); most >= own || a.root.types.CompareAndSwap(most, own) {
			return int64(max(most, own))
		}
	}
	return int64(own)
}

func (a *Arena) familyHeld() int64 {
	if a.root != nil {
		return a.root.held.Load()
	}
	return a.held
}

func (a *Arena) addHeld(n int64) {
	a.held += n
	if a.root != nil {
		a.root.held.Add(n)
	}
}

// dropSpares drops every empty chunk that is not pinned.
func (a *Arena) dropSpares() {
	if a.opts.Untraced {
		a.dropChunks(0, 1)
	} else {
		a.dropChunks(0, 0)
	}
}

// overHeld returns the error for a chunk of size bytes that hold refused.
func (a *Arena) overHeld(size uintptr) *limitError {
	if a.sharesLimit() {
		a.closeWindows()
		a.makeWayForOthers() // the share that was drawn for the request is not needed
	}
	return &limitError{asked: int64(size), held: a.familyHeld(), limit: a.opts.Limit, overHeld: true}
}
