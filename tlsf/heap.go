package tlsf

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/internal/plural"
)

// Options configure [New]. Both sizes include the blocks' headers, and are
// rounded down to a multiple of 16.
type Options struct {
	// Size is how many bytes the heap takes from the OS at first. It may be 0
	// if MaxSize is not.
	Size int64

	// MaxSize, if larger than Size, lets the heap grow to that many bytes. New
	// reserves the addresses at once, so the heap stays one region. It never
	// shrinks. If the OS refuses that many addresses, as under ulimit -v, New
	// reserves fewer, and the heap can grow only that far.
	MaxSize int64
}

// A Heap is a [quarry.Allocator] with constant-time operations. Make one with
// [New] or [Over]. It is not safe for concurrent use, and must not be copied.
type Heap struct {
	current *region // the only region that the fast paths look at; noRegion once closed
	blocks  int     // live blocks
	used    offset  // their sizes, headers included

	regions []*region // sorted by address
	byRoom  ranking   // the same regions, ordered by their largest free block
	own     *region   // the one from the OS, if any; only it can grow
	held    int64     // the regions' bytes; never falls
}

// noRegion is the current region of a closed heap. It has no blocks, so every
// call takes the slow path, which reports the error. It is never written.
var noRegion = new(region)

var _ quarry.Allocator = (*Heap)(nil)

// New returns a heap on memory from the OS. The error is [quarry.ErrSize] if a
// size is negative or the larger one is under 48 bytes or over 1 TiB (2 GiB on
// 32-bit platforms), and [quarry.ErrLimit] if the OS refuses.
//
// [Heap.Close] unmaps the memory. If the heap is dropped without Close, the GC
// unmaps it only if it holds no live block, since one may still be in use.
//
// Under the race detector, and where memory cannot be mapped, the larger size is
// taken from the Go heap at once.
func New(o Options) (*Heap, error) {
	const smallest = granule + minBlock
	most := max(o.Size, o.MaxSize)
	if o.Size < 0 || o.MaxSize < 0 || most < smallest || most > int64(maxRegion-osmem.PageSize()) {
		return nil, fmt.Errorf("%w: tlsf.Options%+v: the heap needs from %d to under %d bytes",
			quarry.ErrSize, o, smallest, maxRegion)
	}
	size, limit := max(int(o.Size), smallest)&^flagBits, int(most)&^flagBits
	if limit-size < minBlock {
		size = limit // growth by less than a block is impossible, so take it all now
	}
	mapping, err := takeFromOS(size, limit)
	if err != nil {
		return nil, fmt.Errorf("%w: tlsf: %w", quarry.ErrLimit, err)
	}
	if limit = min(limit, len(mapping)); limit-size < minBlock {
		limit = size
	}
	h := &Heap{current: noRegion}
	if err := h.add(mapping[:limit], size); err != nil {
		return nil, errors.Join(err, osmem.Unmap(mapping))
	}
	h.own = h.current
	unmapWhenDropped(h.own)
	return h, nil
}

// Over returns a heap on the caller's memory: a slice from make or from an
// arena, a mapping, a static array. The region may have any alignment and
// contents, and is the heap's until [Heap.Close]. The error is [quarry.ErrSize]
// if it has no room for a block; 55 bytes are always enough.
//
// The free lists' heads, about 9 KiB a region, are on the Go heap. So a region
// cannot be saved and reopened, or shared with another process as a heap.
func Over(region []byte) (*Heap, error) {
	h := &Heap{current: noRegion}
	if err := h.add(region, len(region)); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Heap) closed() bool { return len(h.regions) == 0 }

// Stats returns the totals in constant time. Held is the size of the regions,
// touched or not.
func (h *Heap) Stats() quarry.Stats {
	s := quarry.Stats{
		Blocks:   int64(h.blocks),
		InUse:    int64(h.used) - int64(h.blocks)*headerSize,
		PeakHeld: h.held,
	}
	if !h.closed() {
		s.Held = h.held
	}
	return s
}

// Reset frees every block at once, and invalidates them all. The heap keeps its
// regions, at the size they have grown to. The time depends only on the number
// of regions.
func (h *Heap) Reset() {
	h.blocks, h.used = 0, 0
	for _, r := range h.regions {
		h.focus(r)
		r.format()
	}
	runtime.KeepAlive(h) // see unmapWhenDropped
}

// Close invalidates every block, unmaps what [New] took, and lets go of the
// caller's regions. If blocks were live it does all that, and returns an error
// with their count. Afterwards allocating and closing return [quarry.ErrClosed],
// and Free panics.
//
// Keep no reference to an unmapped block, even an unused one: if Go's heap takes
// its address, as it may on 32-bit platforms, the GC ends the program.
func (h *Heap) Close() error {
	if h.closed() {
		return quarry.ErrClosed
	}
	var leak, unmap error
	if s := h.Stats(); s.Blocks != 0 {
		leak = fmt.Errorf("tlsf: Close with %s, of %d bytes in all", plural.Of(s.Blocks, "live block"), s.InUse)
	}
	if h.own != nil {
		unmap = h.own.unmap()
	}
	*h = Heap{current: noRegion, held: h.held}
	return errors.Join(leak, unmap)
}
