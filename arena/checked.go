package arena

import (
	"log"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/check"
	"github.com/quarry/quarry/internal/testhook"
)

// This file is the seam between the allocator and package check, which serves two
// kinds of arena. A strict one, which the documentation calls checked, makes misuse
// fail. A watched one, from a Pool, only reports escapes.
//
// The rest of the package sees little of either. Each call is bracketed by enter
// and leave. Such an arena has no shared chunks, so every allocation misses the
// fast path and goes to a solo, which comes from the checker and goes back to it.
// Accounting, limits, marks and forks work as in any other arena.

// checking is the part of an Arena that belongs to this file.
type checking struct {
	busy    atomic.Bool    // a call is under way
	checker *check.Checker // nil until a strict arena is first used
}

// tracking is the part of a solo that belongs to this file.
type tracking struct {
	block     *check.Block // nil in an arena that is not checked
	exclusive bool         // no other value may join it, so that it escapes alone
}

func (t *tracking) tracked() bool { return t.block != nil }

// A form says how the caller sees the memory. Only reports need it.
type form = check.Form

const (
	oneValue   = check.OneValue
	sliceData  = check.SliceData
	stringData = check.StringData
	byCount    = check.ByCount
)

func newWatched(o Options, onEscape func(Escape)) *Arena {
	if onEscape == nil {
		onEscape = func(e Escape) { log.Print(e) }
	}
	a := NewArenaWith(o)
	a.checker = check.NewWatcher(func(e check.Escape) { onEscape(Escape(e)) })
	return a
}

// checked reports whether a is strict or watched.
func (a *Arena) checked() bool { return a.checkedByChoice() || a.checker != nil }

// checkedByChoice is false for an arena that a Pool merely happened to watch.
func (a *Arena) checkedByChoice() bool { return checkAll || a.opts.Checked }

func (a *Arena) strict() bool { return a.checkedByChoice() && !a.checker.Watches() }

// A visit is a call on an arena that is under way.
type visit struct{ busy *atomic.Bool }

// enter starts a call on a. In a strict arena it panics if a should not be in use.
func (a *Arena) enter() visit {
	if a.checkedByChoice() {
		return a.enterChecked(false)
	}
	return visit{}
}

// enterChecked starts a call on an arena that is checked by choice. Reports are
// allowed after a Put, and other calls are not.
func (a *Arena) enterChecked(isReport bool) visit {
	switch {
	case a.checker.Watches():
		return visit{}
	case a.returned && !isReport && a.isFork:
		panic("arena: use of a fork after its parent's Reset or Put")
	case a.returned && !isReport:
		panic("arena: use of an arena after Pool.Put")
	case a.busy.Swap(true):
		panic("arena: concurrent use by two goroutines")
	case a.checker == nil:
		a.checker = new(check.Checker)
	}
	return visit{&a.busy}
}

func (v visit) leave() {
	if v.busy != nil {
		v.busy.Store(false)
	}
}

// newTrackedSolo is newSolo for a checked arena.
func (a *Arena) newTrackedSolo(r *request, size uintptr) (solo, bool) {
	var s solo
	size, s.exclusive = a.checker.Plan(size, a.promised, a.held)
	if s.exclusive {
		a.addHeld(int64(size))
	} else if !a.hold(size, check.WatchBudget) {
		return solo{}, false
	}
	what := check.Request{Elem: r.elem, Form: r.form.For(r.elem, r.size), Size: size}
	if a.opts.Untraced {
		s.block = check.TakeAnchored(a.checker, what, a.indexedRoot())
	} else {
		s.block = a.checker.Take(what)
	}
	s.base, s.room, s.scanned = s.block.Start, s.block.Room, r.elem.PtrBytes != 0
	a.addHeld(int64(s.room) - int64(size))
	a.chunks++
	// Each untraced value points at the root. If the root kept every value alive, a
	// strict arena would report them all after a Free in which only one escaped.
	keepAlive := !a.opts.Untraced || !a.strict()
	a.root.add(&s.cursor, keepAlive)
	return s, true
}

// releaseTracked gives a solo back to the checker.
func (a *Arena) releaseTracked(s *solo) {
	a.addHeld(-int64(s.room))
	a.chunks--
	if a.checker.Release(s.block, s.off) {
		a.root.remove(&s.cursor)
	}
}

// releaseTail releases the part of s from off on. A strict arena poisons it, and
// keeps s from growing there again.
func (a *Arena) releaseTail(s *solo, off uintptr) {
	if off == s.off || !a.strict() {
		s.truncate(off)
		return
	}
	s.block.Poison(off, s.off)
	a.addHeld(-int64(s.room - off))
	s.off, s.room = off, off
}

// mustMove reports whether l's last value should move to grow, though it has room.
// Only a whole solo can be made to fault, so in a strict arena one from before the
// latest mark should not take bytes that the Rewind must release. For a large value
// the copies would cost too much, and releaseTail has to do.
func (a *Arena) mustMove(l *lane, r *request) bool {
	const large = 4 << 10
	return a.strict() && r.credit < large && len(l.history.solos.live) <= l.history.marked.solos
}

// mustBeLive panics in a strict arena if p points into released memory.
func (a *Arena) mustBeLive(p unsafe.Pointer) {
	if a != nil && a.strict() && check.Released(p) {
		panic(check.ErrReleased)
	}
}

func (a *Arena) resetChecked() {
	defer a.enter().leave()
	a.mustVerify()
	a.reset()
	a.checker.EndCycle()
}

func (a *Arena) freeChecked() {
	defer a.enter().leave()
	if a.forks == nil || a.forks.live == 0 { // a fork may be busy
		a.mustVerify()
	}
	a.checker.Abandon(a.opts.Untraced)
	a.free()
}

func init() {
	testhook.FreeWithForks = func(arena any) {
		if a := arena.(*Arena); !a.returned {
			a.freeWithForks()
		}
	}
}

// freeWithForks frees a checked arena and its idle forks. Their escapes become a's.
func (a *Arena) freeWithForks() {
	defer a.enter().leave()
	if a.forks != nil {
		for _, f := range a.forks.all[:a.forks.live] {
			f.freeWithForks()
			a.checker.Adopt(f.checker)
		}
	}
	a.checker.Abandon(a.opts.Untraced)
	a.free()
}

// passOnChecking makes f, a new fork of a, watched if a is.
func (a *Arena) passOnChecking(f *Arena) {
	if a.checker.Watches() {
		f.checker = a.checker.Fork()
	}
}

// resetFork resets f, a fork of a. Its escapes become a's.
func (a *Arena) resetFork(f *Arena) {
	defer f.enter().leave()
	f.reset()
	if f.checker != nil {
		a.checker.Adopt(f.checker)
	}
}

func (a *Arena) mustVerify() {
	if a.strict() {
		if err := a.verify(); err != nil {
			panic(err)
		}
	}
}

func (a *Arena) verify() error {
	if !a.opts.Untraced || a.root == nil {
		return nil
	}
	return check.Verify(a.appendCheckers(nil), a.root.holds, a.root.keptValues())
}

// appendCheckers appends the checkers of a and of all its live forks.
func (a *Arena) appendCheckers(list []*check.Checker) []*check.Checker {
	if a.checker != nil {
		list = append(list, a.checker)
	}
	if a.forks != nil {
		for _, f := range a.forks.all[:a.forks.live] {
			list = f.appendCheckers(list)
		}
	}
	return list
}
