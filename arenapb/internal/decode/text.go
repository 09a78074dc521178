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

func (b *slab) hasWindow() bool { return b.off+windowSize <= b.end }

// window returns the first free bytes of b, which has a window. They stay free.
func (b *slab) window() *window { return (*window)(unsafe.Add(b.base, b.off)) }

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
	b, most := d.in[start:end], maxSlab
	if d.Arena == nil {
		most = decodekit.BlockSize
	}
	switch {
	case len(b) == 0 && f.op == opBytesOrNil:
		*to = nil
	case len(b) == 0:
		*to = []byte{}
	case len(b) <= int(d.bytes.end-d.bytes.off):
		*to = d.bytes.copy(b)
	case len(b) <= most/4 && !d.Tracked:
		// The new slab is no larger than the rest of the input could fill.
		n := max(len(b), min(max(2*int(d.bytes.end), minSlab), most, len(d.in)-start))
		d.bytes = slab{base: d.obtain(f, nil, 0, n), end: uintptr(n)}
		*to = d.bytes.copy(b)
	case d.Arena == nil:
		d.Account.Charge(len(b))
		*to = slices.Clip(slices.Clone(b)) // which, unlike obtain, does not zero them first
	default:
		own := slab{base: d.obtain(f, nil, 0, len(b))}
		*to = own.copy(b)
	}
}

// copy returns a copy in s of b, which is not empty and is known to fit.
func (s *slab) copy(b []byte) []byte {
	to := unsafe.Slice((*byte)(s.take(uintptr(len(b)))), len(b))
	copy(to, b)
	return to
}
