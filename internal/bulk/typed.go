package bulk

import (
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

// This file is for values that may hold pointers, and whose type is known only
// by its descriptor. It calls what the compiler calls for the builtins copy and
// clear, so the GC sees every pointer that is stored or overwritten.

// CopyValues copies n values of type t from src to dst. The two may overlap.
func CopyValues(t *goruntime.Type, dst, src unsafe.Pointer, n int) {
	if t.PtrBytes == 0 {
		size := uintptr(n) * t.Size
		Copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
		return
	}
	if never {
		// Tell escape analysis that the pointers at src are stored on the heap.
		// Otherwise one of them could lead to a stack.
		escaped = *(*unsafe.Pointer)(src)
	}
	for n > 1 && uintptr(n)*t.Size > Piece {
		part := max(int(Piece/t.Size), 1)
		n -= part
		if uintptr(dst) > uintptr(src) { // from the end, so that an overlap is read before it is written
			rest := uintptr(n) * t.Size
			copyValues(t, unsafe.Add(dst, rest), unsafe.Add(src, rest), part)
		} else {
			copyValues(t, dst, src, part)
			dst, src = unsafe.Add(dst, uintptr(part)*t.Size), unsafe.Add(src, uintptr(part)*t.Size)
		}
	}
	copyValues(t, dst, src, n)
}

var (
	never   bool
	escaped unsafe.Pointer //nolint:unused // only stored to, for escape analysis
)

// ClearScanned zeroes size bytes of whole values at p, in memory that the GC
// scans. Clearing them as bytes would hide from the GC what they pointed at.
func ClearScanned(p unsafe.Pointer, size uintptr) {
	for ; size > Piece; size -= Piece {
		clearScanned(p, Piece)
		p = unsafe.Add(p, Piece)
	}
	clearScanned(p, size)
}

// Like clearPiece and copyPiece, these two must be real calls.

//go:noinline
func copyValues(t *goruntime.Type, dst, src unsafe.Pointer, n int) {
	goruntime.CopySlice(t, dst, n, src, n)
}

//go:noinline
func clearScanned(p unsafe.Pointer, size uintptr) { goruntime.ClearPointers(p, size) }
