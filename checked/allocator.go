package checked

import (
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/quarry/quarry"
)

// Options configure [Wrap].
type Options struct {
	// SampleOneIn checks one block in so many, at random; 0 or 1 checks every
	// block. The others go straight to the parent, which alone detects their
	// misuse. Realloc does not sample a block again. If the parent has no room
	// for a header and footer, the block goes unchecked. But a [quarry.Budget]
	// around the Allocator is charged for them, so it may refuse a sampled block
	// that would have fitted without them.
	SampleOneIn int
}

// An Allocator is a [quarry.Allocator] that checks the use of another.
//
// It is safe for concurrent use if its parent is. [Allocator.Leaks] and
// [Allocator.WriteProfile] never call the parent, so any goroutine may call
// them at any time.
//
// A checked block costs a stack trace and a lock on both Alloc and Free, 64
// bytes or more in the parent, and a record on the Go heap. A call that finds
// misuse panics with an error that gives the stacks involved.
type Allocator struct {
	parent quarry.Allocator
	oneIn  uint64 // at least 1

	mu         sync.Mutex // guards table and quarantine, except for their atomic fields
	table      table
	quarantine quarantine
}

var _ quarry.Allocator = (*Allocator)(nil)

// Wrap returns an Allocator that takes its memory from parent. Its blocks must
// be freed through it. Wrap panics if parent is nil or SampleOneIn is negative.
func Wrap(parent quarry.Allocator, o Options) *Allocator {
	if parent == nil {
		panic("checked: Wrap of a nil Allocator")
	}
	if o.SampleOneIn < 0 {
		panic(fmt.Sprintf("checked: negative SampleOneIn %d", o.SampleOneIn))
	}
	a := &Allocator{parent: parent, oneIn: uint64(max(o.SampleOneIn, 1))}
	a.table.init(a.sampling())
	return a
}

func (a *Allocator) sampling() bool { return a.oneIn > 1 }

// Alloc implements [quarry.Allocator].
func (a *Allocator) Alloc(size, align int) ([]byte, error) {
	return a.alloc(size, align, true)
}

// AllocUninit implements [quarry.Allocator]. It fills a checked block with
// 0xCD, so that code which counts on zeros fails early.
func (a *Allocator) AllocUninit(size, align int) ([]byte, error) {
	return a.alloc(size, align, false)
}

func (a *Allocator) alloc(size, align int, zero bool) ([]byte, error) {
	if size != 0 && (!a.sampling() || rand.Uint64N(a.oneIn) == 0) {
		b, err := a.allocChecked(size, align, zero, 0)
		if err == nil || !a.sampling() {
			return b, err
		}
	}
	return a.allocParent(size, align, zero)
}

// allocChecked returns a checked block. copied is 0 for a new block. For one that
// Realloc is moving, it is the bytes copied in all of its moves.
func (a *Allocator) allocChecked(size, align int, zero bool, copied int64) ([]byte, error) {
	offset, total, err := layout(size, align)
	if err != nil {
		return nil, err
	}
	raw, err := a.allocParent(total, align, zero)
	if err != nil {
		return nil, err
	}
	blk := newBlock(raw, offset, size, copied)
	b := blk.bytes()
	if !zero {
		fill(b, uninitByte)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.table.add(blk)
	return b, nil
}

func (a *Allocator) allocParent(size, align int, zero bool) ([]byte, error) {
	return a.draining(func() ([]byte, error) {
		if zero {
			return a.parent.Alloc(size, align)
		}
		return a.parent.AllocUninit(size, align)
	})
}

// Free implements [quarry.Allocator]. It panics on misuse of b. It also panics
// if an older block, which it pushes out of the quarantine, was written to after
// its own Free. b is then still live.
func (a *Allocator) Free(b []byte) {
	if cap(b) == 0 {
		return
	}
	if !a.table.mayHold(b) || !a.freeChecked(b) {
		a.parent.Free(b)
	}
}

// freeChecked frees b, and reports true, if it is a checked block.
func (a *Allocator) freeChecked(b []byte) bool {
	site := here()
	a.mu.Lock()
	defer a.mu.Unlock()
	blk := a.lookup("Free", b)
	if blk != nil {
		a.retire(blk, site)
	}
	return blk != nil
}

// UsableSize implements [quarry.Allocator]. For a checked block it includes the
// header and footer, as InUse does. Only the size that was asked for may be written.
func (a *Allocator) UsableSize(b []byte) int {
	if cap(b) != 0 {
		if blk := a.find("UsableSize", b); blk != nil {
			return blk.charge
		}
	}
	return a.parent.UsableSize(b)
}

// Stats returns the parent's totals, with the quarantine counted as free
// space: in Held, but not in Blocks or InUse. The records on the Go heap are
// not counted.
func (a *Allocator) Stats() quarry.Stats {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.parent.Stats()
	// A closed parent reports no blocks at all, so the differences could be negative.
	s.Blocks = max(s.Blocks-int64(a.quarantine.len()), 0)
	s.InUse = max(s.InUse-int64(a.quarantine.bytes), 0)
	return s
}

// find is lookup for a caller that does not hold the lock.
func (a *Allocator) find(op string, b []byte) *block {
	if !a.table.mayHold(b) {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lookup(op, b)
}

// lookup returns the record of the live block that b starts. With sampling it
// returns nil if there is no record, and leaves b to the parent's own checks. It
// panics, and changes nothing, if b is misused or the block is damaged.
func (a *Allocator) lookup(op string, b []byte) *block {
	blk := a.table.blocks[address(b)]
	switch {
	case blk == nil && a.sampling():
		return nil
	case blk == nil:
		panic(a.unknownBlock(op, address(b)))
	case blk.isFreed():
		panic(doubleFree(op, blk))
	}
	// Call the parent before reading the block. If the parent is closed, it panics
	// with a message, whereas reading its unmapped memory would fault.
	charge := a.parent.UsableSize(blk.raw)
	if blk.charge == 0 {
		blk.charge = charge
	}
	if err := blk.verify(); err != nil {
		panic(err)
	}
	return blk
}
