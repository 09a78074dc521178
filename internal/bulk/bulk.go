// Package bulk clears and copies memory of any length without holding up the
// rest of the program.
//
// The builtins clear and copy cannot be preempted. If the GC stops the world
// during a long one, every goroutine waits until it ends. The functions here work
// in pieces, and can be preempted between them.
package bulk

import (
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

// Piece is the most that is done without a chance of preemption. The runtime
// clears its own large objects in pieces of the same size.
const Piece = 256 << 10

// Clear is clear(b).
func Clear(b []byte) {
	if len(b) > Piece {
		clearLong(b)
	} else {
		clear(b)
	}
}

// ColdSize is the total from which memory is best cleared by [ClearCold]. So much
// would not stay in the CPU's caches anyway.
const ColdSize = 32 << 20

// ClearCold is [Clear] for a part of at least ColdSize bytes that are cleared together.
// It does not read them into the caches first, which is two or three times as fast.
func ClearCold(b []byte) {
	const line = 64
	head := min(int(-address(b)%line), len(b))
	clear(b[:head])
	for b = b[head:]; len(b) >= line; {
		n := min(len(b), Piece) / line
		clearColdPiece(unsafe.Slice((*[line]byte)(unsafe.Pointer(&b[0])), n)) // the same bytes
		b = b[n*line:]
	}
	clear(b)
}

// Copy is copy(dst, src). The two may overlap.
func Copy(dst, src []byte) int {
	if len(src) > Piece {
		return copyLong(dst, src)
	}
	return copy(dst, src)
}

// CopyString is copy(dst, src).
func CopyString(dst []byte, src string) int {
	return Copy(dst, unsafe.Slice(unsafe.StringData(src), len(src))) // the view is only read
}

//go:noinline
func clearLong(b []byte) {
	for i := 0; i < len(b); {
		n := min(len(b)-i, Piece)
		clearPiece(b[i : i+n])
		i += n
	}
}

//go:noinline
func copyLong(dst, src []byte) int {
	total := min(len(dst), len(src))
	// If dst starts inside src, copying from the front would overwrite bytes that
	// are still to be read. The addresses are only compared.
	backward := address(dst)-address(src) < uintptr(total)
	for done := 0; done < total; {
		i, n := done, min(total-done, Piece)
		if backward {
			i = total - done - n
		}
		copyPiece(dst[i:i+n], src[i:i+n])
		done += n
	}
	return total
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// These must be real calls, because the stack check on entry
// to a function is where a goroutine notices that it has been asked to stop.

//go:noinline
func clearPiece(b []byte) { clear(b) }

//go:noinline
func clearColdPiece(lines [][64]byte) { goruntime.ClearUncached(lines) }

//go:noinline
func copyPiece(dst, src []byte) { copy(dst, src) }
