package arena

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/bridge"
	"github.com/quarry/quarry/arena/internal/check"
	"github.com/quarry/quarry/internal/testhook"
)

// This file is the seam between the allocator and package check, which serves two
// kinds of arena. A strict one, which the documentation calls checked, makes misuse
// fail. A watched one, from a Pool, only reports escapes.
//
// The allocator does not know which kind of arena it serves. It brackets each call
// with enter and leave, takes its chunks from newChunk, gives them back to
// releaseChunk or releaseTail, and has Reset and Free pass through this file. For a
// checked arena every chunk is a solo from the checker, so every allocation misses
// the fast path. Accounting, limits, marks and forks work as in any other arena.

// checking is the part of an Arena that belongs to this file.
type checking struct {
	checker *check.Checker // nil until a strict arena is first used
	busy    atomic.Bool    // a call is under way
}

// provenance is the part of a piece that belongs to this file.
type provenance struct {
	block *check.Block // nil in an arena that is not checked
}

// A form says how the caller sees the memory. Only reports need it.
type form = check.Form

const (
	oneValue   = check.OneValue
	sliceData  = check.SliceData
	stringData = check.StringData
)

// checked reports whether a is strict or watched.
func (a *Arena) checked() bool { return a.checkedByChoice() || a.checker != nil }

// checkedByChoice is false for an arena that a Pool merely happened to watch.
func (a *Arena) checkedByChoice() bool { return check.All || a.opts.Checked }

func (a *Arena) strict() bool { return a.checkedByChoice() && !a.checker.Watches() }

// Options returns the options in force, which are zero for a nil arena. Checked
// is also set by the build tag quarrycheck, and is not set in an arena that a
// [Pool] watches.
func (a *Arena) Options() Options {
	if a == nil {
		return Options{}
	}
	o := a.opts
	o.Checked = a.strict()
	return o
}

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
	// The fast paths then read nothing that a second goroutine could be changing, and
	// that goroutine gets as far as being reported.
	a.slowOnly = true
	return visit{&a.busy}
}

func (v visit) leave() {
	if v.busy != nil {
		v.busy.Store(false)
	}
}

// inherit has a, a new fork, checked as its parent is.
func (a *Arena) inherit(parent *checking) {
	if parent.checker != nil {
		a.checker = parent.checker.Fork()
	}
}

// newChunk returns an empty chunk for l that r fits in, unless the arena would then
// hold too much.
func (a *Arena) newChunk(l *lane, r *request) (piece, bool) {
	if !a.checked() {
		return a.heapChunk(l, r)
	}
	want := l.soloSize(r, a.opts.Limit)
	s, ok := a.checkedChunk(r, want)
	if !ok && want > r.room() {
		return a.checkedChunk(r, r.room())
	}
	return s, ok
}

func (a *Arena) checkedChunk(r *request, size uintptr) (piece, bool) {
	s, exempt := piece{solo: true}, int64(check.WatchBudget)
	if size, s.exclusive = a.checker.Plan(size, a.account.Promised(), a.account.Held()); s.exclusive {
		exempt = math.MaxInt64 // Plan has kept to a watcher's budget, and a strict arena has none
	}
	if !a.hold(size, exempt) {
		return s, false
	}
	what := check.Request{Elem: r.elem, Form: r.form, Size: size, Shared: !s.exclusive}
	if r.form == oneValue && r.size > r.elem.Size {
		what.Form = sliceData
	}
	if a.opts.Untraced {
		what.Root = unsafe.Pointer(a.indexedRoot()) // the checker only stores it
	}
	s.block = a.checker.Take(what)
	s.base, s.room, s.scanned = s.block.Start, s.block.Room, r.elem.PtrBytes != 0
	a.account.Resize(int64(s.room) - int64(size))
	// Each untraced value points at the root. If the root kept every value alive, a
	// strict arena would report them all after a Free in which only one escaped.
	keepAlive := !a.opts.Untraced || !a.strict()
	a.root.add(&s.cursor, keepAlive)
	return s, true
}

