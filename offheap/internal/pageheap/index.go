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

	segments sync.Map // by the base of every segment, the []byte that was reserved for it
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
func (x *Index) Contains(a mem.Addr) bool { return x.Hit(a) || x.reserved(SegmentBase(a)) != nil }

// reserved returns what was reserved for the segment at base, or nil if there is none.
func (x *Index) reserved(base mem.Addr) []byte {
	found, _ := x.segments.Load(base)
	b, _ := found.([]byte)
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

// remove forgets a segment, and returns what was reserved for it.
func (x *Index) remove(base mem.Addr) []byte {
	reserved, _ := x.segments.LoadAndDelete(base)
	x.element(base).CompareAndSwap(uintptr(base), noBase)
	return reserved.([]byte)
}
