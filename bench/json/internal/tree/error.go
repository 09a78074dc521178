// Code generated from examples/jsontree by go generate. DO NOT EDIT.

package tree

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"
)

// A SyntaxError says where and why the input is not JSON. It is on the heap, so
// it may outlive the arena.
type SyntaxError struct {
	Line   int // from 1
	Column int // from 1, in characters
	Reason string
	AtEnd  bool // more input might have mended it
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Reason)
}

// errorf returns a SyntaxError for position i. Lines are counted only here, so
// good input does not pay for them.
func (p *parser) errorf(i int, format string, args ...any) error {
	if isWide(p.data) {
		return &SyntaxError{Line: 1, Column: 1, Reason: "input looks like UTF-16 or UTF-32; save it as UTF-8"}
	}
	before := p.data[:i]
	return &SyntaxError{
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Reason: fmt.Sprintf(format, args...),
		AtEnd:  i == len(p.data),
	}
}

// isWide reports whether b starts as JSON does in UTF-16 or UTF-32: with a byte
// order mark, or with an ASCII character that is padded with zeros.
func isWide(b []byte) bool {
	if len(b) < 2 || len(b)%2 != 0 {
		return false
	}
	start := string(b[:2])
	return start == "\xFF\xFE" || start == "\xFE\xFF" || b[0] == 0 || b[1] == 0
}

var leadingName = regexp.MustCompile(`^[A-Za-z]{2,20}`)

func (p *parser) expected(i int, what string) error {
	if i == len(p.data) {
		return p.errorf(i, "expected %s, found the end of the input", what)
	}
	if name := leadingName.Find(p.data[i:]); name != nil { // such as NaN or True
		return p.errorf(i, "expected %s, found %q", what, name)
	}
	r, _ := utf8.DecodeRune(p.data[i:])
	return p.errorf(i, "expected %s, found %q", what, r)
}

// unclosedString reports the control character or end of input at position i.
func (p *parser) unclosedString(i int) error {
	if i == len(p.data) {
		return p.expected(i, `'"' to close the string`)
	}
	return p.errorf(i, "unescaped %q in a string", p.data[i])
}

// invalidUTF8 reports the first byte that is not UTF-8. There must be one.
func (p *parser) invalidUTF8() error {
	for i := 0; ; {
		r, size := utf8.DecodeRune(p.data[i:])
		if r == utf8.RuneError && size <= 1 {
			return p.errorf(i, "byte %#02x is not valid UTF-8; save the input as UTF-8", p.data[i])
		}
		i += size
	}
}
