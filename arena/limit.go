package arena

import (
	"fmt"
	"math"

	"github.com/quarry/quarry"
)

// The fast path knows nothing of the limit. It only takes bytes from its
// lane's window, and the windows are promised out of what the limit leaves:
//
//	Used + all windows = promised <= share
//
// An arena without forks has the whole Limit as its share. Before a request is
// refused every window is closed, so the limit is exact. In a family, each arena
// draws its share from the root as it needs it, a little ahead:
//
//	all shares + root.unshared = Limit
const (
	minAhead = 256
	maxAhead = 16 << 10
)

// Try calls f and returns its error. If f panics because an arena reached its
// Limit, Try returns [quarry.ErrLimit] instead. Any other panic goes on. The
// arena stays usable, and still holds what f allocated before.
//
// Try sees only its own goroutine. One that allocates in a fork needs its own.
func Try(f func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *limitError:
			err = quarry.ErrLimit
		default:
			panic(v)
		}
	}()
	return f()
}

// Charge counts memory from elsewhere, such as a builtin map, toward Used and
// Limit, until Reset or Free. Rewind does not undo it. Charge panics at the limit
// as an allocation does, and if bytes is negative. On a nil arena it does nothing.
func (a *Arena) Charge(bytes int) {
	if bytes < 0 {
		panic(fmt.Sprintf("arena: Charge of negative size %d", bytes))
	}
	if a == nil {
		return
	}
	defer a.enter().leave()
	if a.opts.Limit == 0 && int64(bytes) > math.MaxInt64/2-a.charged {
		panic(fmt.Sprintf("arena: Charge of %d bytes overflows Used", bytes))
	}
	a.charge(int64(bytes))
}

func (a *Arena) charge(n int64) {
	if !a.hasRoom(n) {
		a.mustAdmit(n)
	}
	a.promised += n
	a.charged += n
}

// A limitError is what an arena panics with at its limit.
type limitError struct {
	asked, used, held, limit int64
	overHeld                 bool
}

func (e *limitError) Error() string {
	if e.overHeld {
		return fmt.Sprintf("arena: a chunk of %d bytes with %d held, where Limit %d allows %d times itself: %v",
			e.asked, e.held, e.limit, heldPerLimit, quarry.ErrLimit)
	}
	return fmt.Sprintf("arena: %d more bytes with %d of Limit %d in use: %v", e.asked, e.used, e.limit, quarry.ErrLimit)
}

func (*limitError) Unwrap() error { return quarry.ErrLimit }

// hasRoom reports whether n more bytes can be promised as things stand.
func (a *Arena) hasRoom(n int64) bool { return a.opts.Limit == 0 || n <= a.share-a.promised }

// admit makes room in a's share for n more bytes, or returns an error.
func (a *Arena) admit(n int64) *limitError {
	if a.hasRoom(n) {
		return nil
	}
	a.closeWindows()
	if a.hasRoom(n) || a.sharesLimit() && a.draw(n-(a.share-a.promised)) {
		return nil
	}
	return &limitError{asked: n, used: a.opts.Limit - a.left(), limit: a.opts.Limit}
}

func (a *Arena) mustAdmit(n int64) {
	if err := a.admit(n); err != nil {
		panic(err)
	}
}

// headroom returns bytes that the limit still allows: at least want, or else
// all of them.
func (a *Arena) headroom(want int64) int64 {
	if a.opts.Limit == 0 {
		return math.MaxInt64
	}
	if a.left() < want {
		a.closeWindows()
	}
	return a.left()
}

// left returns the bytes that a could still promise.
func (a *Arena) left() int64 {
	if a.sharesLimit() {
		return a.share - a.promised + a.root.unshared.Load()
	}
	return a.share - a.promised
}

// sharesLimit reports whether a has a limit, and other arenas may be drawing on it.
func (a *Arena) sharesLimit() bool {
	return a.opts.Limit > 0 && (a.isFork || a.forks != nil && a.forks.live > 0)
}

// ahead returns how much more share than it needs an arena may take.
func (a *Arena) ahead() int64 { return min(max(a.promised/8, minAhead), maxAhead) }

// draw adds at least n bytes to a's share, if the root has them.
func (a *Arena) draw(n int64) bool {
	for {
		unshared := a.root.unshared.Load()
		if unshared < n {
			return false
		}
		taken := n + min(a.ahead(), (unshared-n)/2)
		if a.root.unshared.CompareAndSwap(unshared, unshared-taken) {
			a.share += taken
			return true
		}
	}
}

func (a *Arena) returnShare(n int64) {
	a.share -= n
	a.root.unshared.Add(n)
}

// refund takes back n bytes that were in use.
func (a *Arena) refund(n int64) {
	a.promised -= n
	if a.sharesLimit() {
		a.returnShare(n)
	}
}

// makeWayForOthers returns the share that a does not need and, if the family holds
// more than Limit, drops a's spare chunks. Another arena of the family cannot take
// either, and could be refused for want of them: a slice that grows to Limit holds
// three times that. The caller has taken a's windows out of promised.
func (a *Arena) makeWayForOthers() {
	if excess := a.share - a.promised - a.ahead(); excess > 0 {
		a.returnShare(excess)
	}
	if a.holdsOver(1, 0) {
		for l := &a.raw; l != nil; l = l.next {
			l.end = l.off
		}
		a.dropSpares()
	}
}

func (a *Arena) closeWindows() {
	for l := &a.raw; l != nil; l = l.next {
		a.closeWindow(l)
	}
}

func (a *Arena) closeWindow(l *lane) {
	a.promised -= int64(l.end - l.off)
	l.end = l.off
}

// openWindow gives l, which has no window, the rest of its chunk, but no more
// than half of what the share leaves, so that other lanes seldom take it back.
func (a *Arena) openWindow(l *lane) {
	n := int64(l.room - l.off)
	if a.opts.Limit > 0 {
		n = min(n, (a.share-a.promised)/2)
	}
	l.end = l.off + uintptr(n)
	a.promised += n
}
