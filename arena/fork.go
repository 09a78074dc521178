package arena

import (
	"math"
	"slices"

	"github.com/quarry/quarry/arena/internal/account"
)

// forks are the forks of one arena. They are handed out in the same order in every
// cycle, so that in a steady workload each finds the chunks that it needs. A nil
// *forks has none.
type forks struct {
	all  []fork // first the live ones, then those that wait for reuse
	live int
}

type fork struct {
	*Arena
	lastUsed uint64 // the latest epoch in which it was live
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
	a.mustAdmit(forkCharge)
	a.account.Charge(forkCharge)
	if a.forks == nil {
		a.forks = new(forks)
	}
	fs := a.forks
	if fs.live == len(fs.all) {
		fs.all = append(fs.all, fork{Arena: &Arena{opts: a.opts, root: a.indexedRoot(), isFork: true}})
	}
	fs.all[fs.live].lastUsed = a.epoch
	f := fs.all[fs.live].Arena
	f.returned, f.epoch = false, a.epoch // so that f's chunks age by a's cycles
	a.account.Fork(&f.account)
	a.ensureWrites().Share(f.ensureWrites())
	f.inherit(&a.checking)
	if fs.live++; fs.live == 1 {
		a.makeWay()
	}
	return f
}

func (a *Arena) mustNotBeFork(call string) {
	if a.isFork {
		panic("arena: " + call + " of a fork, which is released only together with its parent")
	}
}

// each calls f with the live forks and theirs, each after its own. With idle, it
// includes those that wait for reuse.
func (fs *forks) each(idle bool, f func(*Arena)) {
	for i := 0; fs != nil && (i < fs.live || idle && i < len(fs.all)); i++ {
		fs.all[i].forks.each(idle, f)
		f(fs.all[i].Arena)
	}
}

// release resets the live forks, takes them back, and drops the forks and chunks that
// Reset should not keep. top is the arena that has no parent, and has been reset.
func (fs *forks) release(top *Arena) {
	// A fork cannot make room under the bound on Held by dropping the spare chunks of
	// another, so together they keep about one Limit.
	budget := int64(math.MaxInt64)
	switch o := top.opts; {
	case o.Retain != 0:
		budget = max(o.Retain, 0) - top.account.Held()
	case o.Limit > 0:
		budget = o.Limit + min(account.HeldPerType, math.MaxInt64-o.Limit)
	}
	fs.each(false, func(f *Arena) {
		f.empty()
		f.endLoan()
	})
	fs.trim(top.epoch, &budget)
}

// trim visits each released fork once. It keeps those that were used lately, for as
// long as what they hold is within the budget.
func (fs *forks) trim(epoch uint64, budget *int64) {
	if fs == nil {
		return
	}
	keep := 0
	for _, f := range fs.all {
		f.epoch = epoch
		f.trim()
		if epoch%idleCycles == 0 && epoch-f.lastUsed > idleCycles {
			break
		}
		if *budget -= f.account.Held(); *budget < 0 {
			break
		}
		f.forks.trim(epoch, budget)
		keep++
	}
	if fs.live = 0; keep < len(fs.all) {
		// Their chunks must come off the root's list, and the family's account.
		gone := forks{all: fs.all[keep:]}
		gone.each(true, func(f *Arena) {
			f.epoch = epoch
			f.dropChunks(0, 0)
			f.forks = nil
		})
		fs.all = slices.Clone(fs.all[:keep])
	}
}
