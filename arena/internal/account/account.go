// Package account keeps an arena's books: the bytes that it uses, those that it
// holds, and its part of a limit that it shares with its forks.
//
// An arena's fast path knows nothing of a limit. It takes bytes from windows, which
// are promised beforehand. For each arena:
//
//	used in chunks + charged + windows = promised <= share
//
// An arena alone has the whole limit as its share. It closes its windows before it
// refuses a request, so the limit is exact. In a family, which is an arena and its
// forks, each member draws its share from a common pool, a little ahead of its need:
//
//	all shares + unshared = limit
//	all held              = the family's held
//
// [Verify] checks these equations. With no limit, shares mean nothing and stay 0.
package account

import (
	"fmt"
	"math"
	"sync/atomic"
)

// An Account is the books of one arena, and is for one goroutine at a time. The
// zero value is an empty one with no limit.
type Account struct {
	limit, share, promised, charged, held int64

	family  *family // nil until the first Fork
	chunks  int32
	isFork  bool
	sharing bool // there is a limit, and other members may be drawing on it
}

// A family is what the accounts of an arena and its forks have in common.
type family struct {
	unshared, held atomic.Int64
	types          atomic.Int64 // the most that a member has reported since the last Reset
}

// New returns an empty account. A limit of 0 is none.
func New(limit int64) Account { return Account{limit: limit, share: limit} }

// Promised returns the bytes that are used, charged or in windows.
func (c *Account) Promised() int64 { return c.promised }

// Charged returns the bytes in use outside the chunks.
func (c *Account) Charged() int64 { return c.charged }

// Fits reports whether c's present share has room for n more bytes.
func (c *Account) Fits(n int64) bool { return c.limit == 0 || n <= c.share-c.promised }

// Left returns the bytes that c could still promise, if it drew all that is unshared.
func (c *Account) Left() int64 {
	switch {
	case c.limit == 0:
		return math.MaxInt64
	case c.sharing:
		return c.share - c.promised + c.family.unshared.Load()
	}
	return c.share - c.promised
}

// Draw makes n more bytes fit, if the limit allows, and reports whether they do.
func (c *Account) Draw(n int64) bool {
	for c.sharing && !c.Fits(n) {
		lack, unshared := n-(c.share-c.promised), c.family.unshared.Load()
		if unshared < lack {
			break
		}
		if taken := lack + min(c.ahead(), (unshared-lack)/2); c.family.unshared.CompareAndSwap(unshared, unshared-taken) {
			c.share += taken
		}
	}
	return c.Fits(n)
}

// ahead returns how much more share than it needs a member may have.
func (c *Account) ahead() int64 { return min(max(c.promised/8, 256), 16<<10) }

// Use counts n bytes of a chunk, which fit.
func (c *Account) Use(n int64) { c.promised += n }

// Charge counts n bytes that lie outside the chunks, and fit.
func (c *Account) Charge(n int64) {
	c.promised += n
	c.charged += n
}

// Refund takes back n bytes that Use counted.
func (c *Account) Refund(n int64) {
	c.promised -= n
	c.giveShare(n)
}

// OpenWindow promises up to n bytes, and returns how many. It takes no more than
// half of what the share leaves, so that a window seldom has to be taken back.
func (c *Account) OpenWindow(n uintptr) uintptr {
	if c.limit > 0 {
		n = uintptr(min(int64(n), (c.share-c.promised)/2))
	}
	c.promised += int64(n)
	return n
}

// CloseWindow takes back the n bytes that are left of a window.
func (c *Account) CloseWindow(n uintptr) { c.promised -= int64(n) }

// Recount forgets all windows, and sets the bytes that are used in chunks.
func (c *Account) Recount(used int64) { c.promised = c.charged + used }

// Sharing reports whether there is a limit on which other members may be drawing.
func (c *Account) Sharing() bool { return c.sharing }

// Yield gives the family the share that c does not need.
func (c *Account) Yield() { c.giveShare(max(c.share-c.promised-c.ahead(), 0)) }

func (c *Account) giveShare(n int64) {
	if c.sharing && n > 0 {
		c.share -= n
		c.family.unshared.Add(n)
	}
}

// Fork makes f a member of c's family. f is the zero Account, or an earlier fork
// of c that has been reset.
func (c *Account) Fork(f *Account) {
	if c.family == nil {
		c.family = new(family)
		c.family.held.Store(c.held)
	}
	c.sharing = c.limit > 0
	f.limit, f.family, f.isFork, f.sharing = c.limit, c.family, true, c.sharing
}

// Reset forgets all that is promised, but not what is held. All the members of a
// family are reset together.
func (c *Account) Reset() {
	c.promised, c.charged, c.sharing, c.share = 0, 0, false, 0
	if !c.isFork {
		if c.share = c.limit; c.family != nil {
			c.family.unshared.Store(0)
			c.family.types.Store(0)
		}
	}
}

// A Tally is an Account, beside what a walk over its arena has found.
type Tally struct {
	Account             *Account
	Used, Windows, Held int64
	Chunks              int
}

// Verify returns an error unless the package's equations hold for a whole family,
// whose members must be idle. The one that is no fork comes first.
func Verify(members []Tally) error {
	var shares, held int64
	for i, m := range members {
		c := m.Account
		switch {
		case m.Used+c.charged+m.Windows != c.promised:
			return fmt.Errorf("member %d: %d used + %d charged + %d in windows, but %d promised", i, m.Used, c.charged, m.Windows, c.promised)
		case c.limit > 0 && c.promised > c.share:
			return fmt.Errorf("member %d: %d promised of a share of %d", i, c.promised, c.share)
		case m.Held != c.held || m.Chunks != c.Chunks():
			return fmt.Errorf("member %d: %d bytes in %d chunks, but %d in %d counted", i, m.Held, m.Chunks, c.held, c.chunks)
		}
		shares, held = shares+c.share, held+c.held
	}
	top := members[0].Account
	if top.family != nil {
		shares += top.family.unshared.Load()
	}
	if shares != top.limit || held != top.FamilyHeld() {
		return fmt.Errorf("the shares come to %d of limit %d, and the members hold %d of %d", shares, top.limit, held, top.FamilyHeld())
	}
	return nil
}
