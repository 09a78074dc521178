package arena

import (
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
)

// A cursor is one chunk, and how far it is filled. All beyond off is zero.
//
// The slow paths work with cursors and offsets. Only this file turns those into
// pointers and touches the memory.
type cursor struct {
	base     unsafe.Pointer // the room for values; 8-aligned
	off      uintptr        // bytes in use
	room     uintptr        // bytes that can be used
	lastUsed uint32         // the low bits of the latest epoch in which it held anything
	class    chunk.Class
	scanned  bool // the GC scans it, as a []T
}

// start makes s a zeroed chunk from the heap. Format Scanned needs the type of the
// values, and Anchor the root. It fills s in place: copying a struct that was just
// written would stall until the chunk's zeroes have been stored.
func (s *cursor) start(format chunk.Format, class chunk.Class, t *goruntime.Type, r *root) {
	s.room, s.class, s.scanned = format.Room(class), class, format == chunk.Scanned
	switch format {
	case chunk.Unscanned:
		s.base = unsafe.Pointer(&make([]byte, s.room)[0])
	case chunk.Scanned:
		n := s.room / t.Size
		s.base, s.room = t.New(int(n)), n*t.Size
	case chunk.Anchor:
		s.base = chunk.Anchored(class, r)
	}
}

// tail returns the last size bytes in use. size is not 0, so the pointer is never
// one past the chunk.
func (s *cursor) tail(size uintptr) unsafe.Pointer { return unsafe.Add(s.base, s.off-size) }

// padding returns the bytes to skip so that the next value is aligned.
func (s *cursor) padding(align uintptr) uintptr { return -(uintptr(s.base) + s.off) & (align - 1) }

// endsWith reports whether the size bytes at an address are the last in use. They
// must also start in the chunk: a heap object can end where a chunk begins.
func (s *cursor) endsWith(address, size uintptr) bool {
	return size != 0 && size <= s.off && address == uintptr(s.base)+s.off-size
}

// object returns the address of the heap object that the chunk is, and a pointer
// that keeps it alive.
func (s *cursor) object() (uintptr, *byte) { return goruntime.Object(s.base), (*byte)(s.base) }

// truncate zeroes s from off on.
func (s *cursor) truncate(off uintptr) { s.clear(off, false) }

// clear is truncate, past the CPU's caches if cold. Scanned memory is cleared as
// pointers, or the GC would lose what it pointed at; the rest as bytes, or the write
// barrier would follow whatever old bytes look like a pointer.
func (s *cursor) clear(off uintptr, cold bool) {
	switch size := s.off - off; {
	case size == 0:
	case s.scanned:
		bulk.ClearScanned(s.tail(size), size)
	case cold:
		bulk.ClearCold(unsafe.Slice((*byte)(s.tail(size)), size))
	default:
		bulk.Clear(unsafe.Slice((*byte)(s.tail(size)), size))
	}
	s.off = off
}
