package decode

import (
	"encoding/binary"
	"unicode/utf8"
	"unsafe"

	"github.com/quarry/quarry/arena"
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
	if f.op == opUTF8 && !isLongASCII(b) && !utf8.Valid(b) {
		panic(&failure{inputError("field " + f.field.desc.FullName() + " contains invalid UTF-8")})
	}
	switch {
	case len(b) == 0:
		*to = ""
		return
	case len(b) > maxSlab/4 || d.Checked:
		if d.ArenaStrings {
			*to = arena.NewString(d.arena, b)
		} else {
			*to = arena.StableString(d.arena, b)
		}
		return
	case d.text.end-d.text.off >= uintptr(max(len(b), windowSize)):
	case d.ArenaStrings:
		d.refill(&d.text, start, len(b))
	default:
		d.oweText()
		d.text, d.charged = slab{base: unsafe.Pointer(new([maxSlab]byte)), end: maxSlab}, 0
	}
	*to = view(d.text.copy(b))
}

// byteSlice sets *to to a copy of d.in[start:end], as a value of f. It has no spare capacity.
func (d *decoder) byteSlice(f *step, to *[]byte, start, end int) {
	switch b := d.in[start:end]; {
	case len(b) == 0 && f.op == opBytesOrNil:
		*to = nil
	case len(b) == 0:
		*to = []byte{}
	case len(b) > maxSlab/4 || d.Checked:
		own := slab{base: d.arena.AllocType(byteClass.typ, len(b))}
		*to = own.copy(b)
	default:
		if d.bytes.end-d.bytes.off < uintptr(max(len(b), windowSize)) {
			d.refill(&d.bytes, start, len(b))
		}
		*to = d.bytes.copy(b)
	}
}

// copy returns a copy in s of b, which is not empty and is known to fit.
func (s *slab) copy(b []byte) []byte {
	to := unsafe.Slice((*byte)(s.take(uintptr(len(b)))), len(b))
	copy(to, b)
	return to
}

// refill makes sure that b has room for the n bytes at d.in[start:]. A new slab
// is in the arena, and is no larger than the rest of the input could fill.
func (d *decoder) refill(b *slab, start, n int) {
	rest := len(d.in) - start
	if b.end-b.off >= uintptr(rest) {
		return
	}
	n = max(n, min(max(2*int(b.end), 2*minSlab), maxSlab, rest))
	*b = slab{base: d.arena.AllocType(byteClass.typ, n), end: uintptr(n)}
}

// Stable strings are cut from a block on the heap, as arena.StableString would
// cut them. The decoder has a block of its own so that it can copy windows.

func (d *decoder) beginText() {
	if !d.ArenaStrings && !d.Checked {
		d.text, d.charged = d.stable, d.stable.off
	}
}

// oweText counts the stable strings that were cut since it was last called.
func (d *decoder) oweText() {
	if !d.ArenaStrings && !d.Checked {
		d.owe(int(d.text.off - d.charged))
		d.charged = d.text.off
	}
}

func (d *decoder) endText() {
	if !d.ArenaStrings && !d.Checked {
		d.stable = d.text
	}
	d.text, d.bytes = slab{}, slab{}
}
