package arena

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/shape"
)

// maxAlign keeps size plus padding from overflowing.
const maxAlign = min(1<<30, math.MaxInt/16+1)

// Alloc returns size zeroed bytes at a multiple of align. The GC never scans
// them, so a pointer stored there keeps nothing alive. The result is not nil,
// even for size 0. Alloc panics if align is not a power of two, or the size is
// too large for any heap.
func (a *Arena) Alloc(size, align uintptr) unsafe.Pointer {
	checkRaw(size, align)
	if size == 0 {
		if align <= uintptr(len(nothing)) {
			return alignUp(unsafe.Pointer(&nothing), align)
		}
		size = 1 // from the arena, so that an untraced value may point at it
	}
	if a != nil {
		l := &a.lanes.raw
		if start := l.off + l.padding(align); start <= l.end && size <= l.end-start {
			l.off = start + size
			return unsafe.Add(l.base, start)
		}
	}
	return a.alloc(rawRequest(size, align), 0, 0)
}

// Realloc resizes the oldSize pointer-free bytes at p, which may come from
// anywhere, and zeroes what it adds. If they end where a's last pointer-free
// allocation does, they grow in place while the chunk has room. Otherwise they
// grow by being copied. A nil p with an oldSize of 0 allocates. Realloc panics
// as [Arena.Alloc] does.
//
// Shrinking the last allocation takes the rest off Used, and other values may take
// its place. A newSize of 0 gives nothing back.
func (a *Arena) Realloc(p unsafe.Pointer, oldSize, newSize, align uintptr) unsafe.Pointer {
	checkRaw(max(oldSize, newSize), align)
	if p == nil && oldSize != 0 {
		panic(fmt.Sprintf("arena: Realloc of a nil pointer with old size %d", oldSize))
	}
	if oldSize == 0 || newSize == 0 {
		return a.Alloc(newSize, align)
	}
	if uintptr(p)&(align-1) == 0 {
		return a.realloc(p, oldSize, rawRequest(newSize, align))
	}
	q := a.Alloc(newSize, align)
	bulk.Copy(unsafe.Slice((*byte)(q), newSize), unsafe.Slice((*byte)(p), oldSize))
	return q
}

func rawRequest(size, align uintptr) *request {
	return &request{elem: shape.Of[byte](), form: sliceData, size: size, align: align}
}

func checkRaw(size, align uintptr) {
	if align-1 >= maxAlign || align&(align-1) != 0 || size > math.MaxInt {
		panic(badRaw(size, align))
	}
}

func badRaw(size, align uintptr) string {
	if size > math.MaxInt {
		return fmt.Sprintf("arena: size %d overflows an int", size)
	}
	return fmt.Sprintf("arena: alignment %d is not a power of two between 1 and %d", align, maxAlign)
}

// nothing is what empty allocations point at, so that none points past a chunk.
var nothing [64]byte

func alignUp(p unsafe.Pointer, align uintptr) unsafe.Pointer {
	return unsafe.Add(p, -uintptr(p)&(align-1))
}
