package checked

import (
	"errors"
	"sync/atomic"

	"github.com/quarry/quarry"
)

const (
	quarantineBlocks = 4096
	quarantineBytes  = 8 << 20
	historyBlocks    = 1024
)

// A quarantine is a queue of blocks that the caller has freed, and that are not
// yet freed in the parent. That keeps their memory from being reused.
type quarantine struct {
	ring  [quarantineBlocks]*block
	bytes int // the sum of their charges

	// in and out count the blocks that have ever entered and left. They are
	// written under the lock, and read without it by draining.
	in, out atomic.Uint64

	// history keeps the records of the latest blocks to be freed in the parent, so
	// that a second Free of one can still be reported with its stacks.
	history  [historyBlocks]*block
	released uint64 // how many blocks have ever entered the history
}

func (q *quarantine) len() int { return int(q.in.Load() - q.out.Load()) }

func (q *quarantine) oldest() *block { return q.ring[q.out.Load()%quarantineBlocks] }

// retire poisons a live block and puts it in the quarantine, or releases it at
// once if it is too large for that. The caller holds the lock.
func (a *Allocator) retire(b *block, freed site) {
	if b.charge > quarantineBytes {
		a.release(b)
		b.freed = freed
		return
	}
	q := &a.quarantine
	for q.len() == quarantineBlocks || q.bytes+b.charge > quarantineBytes {
		if err := a.evict(); err != nil {
			panic(err)
		}
	}
	b.freed = freed
	fill(b.bytes(), poisonByte)
	q.ring[q.in.Load()%quarantineBlocks] = b
	q.bytes += b.charge
	q.in.Add(1)
}

// evict releases the oldest block, and returns an error if it was written to. A
// damaged block is released too, or every later call would report it again. The
// caller holds the lock.
func (a *Allocator) evict() error {
	q := &a.quarantine
	b := q.oldest()
	err := b.verify()
	a.release(b)
	q.ring[q.out.Load()%quarantineBlocks] = nil
	q.bytes -= b.charge
	q.out.Add(1)
	return err
}

// release gives a block back to the parent. The caller holds the lock.
func (a *Allocator) release(b *block) {
	a.parent.Free(b.raw)
	a.table.remove(b)
	b.raw = nil
	q := &a.quarantine
	q.history[q.released%historyBlocks] = b
	q.released++
}

// drain empties the quarantine. The caller holds the lock.
func (a *Allocator) drain() error {
	var errs []error
	for a.quarantine.len() > 0 {
		if err := a.evict(); err != nil {
			errs = append(errs, err)
		}
	}
	return summarize(errs)
}

func (a *Allocator) mustDrain() {
	if err := a.drain(); err != nil {
		panic(err)
	}
}

// draining makes a request of the parent. If the parent is full, it empties the
// quarantine and asks again. It does so even if another goroutine has emptied the
// quarantine meanwhile, since those blocks may be why the request was refused.
func (a *Allocator) draining(request func() ([]byte, error)) ([]byte, error) {
	out := a.quarantine.out.Load()
	b, err := request()
	if err == nil || !errors.Is(err, quarry.ErrLimit) || a.quarantine.in.Load() == out {
		return b, err
	}
	return a.drainAndRetry(request)
}

// drainAndRetry keeps the lock through the request, so that no other goroutine
// can refill the quarantine first.
func (a *Allocator) drainAndRetry(request func() ([]byte, error)) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A spent Budget returns ErrLimit even if the heap beneath it is closed. Draining
	// would then read unmapped memory.
	if err := a.parentClosed(); err != nil {
		return nil, err
	}
	a.mustDrain()
	return request()
}

// Flush gives every quarantined block back to the parent, and returns an error
// for those that were written to after Free. Call it before closing or
// resetting the parent, which counts them as live. The Allocator stays
// usable, unless the parent is then reset while other blocks are live.
//
// If the parent is already closed, Flush returns [quarry.ErrClosed].
func (a *Allocator) Flush() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.parentClosed(); err != nil {
		return err
	}
	return a.drain()
}

// parentClosed returns the parent's ErrClosed, or nil. It finds out by making an
// empty request, which allocates nothing.
func (a *Allocator) parentClosed() error {
	if _, err := a.parent.AllocUninit(0, 0); errors.Is(err, quarry.ErrClosed) {
		return err
	}
	return nil
}
