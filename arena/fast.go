package arena

import (
	"math/bits"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/goruntime"
)

// The generic functions of this package are thin. They pass on a type's size and
// alignment, which are constants, and its descriptor. All else is compiled once,
// and not again for each type of each program.

// inlineOuter calls f. It exists to get a body of any useful size inlined.
//
// The compiler inlines a function that costs at most 80, and a call alone
// costs 57. But a call through a parameter costs 17, and a closure that is
// called once may cost 800. So a function that only passes a closure to
// inlineOuter is inlined, and then so is the closure. TestFastPathInlines guards this.
func inlineOuter(f func() unsafe.Pointer) unsafe.Pointer { return f() }

// inlineInner does the same. The compiler would take a nested use of one function
// for recursion, and would compile a generic one again for each type.
func inlineInner(f func() unsafe.Pointer) unsafe.Pointer { return f() }

const (
	is32Bit = unsafe.Sizeof(uintptr(0)) == 4

	maxSize = chunk.MaxSize

	// maxFactor bounds a size and a count on the fast path, so that their product cannot overflow.
	maxFactor = 1 << (bits.UintSize/2 - 1)

	slotSize  = uint32(unsafe.Sizeof(slot{}))
	hashRange = 1 << 24 // the fast path cuts a hash to this, so that hash*slotSize fits in an instruction
)

// place returns room for a slice of zero values of type t, which has the given size
// and alignment. It panics if the bounds are bad.
//
// This is the fast path. Inlined with a known type and count, only a few of its
// tests remain. It stores one integer, so it has no write barrier, and it forms the
// pointer only once the values are known to fit, so never one past a chunk.
// It has no helpers, since each inlined call leaves a no-op behind.
func place(a *Arena, t *goruntime.Type, size, align uintptr, len, cap int, f form) unsafe.Pointer {
	return inlineInner(func() unsafe.Pointer {
		if a == nil || uint(len) > uint(cap) || uintptr(cap-1) >= maxFactor || size-1 >= maxFactor {
			// These, and values that take no memory, are for the slow path.
		} else if total := uintptr(cap) * size; t.PtrBytes == 0 {
			l, align := &a.lanes.raw, align
			if is32Bit && align == 4 && size >= 8 {
				align = 8 // see alignOf
			}
			if start := (l.off + align - 1) &^ (align - 1); start+total <= l.end {
				l.off = start + total
				return unsafe.Add(l.base, start)
			}
		} else if first := unsafe.SliceData(a.lanes.slots); first != nil {
			// slots[t.Hash&(len(slots)-1)], with the scaling done by the compiler.
			if s := (*slot)(unsafe.Add(unsafe.Pointer(first), a.lanes.byteMask&uintptr(t.Hash%hashRange*slotSize))); s.typ == t {
				l := s.lane
				start := l.off
				if is32Bit && size >= 8 && start&7 != 0 {
					start += size
				}
				if start+total <= l.end {
					l.off = start + total
					return unsafe.Add(l.base, start)
				}
			}
		}
		return placeSlow(a, t, len, cap, f)
	})
}

// placeSlow is kept out of line, so that each call site stays small.
//
//go:noinline
func placeSlow(a *Arena, t *goruntime.Type, len, cap int, f form) unsafe.Pointer {
	if len < 0 || len > cap || t == nil {
		panic(badSlice(t, len, cap, f))
	}
	r := request{elem: t, form: f, size: byteSize(t, cap), align: alignOf(t)}
	if a != nil && r.size != 0 {
		return a.alloc(&r, 0, 0)
	}
	checkSize(r.size)
	return t.New(cap)
}

// alignOf raises a type's alignment to 8 on 32-bit systems if it may hold an
// int64, as the heap does: the atomic operations on one need that.
func alignOf(t *goruntime.Type) uintptr {
	if is32Bit && t.Align == 4 && t.Size >= 8 {
		return 8
	}
	return uintptr(t.Align)
}
