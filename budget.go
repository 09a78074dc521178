package quarry

import (
	"errors"
	"fmt"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/ledger"
	"github.com/quarry/quarry/internal/rounding"
)

// Budget returns an allocator that takes its blocks from parent and keeps their
// total, as parent's UsableSize counts it, at or under limit. Budgets nest, and
// one is safe for concurrent use if its parent is. A limit of 0 admits nothing,
// math.MaxInt64 only counts, and a negative limit or nil parent panics.
//
// Its Stats cover its own blocks. It caches nothing, so Held equals InUse. A
// request counts toward the limit while it runs, even if it then fails. A full
// budget returns [ErrLimit] without asking the parent. So a request that is too
// large for the parent may get ErrLimit first, and [ErrSize] once there is room.
//
// Once two goroutines have used a budget at the same instant, it keeps a counter
// for each processor. The limit, Blocks and InUse stay exact. PeakHeld may then be
// too high, by up to 128 KiB for each processor and by any requests that were
// running and then failed. It is never above the limit.
//
// Realloc is charged only the difference in size. Over this module's allocators
// and wrappers it calls the parent's Realloc, which may resize in place. Any other
// parent might round the resized block up past the limit, and that could not be
// undone. So there the budget copies the block, and the parent needs room for both
// copies. A block that has the alignment asked for can always shrink, though it
// may then still be charged its old size.
//
// A block must be freed through the budget that allocated it. A budget keeps no
// record per block. It can notice another block of the same parent only when
// freeing that would take its totals below zero.
func Budget(parent Allocator, limit int64) Allocator {
	if parent == nil {
		panic("quarry: Budget of a nil Allocator")
	}
	if limit < 0 {
		panic(fmt.Sprintf("quarry: Budget with negative limit %d", limit))
	}
	outer, nested := parent.(*budget)
	if nested {
		parent, limit = outer.parent, min(limit, outer.limit)
	}
	return &budget{parent: parent, rule: rounding.Of(parent), outer: outer, limit: limit, ledger: ledger.New(limit)}
}

// A budget charges its ledger before it asks the parent for memory, and refunds
// it after the parent has the memory back. So racing callers cannot together take
// more from the parent than the limit.
//
// A nested budget charges the ledgers of the outer ones itself. If it allocated
// through them, they would be charged for both blocks of a Realloc that copies.
type budget struct {
	parent Allocator     // the nearest one that is not a budget
	rule   rounding.Rule // how the parent rounds sizes up
	outer  *budget       // the budget that this one is nested in, or nil
	limit  int64         // at most outer's
	ledger *ledger.Ledger
}

// A budget's Realloc either calls the parent's or copies to a new block, so its
// own rule allows for the larger of the two results.
func init() {
	rounding.Register(func(g *budget) rounding.Rule {
		return rounding.Rule{Alloc: g.rule.Alloc, Realloc: func(b []byte, size, align int) int {
			_, copied := g.rule.Alloc(size, align)
			return max(copied, g.rule.Realloc(b, size, align))
		}}
	})
}

// addressSpace is more than any processor can address. A larger request is
// impossible even under a larger limit.
const addressSpace = 1 << 57

// errOverBudget is made once, because a cache gets it before every eviction.
var errOverBudget = fmt.Errorf("%w: the budget is spent", ErrLimit)

func (g *budget) Alloc(size, align int) ([]byte, error) { return g.alloc(size, align, true) }

func (g *budget) AllocUninit(size, align int) ([]byte, error) { return g.alloc(size, align, false) }

// alloc charges the least that the block can cost, and takes it from the parent. If
// the rule could not give the exact cost, it then asks the parent and charges the rest.
func (g *budget) alloc(size, align int, zero bool) (b []byte, err error) {
	if size == 0 || !g.admits(size, align) {
		return g.allocNothing(size, align)
	}
	least, most := g.rule.Alloc(size, align)
	paid := int64(max(least, size)) // least may have overflowed
	if !g.ledger.Charge(paid, 1) || g.outer != nil && !g.chargeOuter(paid, 1) {
		return nil, g.refusal(size, paid)
	}
	if zero {
		b, err = g.parent.Alloc(size, align)
	} else {
		b, err = g.parent.AllocUninit(size, align)
	}
	if err != nil {
		g.refund(paid, 1)
		return nil, err
	}
	if int64(most) != paid {
		if usable := int64(g.parent.UsableSize(b)); usable != paid && !g.adjust(paid, usable) {
			g.parent.Free(b)
			g.refund(paid, 1)
			return nil, g.refusal(size, usable)
		}
	}
	for ; g != nil; g = g.outer {
		g.ledger.NotePeak()
	}
	return b, nil
}

// allocNothing answers a request that takes no block: an empty or impossible one.
func (g *budget) allocNothing(size, align int) ([]byte, error) {
	switch {
	case !isAlignment(align):
		return nil, fmt.Errorf("%w: alignment %d is not a power of two", ErrSize, align)
	case size < 0 || int64(size) > addressSpace:
		return nil, fmt.Errorf("%w: size %d", ErrSize, size)
	case size > 0:
		return nil, fmt.Errorf("%w: size %d exceeds the whole budget of %d", ErrSize, size, g.limit)
	}
	return g.parent.Alloc(0, align)
}

