// Package model checks a quarry.Allocator against a shadow copy of what it
// should hold. Operations are decoded from bytes, so that one model serves as
// the conformance test and as the fuzz target of every allocator.
package model

import (
	"fmt"
	"math"
)

// An Allocator is a quarry.Allocator, with S for quarry.Stats. It is spelled out
// because no package under internal imports a public one.
type Allocator[S ~stats] interface {
	blocks
	Stats() S
}

type stats = struct{ Blocks, InUse, Held, PeakHeld int64 }

type blocks interface {
	Alloc(size, align int) ([]byte, error)
	AllocUninit(size, align int) ([]byte, error)
	Realloc(b []byte, size, align int) ([]byte, error)
	Free(b []byte)
	UsableSize(b []byte) int
}

// Run performs the operations that ops encodes on a, and returns the first
// breach of the contract, a panic included. It checks contents, overlap,
// alignment, zeroing, Stats, that a failure changes nothing, and a's own Verify
// method if it has one. A small allocator may refuse any request.
//
// a may have live blocks, but nobody else may use it meanwhile. Unless Run
// returns an error, it frees all that it took.
func Run[S ~stats](a Allocator[S], ops []byte) error {
	return Check(a, func(m *Model) {
		for i := 0; len(ops) >= opSize; i, ops = i+1, ops[opSize:] {
			m.step(decode(ops), i)
		}
	})
}

// Check is [Run] with the operations made by f. A breach ends f at once.
func Check[S ~stats](a Allocator[S], f func(*Model)) (err error) {
	m := &Model{a: a, stats: func() stats { return stats(a.Stats()) }, granted: map[int]int{}}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case breach:
			err = fmt.Errorf("%v: %w", m.call, r.error)
		default:
			err = fmt.Errorf("%v: panic: %v", m.call, r)
		}
	}()
	m.call = call{name: "Stats"}
	m.want = m.stats()
	f(m)
	m.Audit()
	for slot := range m.slots {
		m.Free(uint8(slot), math.MaxInt)
	}
	m.Audit()
	return nil
}

// A Model is an allocator and the blocks that it should hold, in 256 slots.
type Model struct {
	a       blocks
	stats   func() stats
	slots   [256]block
	want    stats       // exact for Blocks and InUse; a floor for PeakHeld
	granted map[int]int // the largest size granted at each alignment
	stamps  int         // blocks stamped so far
	call    call        // the latest call, for messages
}

type call struct {
	name        string
	size, align int
	sized       bool
}

func (c call) String() string {
	if c.sized {
		return fmt.Sprintf("%s(size %d, align %d)", c.name, c.size, c.align)
	}
	return c.name
}

// A breach is the panic value that carries a finding up to Check.
type breach struct{ error }

func (m *Model) failf(format string, args ...any) {
	panic(breach{fmt.Errorf(format, args...)})
}

func (m *Model) step(o op, i int) {
	// Mostly the whole block is passed back, and sometimes a prefix of it.
	have := len(m.slots[o.slot].b)
	keep := have
	if o.variant < 4 {
		keep = have * o.variant / 4
	}
	switch o.kind {
	case opAlloc, opAllocUninit:
		m.Alloc(o.slot, o.size, o.align, o.kind == opAlloc)
	case opFree:
		m.Free(o.slot, keep)
	case opRealloc:
		m.Realloc(o.slot, keep, o.size, o.align)
	case opNudge:
		m.Realloc(o.slot, keep, max(have+o.size%65-32, 0), o.align)
	case opImpossible:
		r := impossible[o.variant%len(impossible)]
		m.refuse(o.slot, r.size, r.align)
	case opAudit:
		// An audit reads everything, so a long script gets fewer.
		if i < 64 || o.variant == 0 {
			m.Audit()
		}
	}
}

// Alloc replaces the block in slot with a new one, and reports whether the
// allocator granted it.
func (m *Model) Alloc(slot uint8, size, align int, zero bool) bool {
	m.Free(slot, math.MaxInt)
	name, alloc := "AllocUninit", m.a.AllocUninit
	if zero {
		name, alloc = "Alloc", m.a.Alloc
	}
	m.call = call{name, size, align, true}
	b, err := alloc(size, align)
	if err != nil {
		m.checkRefusal(err, size, align, 0)
		return false
	}
	m.checkPlace(b, size, align)
	if zero {
		m.checkZero(b, 0)
	}
	m.adopt(slot, b, align)
	return true
}

// Realloc resizes the block in slot, if any, passing at most keep of its bytes.
// It reports whether the allocator granted that.
func (m *Model) Realloc(slot uint8, keep, size, align int) bool {
	old := m.slots[slot]
	m.checkBlock(old)
	keep = min(keep, len(old.b))
	m.call = call{"Realloc", size, align, true}
	b, err := m.a.Realloc(old.b[:keep], size, align)
	if err != nil {
		m.checkRefusal(err, size, align, old.usable)
		m.checkBlock(old)
		return false
	}
	m.forget(slot)
	m.checkPlace(b, size, align)
	keep = min(keep, size)
	if !stamped(b[:keep], old.stamp) {
		m.failf("the first %d bytes were not kept", keep)
	}
	m.checkZero(b, keep)
	m.adopt(slot, b, align)
	return true
}

// Free frees the block in slot, if any, passing at most keep of its bytes.
func (m *Model) Free(slot uint8, keep int) {
	old := m.slots[slot]
	m.checkBlock(old)
	m.call = call{name: "Free"}
	b := old.b[:min(keep, len(old.b))]
	if len(b)%2 == 1 {
		b = b[:len(b):len(b)] // the capacity need not be the block's either
	}
	m.a.Free(b)
	m.forget(slot)
	m.checkStats()
}

// Empty passes a slice of capacity 0 that points at the block in slot to Free and
// to Realloc, which must take it for no block.
func (m *Model) Empty(slot uint8) {
	empty := m.slots[slot].b[:0:0]
	m.call = call{name: "Free of capacity 0"}
	m.a.Free(empty)
	m.checkStats()
	m.call = call{name: "Realloc of capacity 0"}
	if _, err := m.a.Realloc(empty, 0, 0); err != nil {
		m.failf("%w", err)
	}
	m.checkStats()
}

// Audit checks every live block, and calls the allocator's Verify if it has one.
func (m *Model) Audit() {
	for _, blk := range m.slots {
		m.checkBlock(blk)
	}
	if v, ok := m.a.(interface{ Verify() error }); ok {
		m.call = call{name: "Verify"}
		if err := v.Verify(); err != nil {
			m.failf("%w", err)
		}
	}
}

// adopt records b, which checkPlace accepted, and fills it.
func (m *Model) adopt(slot uint8, b []byte, align int) {
	blk := block{b: b}
	if len(b) != 0 {
		blk.usable = m.a.UsableSize(b)
		if blk.usable < len(b) {
			m.failf("UsableSize is only %d", blk.usable)
		}
		m.stamps++
		blk.stamp = m.stamps
		stamp(b, blk.stamp)
		m.want.Blocks++
		m.want.InUse += int64(blk.usable)
		m.granted[align] = max(m.granted[align], len(b))
	}
	m.slots[slot] = blk
	m.checkStats()
}

func (m *Model) forget(slot uint8) {
	if blk := m.slots[slot]; len(blk.b) != 0 {
		m.want.Blocks--
		m.want.InUse -= int64(blk.usable)
	}
	m.slots[slot] = block{}
}
