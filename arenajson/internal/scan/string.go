package scan

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Full is the index that [Unquote] returns if its buffer is too small.
const Full = -2

// Special marks the first byte of w that is a quote, a backslash, a control
// character or not ASCII, by its high bit. Later bytes may be marked wrongly.
// Flipping bit 1 puts the quote next to the control characters.
func Special(w uint64) uint64 {
	return ((w ^ 0x02*ones - 0x21*ones) | (w ^ '\\'*ones - ones)) & highs
}

// ASCII passes over the ASCII characters that stand for themselves in a string.
// It returns the index and value of the first other byte.
func ASCII(s string, i int) (int, byte) {
	for uint(i) <= uint(len(s)-8) {
		if m := Special(Load(s, i)); m != 0 {
			i += FirstSet(m)
			return i, s[i]
		}
		i += 8
	}
	i += FirstSet(Special(Word(s, i)))
	return i, At(s, i)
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
	for i++; ; {
		w := Word(s, i)
		// With every high bit set no byte borrows from its neighbour, and the
		// bytes that lose the bit are the special ones, or are not ASCII.
		m := (((w|highs)^0x02*ones-0x21*ones)&((w|highs)^'\\'*ones-ones) | w) & highs
		if m == highs {
			i += 8
			continue
		}
		i += FirstSet(m ^ highs)
		switch c := At(s, i); {
		case c == '"':
			return i + 1
		case c != '\\':
			return Bad
		case escapes[At(s, i+1)] != 0:
			i += 2
		case codeUnit(Word(s, i)) >= 0:
			i += 6
		default:
			return Bad
		}
	}
}

// Unquote decodes into buf the rest of a string, from any character boundary i
// inside it. It returns the number of bytes written, and the index after the
// closing quote, or Bad, or Full. Invalid UTF-8 and unpaired surrogates become
// U+FFFD.
func Unquote(buf []byte, s string, i int) (n, next int) {
	for len(buf)-n >= 8 {
		// Text that is not Latin is often one \uXXXX after another.
		for ; uint(i) < uint(len(s)-6) && len(buf)-n >= 16; i += 6 {
			e := s[i : i+6]
			if e[:2] != `\u` {
				break
			}
			r := uint32(hexPair(e[2], e[3])<<8 | hexPair(e[4], e[5]))
			if r-0x800 < 0xD800-0x800 || r-0xE000 < 0x2000 {
				Store(buf, n, uint64(0x8080E0|r>>12|r<<2&0x3F00|r&0x3F<<16))
				n += 3
			} else if r-0x80 < 0x800-0x80 {
				Store(buf, n, uint64(0x80C0|r>>6|r&0x3F<<8))
				n += 2
			} else {
				break
			}
		}
		out := (*[8]byte)(buf[n:])
		w := Word(s, i)
		switch c := byte(w); {
		case uint16(w) == '\\'|'u'<<8:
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

// codeUnit returns the value of the \uXXXX at the start of w, or a negative number.
func codeUnit(w uint64) rune {
	if uint16(w) != '\\'|'u'<<8 {
		return -1
	}
	return hexPair(byte(w>>16), byte(w>>24))<<8 | hexPair(byte(w>>32), byte(w>>40))
}

// hexPair returns the value of two hexadecimal digits, or a negative number.
func hexPair(high, low byte) rune { return rune(hex[high])<<4 | rune(hex[low]) }

// escapes maps the letter after a backslash to the byte that the two stand for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hex maps a hexadecimal digit to its value, and other bytes to -1.
var hex = func() (table [256]int8) {
	for c := range table {
		table[c] = -1
	}
	for v := range int8(16) {
		table["0123456789abcdef"[v]] = v
		table["0123456789ABCDEF"[v]] = v
	}
	return table
}()
