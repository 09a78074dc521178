// Package pageheap deals in whole pages for package offheap. It owns all that a
// heap has from the system, and keeps the account that the limit bounds. It knows
// nothing of size classes or caches, and calls only the layers below it.
//
// Package offheap's documentation defines the nouns, and states the invariants.
package pageheap

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/mem"
)

// NoLimit is the limit of a heap that has none.
const NoLimit = math.MaxInt64

// A Heap hands out runs and mappings. It does not know what a run is used for, so
// it counts a span as one block. Its methods are safe for concurrent use, except
// for Init and Close.
type Heap struct {
	Index

	// These never change.
	sys       mem.System
	grain     int // pages in the unit that the system commits and releases
	firstPage int // of a segment, after its header
	shelves   []shelf

	// These change under mu, and are read without it.
	limit atomic.Int64
	over  atomic.Bool // held exceeds limit, which SetLimit has lowered

	_  [128]byte  // keeps the fields above out of the cache lines that are written
	mu sync.Mutex // guards the rest; taken before any shelf's lock

	warm     freeRuns              // free runs that have idle pages
	cold     freeRuns              // the other free runs
	rising   mem.Addr              // the segment whose top rises next, if any
	mappings map[mem.Addr]*mapping // mappings that hold a block, by its start
	spare    []*mapping            // mappings with idle pages, oldest first
	leaving  []*mapping            // mappings that a Free is unmapping just now

	totals    Stats // with shelved runs counted as blocks, and not as idle
	leastIdle int64 // the least that totals.Idle has been since the last Trim
	ceiling   int64 // the most that Held may be: the limit, or more if Held was more
}

// Stats are the totals of a Heap. All but Blocks are in bytes.
type Stats struct {
	Blocks, InUse  int64
	Held, PeakHeld int64
	Idle           int64 // the part of Held that could be released
	Released       int64 // by how much Held has ever been lowered
}

// A Grant is a block that was just allocated or resized.
type Grant struct {
	Start mem.Addr

	// Only the bytes between these offsets may be other than zero.
	DirtyFrom, DirtyTo int
}

// Init prepares a zero Heap, with so many shelves.
func (p *Heap) Init(sys mem.System, limit int64, shelves int) {
	p.resetIndex()
	p.sys, p.ceiling = sys, limit
	p.limit.Store(limit)
	p.grain = max(1, sys.PageSize()/PageSize)
	p.firstPage = mem.RoundUp(headerBytes, p.grainBytes()) / PageSize
	p.shelves = make([]shelf, shelves)
	p.mappings = map[mem.Addr]*mapping{}
}

func (p *Heap) grainBytes() int { return p.grain << PageShift }

// unlock unlocks mu, after updating the fields that follow from the totals.
func (p *Heap) unlock() {
	p.leastIdle = min(p.leastIdle, p.totals.Idle)
	if over := p.room() < 0; over != p.over.Load() {
		p.over.Store(over)
	}
	p.mu.Unlock()
}

// Free frees the block that starts at a, and reports false if there is none. A
// short run goes on the given shelf.
func (p *Heap) Free(a mem.Addr, shelf int) bool {
	r := p.liveRun(a)
	// Of two racing calls only one swaps the key, and only that one may read r.
	if r == nil || !EntryOf(a).swapKey(Whole, 0) {
		return p.freeMapping(a)
	}
	p.freeRun(r, &p.shelves[shelf])
	return true
}

