package main

// This file parses JSON (RFC 8259) into a tree of ordinary Go structs, in an arena
// or, given a nil arena, on the heap.
//
// A parse copies its input into the arena once, and then allocates one Value for
// each JSON value. Strings are substrings of that copy, unless they hold escapes.
// So the tree points only into its arena, which may be untraced.
//
// When a parse returns, all of the input has been validated, every string unescaped
// and every number converted. Values are those of encoding/json, but invalid UTF-8
// is an error, and is not replaced.

import (
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/arena"
)

// MaxDepth is how deeply arrays and objects may nest. The parser does not
// recurse; the limit protects code that walks the tree.
const MaxDepth = 10000

// Parse parses data, which must be exactly one document, into a. It keeps no
// reference to data. Bad input gives a [*SyntaxError], and leaves what was
// parsed so far in the arena. At the arena's limit Parse panics, as [arena.New]
// does; call it inside [arena.Try] to get an error.
func Parse(a *arena.Arena, data []byte) (*Value, error) {
	p, err := newParser(a, data)
	if err != nil {
		return nil, err
	}
	doc, end, err := p.document(0)
	if err != nil {
		return nil, err
	}
	if _, i := skipSpace(data, end); i < len(data) {
		return nil, p.expected(i, "the end of the input")
	}
	return doc, nil
}

// A parser holds what stays the same during a parse. The position is passed
// from call to call instead, which keeps it in a register.
type parser struct {
	arena   *arena.Arena
	data    []byte // the caller's input, which is scanned
	text    string // its copy in the arena, from which strings are cut
	scratch []byte // where strings are unescaped
}

func newParser(a *arena.Arena, data []byte) (parser, error) {
	p := parser{arena: a, data: data}
	if !utf8.Valid(data) {
		return p, p.invalidUTF8()
	}
	p.text = arena.NewString(a, data)
	return p, nil
}

// document parses the value that follows position i, and returns where it ends.
//
// Each turn of the loop parses one value. An array or object that is still open
// has no next sibling yet, so its Next holds its parent: the tree is its own
// stack.
func (p *parser) document(i int) (_ *Value, end int, err error) {
	var (
		b      = p.data
		root   *Value
		link   = &root // where the next value is attached
		parent *Value  // the innermost open array or object
		depth  int
		c      byte
	)
	for {
		v := arena.New[Value](p.arena)
		*link = v

		if parent != nil && parent.Kind == Object {
			if c, i = skipSpace(b, i); c != '"' {
				return nil, 0, p.expected(i, "a key in double quotes")
			}
			if v.Key, i, err = p.string(i + 1); err != nil {
				return nil, 0, err
			}
			if c, i = skipSpace(b, i); c != ':' {
				return nil, 0, p.expected(i, "':' after the key")
			}
			if i++; at(b, i) == ' ' { // common, and cheaper than skipSpace
				i++
			}
		}

		switch c, i = skipSpace(b, i); c {
		case '"':
			v.Kind = String
			v.Text, i, err = p.string(i + 1)
		case '[', '{':
			if depth == MaxDepth {
				return nil, 0, p.errorf(i, "arrays and objects nest deeper than the limit of %d", MaxDepth)
			}
			v.Kind = Array
			if c == '{' {
				v.Kind = Object
			}
			if c, i = skipSpace(b, i+1); c != closer(v) {
				v.Next, parent, link = parent, v, &v.First
				depth++
				continue
			}
			i++
		case 't', 'f', 'n':
			i, err = p.literal(v, i)
		default:
			i, err = p.number(v, i)
		}
		if err != nil {
			return nil, 0, err
		}

		// v is complete. Close its parents until one has another child.
		for {
			if parent == nil {
				return root, i, nil
			}
			if c, i = skipSpace(b, i); c == ',' {
				break
			}
			if c != closer(parent) {
				return nil, 0, p.expected(i, "',' or '"+string(closer(parent))+"'")
			}
			v, parent = parent, parent.Next
			v.Next = nil
			depth--
			i++
		}
		link = &v.Next
		i++
	}
}

// closer returns the bracket that ends an array or object.
func closer(v *Value) byte {
	if v.Kind == Object {
		return '}'
	}
	return ']'
}

// literal parses the true, false or null at i into v, and returns where it ends.
func (p *parser) literal(v *Value, i int) (end int, err error) {
	switch rest := p.text[i:]; {
	case strings.HasPrefix(rest, "null"):
		v.Kind, end = Null, i+len("null")
	case strings.HasPrefix(rest, "true"):
		v.Kind, end = True, i+len("true")
	case strings.HasPrefix(rest, "false"):
		v.Kind, end = False, i+len("false")
	default:
		err = p.expected(i, "a value")
	}
	return end, err
}
