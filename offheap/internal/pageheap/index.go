package pageheap

import (
	"slices"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
)

// An Index says whether an address has an [Entry] in one of a heap's segments,
// with no lock and without touching the address.
type Index struct {
	// quick is a direct-mapped table of the segments' bases. Systems hand out
	// neighbouring addresses, so they seldom collide before there are a thousand.
	quick [2048]atomic.Uintptr

	// sorted has the base of every segment. It is replaced, never modified.
	sorted atomic.Pointer[[]mem.Addr]
}

// noBase marks an unused element of quick. Zero serves as well, except in the
// first element, where it would match the lowest addresses.
const noBase = 1

func (x *Index) initIndex() { x.quick[0].Store(noBase) }

func (x *Index) element(a mem.Addr) *atomic.Uintptr {
	return &x.quick[a>>segmentShift%mem.Addr(len(x.quick))]
}

// Hit is a quicker Contains, which may return false for an address in a segment.
func (x *Index) Hit(a mem.Addr) bool { return x.element(a).Load() == uintptr(SegmentBase(a)) }

// Contains reports whether [EntryOf] may be called for a.
func (x *Index) Contains(a mem.Addr) bool {
	if x.Hit(a) {
		return true
	}
	_, found := slices.BinarySearch(x.all(), SegmentBase(a))
	return found
}

func (x *Index) all() []mem.Addr {
	if p := x.sorted.Load(); p != nil {
		return *p
	}
	return nil
}

func (x *Index) add(base mem.Addr) {
	i, _ := slices.BinarySearch(x.all(), base)
	x.sorted.Store(new(slices.Insert(slices.Clone(x.all()), i, base)))
	x.element(base).Store(uintptr(base))
}

func (x *Index) remove(base mem.Addr) {
	i, _ := slices.BinarySearch(x.all(), base)
	x.sorted.Store(new(slices.Delete(slices.Clone(x.all()), i, i+1)))
	x.element(base).CompareAndSwap(uintptr(base), noBase)
}
