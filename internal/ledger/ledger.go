// Package ledger counts bytes and blocks against a limit, for quarry.Budget. It
// holds the limit exactly, and yet a charge or a refund is usually one atomic
// operation on a word that no other processor uses.
//
// A ledger lends part of its room to stripes, as credit. A charge spends a
// stripe's credit and a refund adds to it. Only when the stripe has too little or
// too much does the caller take the ledger's lock. At every moment,
//
//	what is charged + the credit of all stripes = drawn ≤ limit
//
// Before it refuses a charge, the ledger closes every stripe and takes its credit
// back. A closed stripe sends its callers to the lock, so the holder of the lock
// then sees exact totals, and a refusal means that there was truly no room.
//
// A ledger starts with one stripe. The first time that two goroutines collide on
// it, the ledger changes to a stripe for each processor, for good.
package ledger

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/internal/goruntime"
)

// A Ledger is safe for concurrent use. Make one with [New].
type Ledger struct {
	only    stripe                  // the one stripe; closed for good once there are more
	stripes atomic.Pointer[[]apart] // one for each processor, or nil; the length is a power of two
	limit   int64

	// These are written under mu, and may be read without it.
	drawn       atomic.Int64 // bytes that are charged, or lent as credit
	drawnBlocks atomic.Int64 // likewise for blocks, which have no limit
	peak        atomic.Int64

	_  [cacheLine]byte // keeps the lock's traffic away from the readers of the fields above
	mu sync.Mutex
}

// New returns an empty ledger.
func New(limit int64) *Ledger { return &Ledger{limit: limit} }

// Charge adds bytes and blocks to the totals, and reports true, if the bytes fit
// under the limit. blocks is 0 or 1.
func (l *Ledger) Charge(bytes, blocks int64) bool {
	s := &l.only
	if all := l.stripes.Load(); all != nil {
		s = &(*all)[goruntime.Processor()&(len(*all)-1)].stripe
	}
	return bytes <= MaxCredit && s.add(-pack(bytes, blocks)) || l.change(s, bytes, blocks)
}

// Refund undoes a charge, or part of one. blocks is 0 or 1.
func (l *Ledger) Refund(bytes, blocks int64) {
	s := &l.only
	if all := l.stripes.Load(); all != nil {
		s = &(*all)[goruntime.Processor()&(len(*all)-1)].stripe
	}
	if bytes > MaxCredit || !s.add(pack(bytes, blocks)) {
		l.change(s, -bytes, -blocks)
	}
}

// change adds to the totals under the lock, when the credit of s could not cover
// it, and lends s new credit. It reports false if the bytes do not fit.
func (l *Ledger) change(s *stripe, bytes, blocks int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	had := l.close(s)
	if s == &l.only && max(bytes, -bytes) <= MaxCredit && (had - pack(bytes, blocks)).valid() {
		l.spread() // the credit was enough, so another goroutine got in the way
	}
	if bytes > l.limit-l.drawn.Load() {
		l.closeAll()
		if bytes > l.limit-l.drawn.Load() {
			return false
		}
	}
	// Near the limit the loans shrink, so that one stripe does not get all the room.
	loan := l.limit - l.drawn.Load() - bytes
	if all := l.stripes.Load(); all != nil {
		if s == &l.only {
			l.draw(bytes, blocks)
			return true
		}
		loan /= int64(len(*all))
	}
	loan = min(max(loan, 0), loanBytes)
	l.draw(bytes+loan, blocks+loanBlocks)
	s.open(pack(loan, loanBlocks))
	return true
}

func (l *Ledger) draw(bytes, blocks int64) {
	l.drawn.Add(bytes)
	l.drawnBlocks.Add(blocks)
}

// spread gives each processor a stripe. The caller holds the lock.
func (l *Ledger) spread() {
	if l.stripes.Load() == nil {
		all := make([]apart, 1<<bits.Len(uint(runtime.GOMAXPROCS(0)-1)))
		l.stripes.Store(&all)
	}
}

// close takes back the credit of s, and returns it. The caller holds the lock.
func (l *Ledger) close(s *stripe) credit {
	had := s.close()
	if had != closed {
		l.draw(-had.bytes(), -had.blocks())
	}
	return had
}

// closeAll makes drawn and drawnBlocks exact, for as long as the caller holds the lock.
func (l *Ledger) closeAll() {
	l.close(&l.only)
	if all := l.stripes.Load(); all != nil {
		for i := range *all {
			l.close(&(*all)[i].stripe)
		}
	}
}

// NotePeak raises the peak to the present total. It is separate from Charge, so
// that a request which is charged and then fails does not raise the peak.
//
// With a stripe for each processor, the peak counts their credit as if it were
// charged. It is then too high by at most [MaxCredit] for each.
func (l *Ledger) NotePeak() {
	if l.drawn.Load()-l.only.load().bytes() > l.peak.Load() {
		l.raisePeak()
	}
}

func (l *Ledger) raisePeak() {
	l.mu.Lock()
	if total := l.drawn.Load() - l.only.load().bytes(); total > l.peak.Load() {
		l.peak.Store(total)
	}
	l.mu.Unlock()
}

// MayHold is a quick test that a block of so many bytes can have been
// charged. If it reports false, [Ledger.Totals] has the exact answer. With a
// stripe for each processor it counts their credit as charged, as NotePeak does.
func (l *Ledger) MayHold(bytes int64) bool {
	c := l.only.load()
	return c.bytes()+bytes <= l.drawn.Load() && c.blocks() < l.drawnBlocks.Load()
}

// Totals returns what is charged at one moment, and the peak of the bytes.
func (l *Ledger) Totals() (bytes, blocks, peak int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeAll()
	bytes = l.drawn.Load()
	return bytes, l.drawnBlocks.Load(), max(l.peak.Load(), bytes)
}