// releaseChunk takes back a chunk that l no longer uses.
func (a *Arena) releaseChunk(l *lane, s *piece) {
	if s.block == nil {
		l.history.spares.put(&s.cursor, a.epoch)
		return
	}
	a.account.Drop(int64(s.room))
	if a.checker.Release(s.block, s.off) {
		a.root.remove(&s.cursor)
	}
}

// releaseTail releases the part of a solo from off on. A strict arena poisons it, and
// keeps the solo from growing there again.
func (a *Arena) releaseTail(s *piece, off uintptr) {
	if !a.strict() {
		s.truncate(off)
		return
	}
	s.block.Poison(off, s.off)
	a.account.Resize(-int64(s.room - off))
	s.off, s.room = off, off
}

// mayGrowInPlace reports whether l's last value, which has room to grow, may use it.
// Only a whole solo can be made to fault, so in a strict arena one from before the
// latest mark should not take bytes that the Rewind must release. For a large value
// the copies would cost too much, and releaseTail has to do.
func (a *Arena) mayGrowInPlace(l *lane, r *request) bool {
	const large = 4 << 10
	return !a.strict() || r.credit >= large || len(l.history.stack.items) > l.history.marked.depth
}

// released reports whether p points at memory that a has released, and that it could
// reuse or has poisoned. A watched arena does neither.
func (a *Arena) released(p unsafe.Pointer) bool {
	if a.strict() {
		return check.Released(p)
	}
	return !a.checked() && inFreeRoom(a, p)
}

// observeUse panics in a strict arena if p points into released memory.
func (a *Arena) observeUse(p unsafe.Pointer) {
	if a != nil && a.strict() && check.Released(p) {
		panic(check.ErrReleased)
	}
}

// observeReset calls reset. The escapes of a's forks become a's.
func (a *Arena) observeReset() {
	if !a.checked() {
		a.reset()
		return
	}
	defer a.enter().leave()
	a.mustVerify()
	var checkers []*check.Checker
	a.forks.each(false, func(f *Arena) {
		f.enter().leave() // which panics if f is busy
		checkers = append(checkers, f.checker)
	})
	a.reset()
	for _, c := range checkers {
		a.checker.Adopt(c)
	}
	a.forks = nil // never reused, so that a use of an old handle is caught
	a.checker.EndCycle()
}

// observeFree calls free.
func (a *Arena) observeFree() {
	defer a.enter().leave()
	if a.checked() {
		if a.forks == nil { // a fork may be busy
			a.mustVerify()
		}
		a.checker.Abandon()
	}
	a.free()
}

func init() {
	bridge.Tracks = func(a any) bool { return a.(*Arena).checked() }
	bridge.LeaveField = func(a any) { a.(*Arena).checker.LeaveField() }
	bridge.EnterField = func(arena any, name string) {
		a := arena.(*Arena)
		defer a.enter().leave()
		a.checker.EnterField(name)
	}
	testhook.FreeWithForks = func(arena any) {
		if a := arena.(*Arena); !a.returned {
			a.freeWithForks()
		}
	}
}

// freeWithForks frees a checked arena and its idle forks. Their escapes become a's.
func (a *Arena) freeWithForks() {
	abandon := func(f *Arena) {
		defer f.enter().leave()
		f.checker.Abandon()
		f.free()
	}
	a.forks.each(false, func(f *Arena) {
		abandon(f)
		a.checker.Adopt(f.checker)
		f.endLoan()
	})
	abandon(a)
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
	checkers := []*check.Checker{a.checker}
	a.forks.each(false, func(f *Arena) {
		if f.checker != nil {
			checkers = append(checkers, f.checker)
		}
	})
	return check.Verify(checkers, a.root.holds, a.root.keptValues())
}
