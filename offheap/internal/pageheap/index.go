package pageheap

import (
	"maps"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
)

// An Index says whether an address has an [Entry] in one of a heap's segments,
// with no lock and without touching the address.
type Index struct {
	// quick is a direct-mapped table of the segments' bases. Systems hand out
	// neighbouring addresses, so they seldom collide before there are a thousand.
	quick [2048]atomic.Uintptr

	// segments has what was reserved for every segment, by its base. It is replaced, never modified.
	segments atomic.Pointer[map[mem.Addr][]byte]
}

// noBase marks an unused element of quick. Zero serves as well, except in the
// first element, where it would match the lowest addresses.
const noBase = 1

// resetIndex makes x ready for use, with no segments.
func (x *Index) resetIndex() {
	clear(x.quick[:])
	x.quick[0].Store(noBase)
	x.segments.Store(&map[mem.Addr][]byte{})
}

func (x *Index) element(a mem.Addr) *atomic.Uintptr {
	return &x.quick[a>>segmentShift%mem.Addr(len(x.quick))]
}

// Hit is a quicker Contains, which may return false for an address in a segment.
func (x *Index) Hit(a mem.Addr) bool { return x.element(a).Load() == uintptr(SegmentBase(a)) }

// Contains reports whether [EntryOf] may be called for a.
func (x *Index) Contains(a mem.Addr) bool { return x.Hit(a) || x.all()[SegmentBase(a)] != nil }

func (x *Index) all() map[mem.Addr][]byte { return *x.segments.Load() }

func (x *Index) add(base mem.Addr, reserved []byte) {
	all := maps.Clone(x.all())
	all[base] = reserved
	x.segments.Store(&all)
	x.element(base).Store(uintptr(base))
}

func (x *Index) remove(base mem.Addr) {
	all := maps.Clone(x.all())
	delete(all, base)
	x.segments.Store(&all)
	x.element(base).CompareAndSwap(uintptr(base), noBase)
}
