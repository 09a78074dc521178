package scan

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/goruntime"
)

// Full is the index that [Unquote] returns if its buffer is too small.
const Full = -2

// Special marks the first byte of w that is a quote, a backslash, a control
// character or not ASCII, by its high bit. Later bytes may be marked wrongly.
// Flipping bit 1 puts the quote next to the control characters.
func Special(w uint64) uint64 {
	return ((w ^ masks.flip - masks.control) | (w ^ masks.backslash - masks.ones)) & masks.highs
}

// masks holds the constants of Special, and never changes. As operands in memory
// they save an instruction each on amd64, which is about 5% of skipping.
var masks = struct{ flip, control, backslash, ones, highs uint64 }{0x02 * ones, 0x21 * ones, '\\' * ones, ones, highs}

// ASCII passes over the ASCII characters that stand for themselves in a string.
// It returns the index and value of the first other byte.
func ASCII(s string, i int) (_ int, c byte) {
	goruntime.Inline(func() {
		for last := len(s) - 8; uint(i) <= uint(last); i += 8 {
			if m := Special(Load(s, i)); m != 0 {
				i += FirstSet(m)
				c = s[i]
				return
			}
		}
		i += FirstSet(Special(Word(s, i)))
		c = At(s, i)
	})
	return i, c
}

// Literal is like [ASCII], but passes over all valid UTF-8.
func Literal(s string, i int) (int, byte) {
	for {
		w := Word(s, i)
		switch {
		case w&0x80 == 0:
			m := Special(w)
			if m == 0 {
				i += 8
				continue
			}
			if m&0x80 != 0 {
				return i, byte(w)
			}
			i += FirstSet(m)
		case w&0xC0C0F0 == 0x8080E0:
			if !validThree(w) {
				return i, byte(w)
			}
			i += 3
			for uint(i) <= uint(len(s)-8) {
				w = Load(s, i)
				if w&0xC0C0F0_C0C0F0 != 0x8080E0_8080E0 || !validThree(w) || !validThree(w>>24) {
					break
				}
				i += 6
			}
		case w&0xC0E0 == 0x80C0 && w&0x1E != 0:
			// Four two-byte characters at once, if none of them is overlong.
			const lanes = 0x0001_0001_0001_0001
			if w&(0xC0E0*lanes) == 0x80C0*lanes && (w&(0x1E*lanes)+0x7F*lanes)&(0x80*lanes) == 0x80*lanes {
				i += 6
			}
			i += 2
		case w&0xC0C0C0F8 == 0x808080F0:
			if plane := w&7<<2 | w>>12&3; plane == 0 || plane > 16 {
				return i, byte(w)
			}
			i += 4
		default:
			return i, byte(w)
		}
	}
}

// validThree reports whether the three-byte sequence at the start of w is
// neither overlong nor a surrogate.
func validThree(w uint64) bool {
	top := uint32(w) & 0x200F
	return top != 0 && top != 0x200D
}

// SkipString checks and passes over a string. Like encoding/json, it accepts
// invalid UTF-8.
func SkipString(s string, i int) int {
	if At(s, i) != '"' {
		return Bad
	}
	return closeString(s, i+1)
}

// closeString is [SkipString] from any character boundary inside the string.
func closeString(s string, i int) int {
	if i = skipCharacters(s, i); At(s, i) == '"' {
		return i + 1
	}
	return Bad
}

// skipCharacters passes over the characters and whole escapes of a string. It
// stops at the closing quote, at a fault, or at the end of s.
func skipCharacters(s string, i int) int {
	for {
		w := Word(s, i)
		m := Special(w) &^ w // without the bytes that are not ASCII
		if m == 0 {
			i += 8
			continue
		}
		switch i += FirstSet(m); {
		case At(s, i) != '\\':
			return i
		case escapes[At(s, i+1)] != 0:
			i += 2
		case codeUnit(Word(s, i)) >= 0:
			i += 6
		default:
			return i
		}
	}
}

