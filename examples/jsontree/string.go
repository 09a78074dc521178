package main

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quarry/quarry/arena"
)

// string parses the string whose contents begin at start. It returns them, and
// the position after the closing quote.
func (p *parser) string(start int) (s string, end int, err error) {
	i := skipPlain(p.data, start)
	if at(p.data, i) == '"' {
		return p.text[start:i], i + 1, nil
	}
	return p.unescape(start, i)
}

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// unescape finishes a string that has an escape or a fault, or that ends in the
// last bytes of the input. The bytes from start up to i are plain.
func (p *parser) unescape(start, i int) (s string, end int, err error) {
	b, buf := p.data, p.scratch[:0]
	for ; ; start = i {
		if at(b, i) != '\\' {
			i = skipPlain(b, i)
			for c := at(b, i); c >= ' ' && c != '"' && c != '\\'; c = at(b, i) {
				i++
			}
		}
		if at(b, i) == '"' && len(buf) == 0 {
			return p.text[start:i], i + 1, nil
		}
		// With room for this turn, the appends below stay in the arena.
		if need := i - start + utf8.UTFMax; cap(buf)-len(buf) < need {
			buf = arena.Grow(p.arena, buf, need+cap(buf))
			p.scratch = buf
		}
		if i > start {
			buf = append(buf, b[start:i]...)
		}

		switch c, next := at(b, i), at(b, i+1); {
		case c == '"':
			return arena.NewString(p.arena, buf), i + 1, nil
		case c != '\\':
			return "", 0, p.unclosedString(i)
		case shortEscapes[next] != 0:
			buf = append(buf, shortEscapes[next])
			i += 2
		default:
			r := unicodeEscape(b, i)
			if r < 0 {
				return "", 0, p.errorf(i, `invalid escape: '\' must be followed by one of "\/bfnrt, or by u and four hex digits`)
			}
			i += len(`\uXXXX`)
			// Half a pair becomes U+FFFD, as in encoding/json.
			if utf16.IsSurrogate(r) {
				if r = utf16.DecodeRune(r, unicodeEscape(b, i)); r != utf8.RuneError {
					i += len(`\uXXXX`)
				}
			}
			buf = utf8.AppendRune(buf, r)
		}
	}
}

// hexValues holds the value of each hex digit, and -1 for other bytes.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
	}
	for v := range int8(16) {
		values["0123456789abcdef"[v]] = v
		values["0123456789ABCDEF"[v]] = v
	}
	return values
}()

// unicodeEscape returns the value of the \uXXXX at position i, or a negative
// number if there is none.
func unicodeEscape(b []byte, i int) rune {
	if b = b[i:]; len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	return rune(hexValues[b[2]])<<12 | rune(hexValues[b[3]])<<8 | rune(hexValues[b[4]])<<4 | rune(hexValues[b[5]])
}
