package quarry

import (
	"errors"

	"github.com/quarry/quarry/internal/refusal"
)

// An Allocator hands out blocks of bytes that are freed one by one. The
// garbage collector does not scan them, so they must not hold Go pointers.
//
// A call that fails changes nothing. A double, foreign or interior Free is the
// caller's bug: it panics, with a message that says which, before anything is
// changed. Each implementation says whether it is safe for concurrent use.
type Allocator interface {
	// Alloc returns a zeroed block with len == cap == size, at a multiple of
	// align, which is a power of two, or 0 for 16. Size 0 gives an
	// empty slice and no block.
	Alloc(size, align int) ([]byte, error)

	// AllocUninit is Alloc without the zeroing: the block may hold old bytes.
	AllocUninit(size, align int) ([]byte, error)

	// Realloc resizes the block that b starts, moving it if it must. It keeps
	// b[:len(b)], as far as that fits, and zeroes the rest. On success b is
	// invalid; on error it is intact. A b of capacity 0 allocates, and size 0
	// frees.
	Realloc(b []byte, size, align int) ([]byte, error)

	// Free releases a block, given any slice with capacity that starts where
	// the block does. A slice of capacity 0 is ignored.
	Free(b []byte)

	// UsableSize returns what the block that b starts adds to [Stats.InUse].
	UsableSize(b []byte) int

	// Stats returns the current totals.
	Stats() Stats
}

// Stats are the totals of one [Allocator].
type Stats struct {
	Blocks   int64 // live blocks
	InUse    int64 // their bytes, rounding included
	Held     int64 // bytes that may be resident: InUse, free space, caches and metadata
	PeakHeld int64 // the largest Held so far
}

// These errors are matched with [errors.Is]; the error returned may add detail.
var (
	// ErrLimit means that the request does not fit now, and that freeing
	// something could help. An allocator empties its own caches before it says so.
	ErrLimit = refusal.ErrLimit // "quarry: memory limit reached"

	// ErrSize means that the request could never succeed: it is negative,
	// overflows, exceeds the whole limit or has a bad alignment. A caller that
	// frees something and retries on ErrLimit must give up on ErrSize.
	ErrSize = refusal.ErrSize // "quarry: impossible size or alignment"

	// ErrPointers means that a type holds a Go pointer, which the garbage
	// collector would not see in an Allocator's memory.
	ErrPointers = errors.New("quarry: type holds a Go pointer")

	// ErrClosed means that the allocator was used after Close.
	ErrClosed = errors.New("quarry: allocator is closed")
)