// Unquote decodes into buf the rest of a string, from any character boundary i
// inside it. It returns the number of bytes written, and the index after the
// closing quote, or Bad, or Full. Invalid UTF-8 and unpaired surrogates become
// U+FFFD.
func Unquote(buf []byte, s string, i int) (n, next int) {
	for len(buf)-n >= 8 {
		out := (*[8]byte)(buf[n:])
		w := Word(s, i)
		switch c := byte(w); {
		case uint16(w) == '\\'|'u'<<8:
			if length, end := unquoteRun(buf[n:], s, i); length > 0 {
				n, i = n+length, end
				continue
			}
			r := codeUnit(w)
			if r < 0 {
				return 0, Bad
			}
			if i += 6; utf16.IsSurrogate(r) {
				if r = utf16.DecodeRune(r, codeUnit(Word(s, i))); r != utf8.RuneError {
					i += 6
				}
			}
			n += utf8.EncodeRune(out[:], r)
		case c == '\\':
			if out[0] = escapes[byte(w>>8)]; out[0] == 0 {
				return 0, Bad
			}
			i += 2
			n++
		case c == '"':
			return n, i + 1
		case c < ' ':
			return 0, Bad
		case c < utf8.RuneSelf:
			binary.LittleEndian.PutUint64(out[:], w)
			run := FirstSet(Special(w))
			i += run
			n += run
		default:
			end, _ := Literal(s, i)
			if end == i {
				n += utf8.EncodeRune(out[:], utf8.RuneError)
				i++
			} else {
				n += copy(buf[n:], s[i:end]) // a short copy ends the loop
				i = end
			}
		}
	}
	return 0, Full
}

// unquoteRun is the part of Unquote for text that is not Latin, which some
// encoders write as one \uXXXX after another. It stops before any other text or
// a surrogate, and near the end of buf or of s.
func unquoteRun(buf []byte, s string, i int) (n, next int) {
	for last, lastOut := len(s)-8, len(buf)-8; i <= last && n <= lastOut; i += 6 {
		in, out := window(s, i), writable(buf, n)
		u := spread(in[2], in[3], in[4], in[5])
		if binary.LittleEndian.Uint16(in[:]) != '\\'|'u'<<8 || u < 0 || u&0x200F == 0x200D {
			break
		}
		switch {
		case u&0x200F != 0:
			binary.LittleEndian.PutUint32(out[:], uint32(u|0x8080E0))
			n += 3
		case u&0x1E00 != 0:
			binary.LittleEndian.PutUint16(out[:], uint16(u>>8|0x80C0))
			n += 2
		default:
			out[0] = byte(u>>2 | u>>16)
			n++
		}
	}
	return n, i
}

// spread returns the sixteen bits of four hexadecimal digits, each where a
// sequence of three bytes of UTF-8 has it, or a negative number for a bad digit.
func spread(a, b, c, d byte) int32 { return hex[0][a] | hex[1][b] | hex[2][c] | hex[3][d] }

// codeUnit returns the value of the \uXXXX at the start of w, or a negative number.
func codeUnit(w uint64) rune {
	u := spread(byte(w>>16), byte(w>>24), byte(w>>32), byte(w>>40))
	if uint16(w) != '\\'|'u'<<8 || u < 0 {
		return -1
	}
	return u&0xF<<12 | u&0x3F00>>2 | u>>16
}

// escapes maps the letter after a backslash to the byte that the two stand for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hex holds what each of the four digits of a \uXXXX adds to the result of spread.
var hex = func() (table [4][256]int32) {
	for place := range table {
		for c := range table[place] {
			table[place][c] = -1
		}
		for v := range int32(16) {
			r := v << (12 - 4*place)
			u := r>>12 | r<<2&0x3F00 | r&0x3F<<16
			table[place]["0123456789abcdef"[v]] = u
			table[place]["0123456789ABCDEF"[v]] = u
		}
	}
	return table
}()
