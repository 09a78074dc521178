package decode

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/quarry/quarry/arena/decodekit"
)

// A window is a fixed number of bytes that start with a short value. Copying
// and checking all of them takes no call, and no branch on the value's length.
type window [windowSize]byte

const windowSize = 32

// asciiMasks[n] has the top bit set in each of the first n bytes of a window.
var asciiMasks = func() (masks [windowSize + 1][windowSize / 8]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0x80 << (i % 8 * 8)
		}
	}
	return masks
}()

// copy copies from to w. The compiler would copy a whole window by a call.
func (w *window) copy(from *window) {
	to, halves := (*[2][16]byte)(unsafe.Pointer(w)), (*[2][16]byte)(unsafe.Pointer(from))
	to[0] = halves[0]
	to[1] = halves[1]
}

// isASCII reports whether the first n bytes of w are.
func (w *window) isASCII(n uintptr) bool {
	m := &asciiMasks[n]
	return binary.LittleEndian.Uint64(w[0:])&m[0]|binary.LittleEndian.Uint64(w[8:])&m[1]|
		binary.LittleEndian.Uint64(w[16:])&m[2]|binary.LittleEndian.Uint64(w[24:])&m[3] == 0
}

// isLongASCII reports whether b fills a window or more, and is ASCII.
func isLongASCII(b []byte) bool {
	if len(b) < windowSize {
		return false
	}
	all := (*window)(b[len(b)-windowSize:]).or()
	for ; len(b) > windowSize; b = b[windowSize:] {
		all |= (*window)(b).or()
	}
	return all&highBits == 0
}

// or returns the bitwise or of the words of w.
func (w *window) or() uint64 {
	return binary.LittleEndian.Uint64(w[0:]) | binary.LittleEndian.Uint64(w[8:]) |
		binary.LittleEndian.Uint64(w[16:]) | binary.LittleEndian.Uint64(w[24:])
}

// string sets *to to a copy of d.in[start:end], as a value of f.
func (d *decoder) string(f *step, to *string, start, end int) {
	b := d.in[start:end]
	d.tookArena = d.tookArena || d.text.InArena
	// Such a string found no room for a window. The block's last bytes are given up,
	// since each string that was cut from them would take this call.
	if n := len(b); n > 0 && n <= windowSize && start <= d.lastWindow {
		if from := (*window)(d.in[start:]); from.isASCII(uintptr(n)) && d.text.Refill(d.Account) {
			(*window)(d.text.Next()).copy(from)
			*to = d.text.Cut(n)
			return
		}
	}
	if f.op == opUTF8 && !isLongASCII(b) && !utf8.Valid(b) {
		panic(&failure{inputError("field " + f.field.desc.FullName() + " contains invalid UTF-8")})
	}
	*to = d.text.Copy(d.Account, view(b))
}

// byteSlice sets *to to a copy of d.in[start:end], as a value of f. It has no spare capacity.
func (d *decoder) byteSlice(f *step, to *[]byte, start, end int) {
	switch b := d.in[start:end]; {
	case len(b) == 0 && f.op == opBytesOrNil:
		*to = nil
	case len(b) == 0:
		*to = []byte{}
	case d.Arena == nil && len(b) > decodekit.MaxShort:
		d.Account.Charge(len(b))
		*to = slices.Clip(slices.Clone(b)) // which, unlike alloc, does not zero them first
	default:
		*to = unsafe.Slice((*byte)(d.alloc(f, len(b))), len(b))
		copy(*to, b)
	}
}
