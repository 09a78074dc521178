package arena

import (
	"math"
	"slices"
)

// forks are the forks of one arena. They are handed out in the same order in every
// cycle, so that in a steady workload each finds the chunks that it needs.
type forks struct {
	all  []*Arena // first the live ones, then those that wait for reuse
	live int
	peak int // the most that were live at once since the last trim
}

// forkCharge is what a fork adds to its parent's Used: about what it takes itself.
const forkCharge = 1 << 10

// Fork returns an arena for another goroutine, which is released together with a.
// The goroutine that owns a calls Fork, and hands the result over. The values of a
// and of its forks may point at one another. A fork has a's options, and can be
// forked in turn. A nil arena's fork is nil, and a warm arena forks with no heap
// allocation.
//
// An arena and its forks share one Limit, toward which each fork counts 1 KiB.
// The limit is never passed, but may refuse up to 16 KiB early for each of the
// other arenas. The panic is on the goroutine that allocates, and would end the
// process there: give that goroutine its own [Try].
//
// [Arena.Reset] and [Pool.Put] of a release its forks, which must be idle.
// [Arena.Free] abandons them, even busy ones: they stay usable, and the GC takes
// them once they are dropped. Reset, Free or Put of a fork itself panics. Mark and
// Rewind affect only the arena that they are called on.
func (a *Arena) Fork() *Arena {
	if a == nil {
		return nil
	}
	defer a.enter().leave()
	a.charge(forkCharge)
	if a.forks == nil {
		a.forks = new(forks)
	}
	fs := a.forks
	if fs.live == len(fs.all) {
		fs.all = append(fs.all, &Arena{opts: a.opts, root: a.indexedRoot(), isFork: true})
	}
	f := fs.all[fs.live]
	f.returned, f.epoch = false, a.epoch // so that f's chunks age by a's cycles
	a.passOnChecking(f)
	a.ensureWrites().Share(f.ensureWrites())
	if fs.live++; fs.live == 1 && a.sharesLimit() {
		a.closeWindows()
		a.makeWayForOthers()
	}
	return f
}

func (a *Arena) mustNotBeFork(call string) {
	if a.isFork {
		panic("arena: " + call + " of a fork, which is released only together with its parent")
	}
}

// releaseForks resets a's live forks, and takes them back.
func (a *Arena) releaseForks() {
	fs := a.forks
	for _, f := range fs.all[:fs.live] {
		a.resetFork(f)
		f.endLoan()
	}
	fs.peak, fs.live = max(fs.peak, fs.live), 0
}

// trimForks drops the released forks that Reset should not keep. The family's Held
// is bounded, and a fork cannot make room by dropping the spare chunks of another,
// so together they keep about one Limit.
func (a *Arena) trimForks() {
	fs, budget := a.forks, int64(math.MaxInt64)
	switch o := a.opts; {
	case a.checked(): // never reused, so that a use of the old handle is caught
		budget = -1
	case o.Retain != 0:
		budget = max(o.Retain, 0) - a.held
	case o.Limit > 0:
		budget = o.Limit + min(heldPerType, math.MaxInt64-o.Limit)
	}
	keep := len(fs.all)
	if a.epoch%idleCycles == 0 {
		keep, fs.peak = min(keep, fs.peak), 0
		for _, f := range fs.all[:keep] {
			f.trimIdleFork(a.epoch)
		}
	}
	for i, f := range fs.all[:keep] {
		if budget -= f.Stats().Held; budget < 0 {
			keep = i
			break
		}
	}
	if keep < len(fs.all) {
		for _, f := range fs.all[keep:] {
			f.dropFork()
		}
		fs.all = slices.Clone(fs.all[:keep])
	}
}

// trimIdleFork trims a fork that was not in use in the cycle that just ended, and so
// was not reset with its parent.
func (a *Arena) trimIdleFork(epoch uint64) {
	if a.epoch == epoch {
		return
	}
	a.epoch = epoch
	a.trim()
	if a.forks != nil {
		a.trimForks()
	}
}

// dropFork takes the chunks of a released fork, and of its own forks, off the root.
func (a *Arena) dropFork() {
	a.dropChunks(0, 0)
	if a.forks != nil {
		for _, f := range a.forks.all {
			f.dropFork()
		}
		a.forks = nil
	}
}
