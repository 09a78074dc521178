package scan

import "strings"

// MaxDepth is the deepest nesting of arrays and objects that encoding/json accepts.
const MaxDepth = 10000

// Cut is the index that [Cursor.Resume] returns if the text ends too soon.
const Cut = -3

// Skip checks and passes over any value, which lies inside depth arrays and
// objects. It does not recurse, so a deep value does not grow the stack.
func Skip(s string, i, depth int) int {
	switch At(s, i) {
	case '"':
		return SkipString(s, i)
	case '{', '[':
		c := NewCursor(i, depth)
		return c.run(s)
	case 't', 'f':
		_, i = Bool(s, i)
		return i
	case 'n':
		return Null(s, i)
	}
	return SkipNumber(s, i)
}

// Valid reports whether s is one JSON value, with optional white space around it.
func Valid(s string) bool {
	i, _ := Next(s, 0)
	i, _ = Next(s, Skip(s, i, 0))
	return i == len(s)
}

// A Cursor checks one value whose text may arrive in pieces.
type Cursor struct {
	at      int    // the start of the first token that is not checked yet
	want    expect // what that token must be
	checked int    // how far it is known to be sound, if it is a string or a number

	depth, maxDepth int      // how many arrays and objects are open, and may be
	objects         uint64   // a bit for each of those, set for an object; the innermost is lowest
	outer           []uint64 // objects as it was at each 64th level
}

// An expect is a place in the grammar.
type expect uint8

const (
	aValue expect = iota
	aValueOrEnd
	aKey
	aKeyOrEnd
	aColon
	aCommaOrEnd
)

// NewCursor returns a Cursor for the value at i, which lies inside depth arrays and objects.
func NewCursor(i, depth int) Cursor { return Cursor{at: i, maxDepth: MaxDepth - depth} }

// Resume returns the index after the value, or Bad as soon as s has a byte that
// cannot be part of it, or else Cut. After Cut it may be called again, with more
// text added to s. All the calls together take linear time.
//
// A number at the very end of s is cut, since more digits may follow.
func (c *Cursor) Resume(s string) int {
	if c.checked > c.at && c.tokenGoesOn(s) {
		return Cut
	}
	if end := c.run(s); end != Bad {
		return end
	}
	rest := s[c.at:]
	switch {
	case rest == "":
		return Cut
	case rest[0] == '"' && c.want <= aKeyOrEnd:
		if c.checked = c.at + 1; c.tokenGoesOn(s) {
			return Cut
		}
	case c.want > aValueOrEnd: // no other token may stand here
	case strings.HasPrefix("true", rest), strings.HasPrefix("false", rest), strings.HasPrefix("null", rest):
		return Cut
	case SkipNumber(s, c.at) == len(s):
		if rest != "0" && rest != "-0" { // which no digit may follow
			c.checked = len(s)
		}
		return Cut
	case SkipNumber("        "+rest+"0", MinLen) == MinLen+len(rest)+1: // it lacks only a digit
		return Cut
	}
	return Bad
}

// tokenGoesOn reports whether the rest of s only lengthens the string, or the
// last run of digits of the number, that was cut. It looks at the new bytes alone.
func (c *Cursor) tokenGoesOn(s string) bool {
	if s[c.at] != '"' {
		digits := s[c.checked:]
		c.checked = len(s)
		return strings.TrimLeft(digits, "0123456789") == ""
	}
	c.checked = skipCharacters(s, c.checked)
	rest := s[c.checked:]
	hexDigits, isEscape := strings.CutPrefix(rest, `\u`)
	return rest == "" || rest == `\` || isEscape && strings.TrimLeft(hexDigits, "0123456789abcdefABCDEF") == ""
}

// run checks tokens up to the end of the value, and returns the index after it.
// At a token that is wrong or cut it notes the place in c, and returns Bad.
//
// It has a label for each place in the grammar, so that the place needs no
// variable, and each has branches of its own for the processor to predict. The
// commonest tokens, plain strings and whole numbers, are passed without a call.
func (c *Cursor) run(s string) int {
	var b byte
	var end int
	i := c.at
	switch c.want {
	case aValueOrEnd:
		goto valueOrEnd
	case aKey:
		goto key
	case aKeyOrEnd:
		goto keyOrEnd
	case aColon:
		goto colon
	case aCommaOrEnd:
		goto commaOrEnd
	}

value:
	switch i, b = Next(s, i); b {
	case '"':
		if end, b = ASCII(s, i+1); b == '"' {
			i = end + 1
			goto commaOrEnd
		}
		end = closeString(s, end)
	case '{', '[':
		if c.depth >= c.maxDepth {
			return c.stop(i, aValue)
		}
		if c.depth++; c.depth%64 == 0 {
			c.outer = append(c.outer, c.objects)
		}
		i++
		if c.objects <<= 1; b == '[' {
			goto valueOrEnd
		}
		c.objects |= 1
		goto keyOrEnd
	case 't', 'f':
		_, end = Bool(s, i)
	case 'n':
		end = Null(s, i)
	default:
		if end = skipDigits(s, i); At(s, end) == ',' && (end == i+1 || b != '0') {
			i = end
			goto commaOrEnd
		}
		if end = SkipNumber(s, i); end == len(s) {
			end = Bad // more digits may follow
		}
	}
	if end < 0 {
		return c.stop(i, aValue)
	}
	i = end

commaOrEnd:
	if c.objects&1 != 0 && pairAt(s, i, ',', '"') {
		i++
		goto quotedKey
	}
	if c.depth == 0 {
		return i
	}
	if i, b = Next(s, i); b == ',' {
		if i++; c.objects&1 == 0 {
			goto value
		}
		goto key
	}
	if b != "]}"[c.objects&1] {
		return c.stop(i, aCommaOrEnd)
	}

closer:
	if c.objects >>= 1; c.depth%64 == 0 {
		last := len(c.outer) - 1
		c.objects, c.outer = c.outer[last], c.outer[:last]
	}
	c.depth--
	i++
	goto commaOrEnd

valueOrEnd:
	if i, b = Next(s, i); b == ']' {
		goto closer
	} else if b == 0 {
		return c.stop(i, aValueOrEnd)
	}
	goto value

keyOrEnd:
	if i, b = Next(s, i); b == '}' {
		goto closer
	} else if b == 0 {
		return c.stop(i, aKeyOrEnd)
	}

key:
	if i, b = Next(s, i); b != '"' {
		return c.stop(i, aKey)
	}

quotedKey:
	if end, _ = ASCII(s, i+1); pairAt(s, end, '"', ':') {
		if i = end + 2; At(s, i) == ' ' {
			i++
		}
		goto value
	}
	if end = closeString(s, end); end < 0 {
		return c.stop(i, aKey)
	}
	i = end

colon:
	if i, b = Next(s, i); b != ':' {
		return c.stop(i, aColon)
	}
	i++
	goto value
}

func (c *Cursor) stop(i int, want expect) int {
	c.at, c.want, c.checked = i, want, 0
	return Bad
}

// pairAt reports whether the bytes a and b stand at i, which is not negative. It
// is a short cut, and says no within the last eight bytes of s.
func pairAt(s string, i int, a, b byte) bool {
	return i <= len(s)-8 && uint16(Load(s, i)) == uint16(a)|uint16(b)<<8
}
