package pageheap

import (
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
)

// An Index says whether an address has an [Entry] in one of a heap's segments,
// with no lock and without touching the address.
type Index struct {
	// quick is a direct-mapped table of the segments' bases. Systems hand out
	// neighbouring addresses, so they seldom collide before there are a thousand.
	quick [2048]atomic.Uintptr

	// segments has what was reserved for every segment, by its base.
	segments sync.Map
}

// noBase marks an unused element of quick. Zero serves as well, except in the
// first element, where it would match the lowest addresses.
const noBase = 1

// resetIndex makes x ready for use, with no segments.
func (x *Index) resetIndex() {
	clear(x.quick[:])
	x.quick[0].Store(noBase)
	x.segments.Clear()
}

func (x *Index) element(a mem.Addr) *atomic.Uintptr {
	return &x.quick[a>>segmentShift%mem.Addr(len(x.quick))]
}

// Hit is a quicker Contains, which may return false for an address in a segment.
func (x *Index) Hit(a mem.Addr) bool { return x.element(a).Load() == uintptr(SegmentBase(a)) }

// Contains reports whether [EntryOf] may be called for a.
func (x *Index) Contains(a mem.Addr) bool { return x.Hit(a) || x.reserved(SegmentBase(a)) != nil }

// reserved returns what was reserved for a segment, or nil if there is none at base.
func (x *Index) reserved(base mem.Addr) []byte {
	v, _ := x.segments.Load(base)
	b, _ := v.([]byte)
	return b
}

// all yields the base of each segment.
func (x *Index) all(yield func(mem.Addr) bool) {
	x.segments.Range(func(base, _ any) bool { return yield(base.(mem.Addr)) })
}

func (x *Index) add(base mem.Addr, reserved []byte) {
	x.segments.Store(base, reserved)
	x.element(base).Store(uintptr(base))
}

func (x *Index) remove(base mem.Addr) {
	x.segments.Delete(base)
	x.element(base).CompareAndSwap(uintptr(base), noBase)
}
