// Code generated from examples/jsontree by go generate. DO NOT EDIT.

package tree

import "iter"

// Kind is the type of a JSON value.
type Kind uint8

// The kinds of JSON value.
const (
	Null Kind = iota
	False
	True
	Number
	String
	Array
	Object
)

// A Value is a node of the tree. It lives as long as the contents of the arena
// that it was parsed in, and so do its strings.
//
// Children are linked rather than kept in a slice, so the parser need not know
// their number and never moves one.
type Value struct {
	Key    string  // its name, if it is a member of an Object
	Text   string  // the contents of a String, or the spelling of a Number
	First  *Value  // the first child of an Array or Object
	Next   *Value  // the next sibling
	Number float64 // the float64 nearest to a Number
	Kind   Kind
}

// Children yields the elements of an Array or the members of an Object, in the
// order of the input.
func (v *Value) Children() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for c := v.First; c != nil && yield(c); c = c.Next {
		}
	}
}

// Any returns what encoding/json would have put in an interface value. Its maps
// and slices are on the heap, but its strings are still the tree's.
func (v *Value) Any() any {
	switch v.Kind {
	case False, True:
		return v.Kind == True
	case Number:
		return v.Number
	case String:
		return v.Text
	case Array:
		elements := []any{}
		for c := range v.Children() {
			elements = append(elements, c.Any())
		}
		return elements
	case Object:
		members := map[string]any{}
		for c := range v.Children() {
			members[c.Key] = c.Any()
		}
		return members
	}
	return nil
}
