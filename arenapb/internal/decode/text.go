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

// window returns the input from index i, which is from 0 to d.lastWindow.
func (d *decoder) window(i int) *window {
	return (*window)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(d.in)), i))
}

// asciiMasks[n] has the top bit set in each of the first n bytes of a window.
var asciiMasks = func() (masks [windowSize + 1][windowSize / 8]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0x80 << (i % 8 * 8)
		}
	}
	return masks
}()

// isASCII reports whether the first n bytes of w are.
func (w *window) isASCII(n uintptr) bool {
	m := &asciiMasks[n]
	return binary.LittleEndian.Uint64(w[0:])&m[0]|binary.LittleEndian.Uint64(w[8:])&m[1]|
		binary.LittleEndian.Uint64(w[16:])&m[2]|binary.LittleEndian.Uint64(w[24:])&m[3] == 0
}

func (b *slab) hasWindow() bool { return b.off+windowSize <= b.end }

// put copies w into b, which has room for it, and hands out the first n bytes.
// The rest stay free. The compiler would copy a whole window by a call.
func (b *slab) put(w *window, n uintptr) *byte {
	to, from := (*[2][16]byte)(b.take(n)), (*[2][16]byte)(unsafe.Pointer(w))
	to[0] = from[0]
	to[1] = from[1]
	return &to[0][0]
}

// string returns a copy of d.in[start:end] as a value of f.
func (d *decoder) string(f *step, start, end int) string {
	b := d.in[start:end]
	if f.op == opUTF8 && !utf8.Valid(b) {
		panic(&failure{inputError("field " + f.field.desc.FullName() + " contains invalid UTF-8")})
	}
	switch {
	case len(b) == 0:
		return ""
	case len(b) > maxSlab/4 || d.Checked:
		if d.ArenaStrings {
			return arena.NewString(d.arena, b)
		}
		return arena.StableString(d.arena, b)
	case d.text.end-d.text.off >= uintptr(max(len(b), windowSize)):
	case d.ArenaStrings:
		d.refill(&d.text, start, len(b))
	default:
		d.oweText()
		d.text, d.charged = slab{base: unsafe.Pointer(new([maxSlab]byte)), end: maxSlab}, 0
	}
	return view(d.text.copy(b))
}

// byteSlice returns a copy of d.in[start:end] as a value of f. It has no spare capacity.
func (d *decoder) byteSlice(f *step, start, end int) []byte {
	b := d.in[start:end]
	switch {
	case len(b) == 0 && f.op == opBytesOrNil:
		return nil
	case len(b) == 0:
		return []byte{}
	case len(b) > maxSlab/4 || d.Checked:
		own := slab{base: d.arena.AllocType(byteClass.typ, len(b))}
		return own.copy(b)
	case d.bytes.end-d.bytes.off < uintptr(max(len(b), windowSize)):
		d.refill(&d.bytes, start, len(b))
	}
	return d.bytes.copy(b)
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
	n = max(n, min(max(2*int(b.end), 8*minSlab), maxSlab, rest))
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