func (g *budget) Free(b []byte) {
	if cap(b) == 0 {
		return
	}
	usable := int64(g.parent.UsableSize(b))
	if !g.ledger.MayHold(usable) {
		g.mustHold(usable)
	}
	g.parent.Free(b) // before the refund, so that a panic here leaves the totals alone
	g.refund(usable, 1)
}

func (g *budget) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return g.Alloc(size, align)
	}
	// A closed parent would panic in UsableSize, so get its ErrClosed from an empty request.
	if _, err := g.parent.AllocUninit(0, 0); err != nil && errors.Is(err, ErrClosed) {
		return nil, err
	}
	old := int64(g.parent.UsableSize(b))
	if !g.ledger.MayHold(old) {
		g.mustHold(old)
	}
	if size == 0 || !g.admits(size, align) {
		empty, err := g.allocNothing(size, align)
		if err == nil {
			g.Free(b)
		}
		return empty, err
	}
	resized, err := g.resize(b, old, size, align)
	if err == nil {
		for ; g != nil; g = g.outer {
			g.ledger.NotePeak()
		}
		return resized, nil
	}
	if size > cap(b) || !isAligned(b, align) || !errors.Is(err, ErrLimit) && !errors.Is(err, ErrSize) {
		return nil, err
	}
	// The block is shrinking, and there is no room for a copy. It stays where it is,
	// and is still charged its old size.
	bulk.Clear(b[min(len(b), size):size])
	return b[:size:size], nil
}

// resize reallocates b, for which old bytes are charged. It leaves that to the
// parent if the largest possible result fits the budget.
func (g *budget) resize(b []byte, old int64, size, align int) ([]byte, error) {
	most := g.rule.Realloc(b, size, align)
	paid := max(int64(most), old)
	if most < size || most == rounding.Unknown || !g.adjust(old, paid) {
		return g.move(b, old, size, align)
	}
	resized, err := g.parent.Realloc(b, size, align)
	if err != nil {
		g.adjust(paid, old)
		return nil, err
	}
	usable := int64(g.parent.UsableSize(resized))
	if !g.adjust(paid, usable) {
		panic(fmt.Sprintf("quarry: bug: %T resized a block to %d bytes, having promised at most %d", g.parent, usable, paid))
	}
	return resized, nil
}

// move reallocates b by copying it to a new block. If the parent rounds that block
// up past the limit, it can be freed again while b is still intact.
func (g *budget) move(b []byte, old int64, size, align int) ([]byte, error) {
	paid := max(int64(size), old)
	if !g.adjust(old, paid) {
		return nil, errOverBudget
	}
	moved, err := g.parent.Alloc(size, align)
	if err != nil {
		g.adjust(paid, old)
		return nil, err
	}
	usable := int64(g.parent.UsableSize(moved))
	if !g.adjust(paid, max(paid, usable)) {
		g.parent.Free(moved)
		g.adjust(paid, old)
		return nil, g.refusal(size, usable)
	}
	bulk.Copy(moved, b)
	g.parent.Free(b)
	g.adjust(max(paid, usable), usable)
	return moved, nil
}

func (g *budget) UsableSize(b []byte) int { return g.parent.UsableSize(b) }

func (g *budget) Stats() Stats {
	inUse, blocks, peak := g.ledger.Totals()
	return Stats{Blocks: blocks, InUse: inUse, Held: inUse, PeakHeld: peak}
}

// admits reports whether the budget could grant a request if it were empty.
func (g *budget) admits(size, align int) bool {
	return uint64(size) <= uint64(min(g.limit, addressSpace)) && isAlignment(align)
}

func isAlignment(align int) bool { return align >= 0 && align&(align-1) == 0 }

// refusal returns the error for a block of usable bytes that did not fit.
func (g *budget) refusal(size int, usable int64) error {
	if usable > g.limit {
		return fmt.Errorf("%w: size %d rounds up to %d, in a budget of %d", ErrSize, size, usable, g.limit)
	}
	return errOverBudget
}

// adjust changes what a block is charged, in g and the budgets around it. It
// reports false, and changes nothing, if an increase does not fit in one of them.
func (g *budget) adjust(from, to int64) bool {
	if to < from {
		g.refund(from-to, 0)
	}
	return to <= from || g.ledger.Charge(to-from, 0) && g.chargeOuter(to-from, 0)
}

// chargeOuter repeats, in the budgets around g, a charge that g's ledger has
// taken. If one of them refuses, it undoes the charge everywhere, in g too.
func (g *budget) chargeOuter(bytes, blocks int64) bool {
	if o := g.outer; o == nil || o.ledger.Charge(bytes, blocks) && o.chargeOuter(bytes, blocks) {
		return true
	}
	g.ledger.Refund(bytes, blocks)
	return false
}

func (g *budget) refund(bytes, blocks int64) {
	for ; g != nil; g = g.outer {
		g.ledger.Refund(bytes, blocks)
	}
}

// mustHold panics if a block of usable bytes cannot be one of the budget's.
func (g *budget) mustHold(usable int64) {
	if inUse, blocks, _ := g.ledger.Totals(); usable > inUse || blocks <= 0 {
		panic("quarry: foreign block or double free: the block is not live in this Budget")
	}
}