// Size returns the size of the block that starts at a, or 0 if there is none.
// For a run it takes no lock.
func (p *Heap) Size(a mem.Addr) int {
	if r := p.liveRun(a); r != nil {
		return r.Pages() << PageShift
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.mappings[a]; m != nil {
		return m.size
	}
	return 0
}

// Resize gives the block at a a new size, a multiple of PageSize, if it can do so
// without a copy. A mapping may get a new address, at a multiple of align.
func (p *Heap) Resize(a mem.Addr, size, align int) (Grant, bool) {
	p.mu.Lock()
	defer p.unlock()
	defer p.boundIdle()
	if r := p.liveRun(a); r != nil {
		return p.resizeRun(r, size)
	}
	// A mapping that would be left mostly empty is not worth its address space.
	m := p.mappings[a]
	if m == nil || size < m.size && size < len(m.reserved)/4 {
		return Grant{}, false
	}
	g, err := p.resizeMapping(m, size, align)
	return g, err == nil
}

// Find returns the start of the block that holds a, or 0 if a is in none. known
// reports whether a is in memory that the heap hands out. It is slow.
func (p *Heap) Find(a mem.Addr) (start mem.Addr, known bool) {
	defer p.lockAll()()
	for start, m := range p.mappings {
		if start <= a && a < start.Plus(m.size) {
			return start, true
		}
	}
	for _, m := range p.spare {
		if m.start <= a && a < m.start.Plus(m.held) {
			return 0, true
		}
	}
	if !p.Contains(a) {
		return 0, false
	}
	s, i, lo := segmentOf(a), pageIndex(a), p.firstPage
	if i < lo || i >= int(s.top) {
		return 0, false
	}
	for lo+s.run(lo).Pages() <= i {
		lo += s.run(lo).Pages()
	}
	if s.entries[lo].Key() == 0 {
		return 0, true
	}
	return s.pageAddr(lo), true
}

// Stats returns the totals, in a time that depends only on the number of shelves.
func (p *Heap) Stats() Stats {
	defer p.lockAll()()
	t := p.totals
	for i := range p.shelves {
		bytes := int64(p.shelves[i].pages) << PageShift
		t.Blocks -= int64(p.shelves[i].count)
		t.InUse -= bytes
		t.Idle += bytes
	}
	return t
}

// lockAll takes the heap's lock and that of every shelf.
func (p *Heap) lockAll() (unlock func()) {
	p.mu.Lock()
	for i := range p.shelves {
		p.shelves[i].mu.Lock()
	}
	return func() {
		for i := range p.shelves {
			p.shelves[i].mu.Unlock()
		}
		p.mu.Unlock()
	}
}

// Close gives everything back to the system, whether it is in use or not.
func (p *Heap) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for base := range p.all {
		errs = append(errs, p.sys.Unmap(p.reserved(base)))
	}
	for _, m := range p.mappings {
		errs = append(errs, p.sys.Unmap(m.reserved))
	}
	for _, m := range p.spare {
		if m.size == 0 {
			errs = append(errs, p.sys.Unmap(m.reserved))
		}
	}
	p.resetIndex()
	clear(p.shelves)
	clear(p.mappings)
	p.warm, p.cold, p.rising, p.spare = freeRuns{}, freeRuns{}, 0, nil
	p.totals.Blocks, p.totals.InUse, p.totals.Idle = 0, 0, 0
	p.charge(-p.totals.Held)
	return errors.Join(errs...)
}

// A LastBlockError is an ErrLimit from a heap that has just one block. A caller
// that wants to replace that very block has nothing to evict.
type LastBlockError struct{ Cause error }

func (e *LastBlockError) Error() string   { return quarry.ErrLimit.Error() + ": " + e.Cause.Error() }
func (e *LastBlockError) Unwrap() []error { return []error{quarry.ErrLimit, e.Cause} }

var errLastBlock = &LastBlockError{errors.New("the limit leaves no room")}

// explain gives a refusal, from the limit or the system, the meaning that callers
// act on. It is ErrLimit only if there is a block whose freeing could help.
func (p *Heap) explain(err error) error {
	switch byLimit, blocks := errors.Is(err, quarry.ErrLimit), p.totals.Blocks; {
	case byLimit && blocks > 1:
		return err
	case byLimit && blocks == 1:
		return errLastBlock
	case byLimit:
		return fmt.Errorf("%w: the heap has nothing to free, and the system will not take its pages back", quarry.ErrSize)
	case blocks > 1:
		return fmt.Errorf("%w: the system refuses: %w", quarry.ErrLimit, err)
	case blocks == 1:
		return &LastBlockError{fmt.Errorf("the system refuses: %w", err)}
	}
	return fmt.Errorf("%w: the system refuses, and the heap has nothing to free: %w", quarry.ErrSize, err)
}
