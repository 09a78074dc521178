package offheap

import (
	"runtime"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/rounding"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A Local has a bin for each class up to localSize, which holds at most localBinBytes and
// maxBin blocks. Full bins add up to under 256 KiB, so no call has to count bytes. A few
// larger blocks would fill as much, so those go through the heap.
const (
	localSize     = 1 << 10
	localClasses  = 35 // one more than the class of localSize
	localBinBytes = 8 << 10
)

// A Local is a [quarry.Allocator] for one goroutine at a time. It is faster than its
// [Heap] for blocks of up to 1 KiB, because it keeps up to 256 KiB of free ones that
// no other goroutine can reach. The heap counts those as live until [Local.Flush].
//
// Its blocks are the heap's, and may be freed through the heap or any of its Locals.
// Make one with [Heap.Local], and keep it: it takes 64 KiB of the Go heap. It must
// not be copied.
type Local struct {
	_    [0]sync.Mutex // makes go vet report a copy
	heap *Heap
	core *core  // heap.core, which spares the fast paths a load
	free *cache // belongs to no P. Its bins take blocks of any shard, so its outbox stays empty.
}

var _ quarry.Allocator = (*Local)(nil)

func init() { rounding.Register(func(l *Local) rounding.Rule { return rounding.Of(l.heap) }) }

// Local returns a new Local. The garbage collector flushes one that is dropped.
func (h *Heap) Local() *Local {
	h.checkMade()
	l := &Local{heap: h, core: h.core, free: newCache(0, 0)}
	for class := uint8(1); class < localClasses; class++ {
		l.free.bins[class].open(min(binCapacity(class), uint32(localBinBytes/sizeOf(class))))
	}
	// The cleanup flushes a second Local with the same bins, since one that pointed to l
	// would never run. So that it cannot run during a call, each method keeps l alive
	// for as long as it uses the bins.
	runtime.AddCleanup(l, (*Local).Flush, &Local{heap: h, core: h.core, free: l.free})
	return l
}

// Alloc is [Heap.Alloc]. It flushes l before it gives up for want of room.
func (l *Local) Alloc(size, align int) ([]byte, error) { return l.alloc(size, align, true) }

// AllocUninit is [Local.Alloc] without the zeroing.
func (l *Local) AllocUninit(size, align int) ([]byte, error) { return l.alloc(size, align, false) }

func (l *Local) alloc(size, align int, zero bool) (b []byte, err error) {
	goruntime.Inline(func() {
		// The ifs are nested because && compiles to more instructions here.
		if last := sizeclass.LastByte(size, align); last < localSize {
			if c, class := l.free, uint32(sizeclass.Holding(last)); !c.empty(class) {
				if !l.core.closed.Load() {
					blk := c.pop(class)
					runtime.KeepAlive(l)
					if b = blk.start.Bytes(int(uint16(size))); blk.handOut() != stateFresh && zero {
						clear(b)
					}
					return
				}
			}
		}
		b, err = l.allocSlow(size, align, zero)
	})
	return
}

// allocSlow serves any request that the bins did not.
func (l *Local) allocSlow(size, align int, zero bool) ([]byte, error) {
	h := l.heap
	if blk, ok := l.take(sizeclass.Of(size, align)); ok {
		return zeroed(blk.grant(size), size, zeroFrom(size, zero)), nil
	}
	if size != 0 && h.checkRequest(size, align) == nil {
		if g, err := h.tryAlloc(size, align, false); err == nil {
			runtime.KeepAlive(l)
			return zeroed(g, size, zeroFrom(size, zero)), nil
		}
		l.Flush()
	}
	return h.allocSlow(size, align, zero)
}

// take returns a free block of class from the bins of l or, if the class is too large for
// them, from the cache of the current P. For class 0 it finds none.
func (l *Local) take(class uint8) (blk block, ok bool) {
	if class == 0 || class >= localClasses {
		return l.heap.popCached(class)
	}
	if ok = !l.core.closed.Load() && (!l.free.empty(uint32(class)) || l.refill(class)); ok {
		blk = l.free.pop(uint32(class))
	}
	runtime.KeepAlive(l)
	return blk, ok
}

// refill half fills the empty bin of class, and reports whether there was room to.
func (l *Local) refill(class uint8) bool {
	h := l.heap
	sh := h.shardFor(currentSlot())
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if !h.pages.Admits(spanRequest(class, 0)) || h.restock(sh, class) != nil {
		return false
	}
	l.free.refill(sh, class)
	return true
}

// Free is [Heap.Free].
func (l *Local) Free(b []byte) {
	goruntime.Inline(func() {
		if cap(b) == 0 {
			return
		}
		if a := mem.AddrOf(b); l.core.pages.Hit(a) {
			e := pageheap.EntryOf(a)
			c, key := l.free, e.Key()
			class := uint32(classOf(uint16(key)))
			if index, exact := divide(e, a); exact && index < blocksIn(key) {
				if blk := blockAt(e, a, index); *blk.state() == stateLive {
					if !c.full(class) {
						*blk.state() = stateFree
						c.push(class, blk)
						runtime.KeepAlive(l)
						return
					}
					if class < localClasses {
						l.spill(class, blk)
						return
					}
				}
			}
		}
		l.heap.Free(b)
	})
}

// spill frees a block whose bin is full, and gives the heap the older half of the bin.
func (l *Local) spill(class uint32, blk block) {
	*blk.state() = stateFree
	l.heap.giveBack(l.free.spill(uint16(class), blk, new(batch)))
	l.heap.scheduleTick()
	runtime.KeepAlive(l)
}

// Realloc is [Heap.Realloc]. It flushes l before it gives up for want of room.
func (l *Local) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return l.Alloc(size, align)
	}
	h, class := l.heap, sizeclass.Of(size, align)
	if _, old := h.smallAt(mem.AddrOf(b)); class != 0 && old != 0 {
		if class == old {
			return h.resizeSmall(b, size), nil
		}
		if blk, ok := l.take(class); ok {
			moved := blk.receive(b, size)
			l.Free(b)
			return moved, nil
		}
	}
	if moved, err := h.reallocSlow(b, size, align); err == nil {
		return moved, nil
	}
	l.Flush()
	return h.Realloc(b, size, align)
}

// UsableSize is [Heap.UsableSize].
func (l *Local) UsableSize(b []byte) int { return l.heap.UsableSize(b) }

// Stats is [Heap.Stats], except that the free blocks of l do not count as live.
func (l *Local) Stats() quarry.Stats {
	var free tally
	l.free.count(&free)
	s := l.heap.Stats()
	s.Blocks, s.InUse = max(s.Blocks-free.blocks, 0), max(s.InUse-free.bytes, 0)
	runtime.KeepAlive(l)
	return s
}

// Flush gives the heap the free blocks that l holds, and l stays usable. Call it before
// l goes idle, and before [Heap.Close], which would report them. After Close it does nothing.
func (l *Local) Flush() {
	defer runtime.KeepAlive(l)
	l.heap.mu.Lock() // the cleanup of a dropped Local may run beside Close
	defer l.heap.mu.Unlock()
	for class := range localClasses {
		// Peek is atomic, which tells the race detector that a cleanup follows the bin's last use.
		if b := &l.free.bins[class]; b.top.Peek() != uint32(b.lo) && !l.core.closed.Load() {
			l.heap.giveBack(l.free.contents(b))
			b.top.Set(uint32(b.lo))
			l.heap.scheduleTick()
		}
	}
}
