package arena

import (
	"fmt"
	"math"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena/internal/account"
)

// Package account does the sums for Options.Limit. This file frees what room it can
// before a request is refused, and reports the refusal.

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
	if a.opts.Limit == 0 && int64(bytes) > math.MaxInt64/2-a.account.Charged() {
		panic(fmt.Sprintf("arena: Charge of %d bytes overflows Used", bytes))
	}
	a.mustAdmit(int64(bytes))
	a.account.Charge(int64(bytes))
}

// A limitError is what an arena panics with at its limit.
type limitError struct {
	asked, used, held, limit int64
	overHeld                 bool
}

func (e *limitError) Error() string {
	if e.overHeld {
		return fmt.Sprintf("arena: a chunk of %d bytes with %d held, where Limit %d allows %d times itself: %v",
			e.asked, e.held, e.limit, account.HeldPerLimit, quarry.ErrLimit)
	}
	return fmt.Sprintf("arena: %d more bytes with %d of Limit %d in use: %v", e.asked, e.used, e.limit, quarry.ErrLimit)
}

func (*limitError) Unwrap() error { return quarry.ErrLimit }

// admit makes n more bytes fit in a's account, or returns an error.
func (a *Arena) admit(n int64) *limitError {
	if a.account.Fits(n) {
		return nil
	}
	if a.lanes.closeWindows(&a.account); a.account.Draw(n) {
		return nil
	}
	return &limitError{asked: n, used: a.opts.Limit - a.account.Left(), limit: a.opts.Limit}
}

func (a *Arena) mustAdmit(n int64) {
	if err := a.admit(n); err != nil {
		panic(err)
	}
}

// hold counts a chunk of size bytes, unless that would pass the bound on Held even
// with a's spare chunks dropped. The bound is raised by exempt.
func (a *Arena) hold(size uintptr, exempt int64) bool {
	if a.account.Hold(int64(size), a.bound(exempt)) {
		return true
	}
	a.dropChunks(0, 0)
	return a.account.Hold(int64(size), a.bound(exempt))
}

func (a *Arena) bound(exempt int64) account.Bound {
	retain := min(max(a.opts.Retain, 0), math.MaxInt64-exempt)
	return account.Bound{Types: int64(a.lanes.count) + 1, Exempt: exempt + retain, LimitIsEach: a.opts.Untraced}
}

// makeWay returns the share of the limit that a does not need and, if the family
// holds more than Limit, drops a's spare chunks. Another arena of the family cannot
// take either, and could be refused for want of them: a slice that grows to Limit
// holds three times that.
func (a *Arena) makeWay() {
	if a.account.Sharing() {
		a.lanes.closeWindows(&a.account)
		if a.account.Yield(); a.account.HoldsOver(1, a.bound(0)) {
			a.dropChunks(0, 0)
		}
	}
}
