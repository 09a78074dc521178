package check

import (
	"reflect"

	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/shape"
)

// A Form says how the caller sees the memory that it asked for.
type Form uint8

// The forms.
const (
	OneValue Form = iota // or several, which are then reported as a slice
	SliceData
	StringData
)

// An origin is what was allocated, and where.
type origin struct {
	elem  *shape.Type
	form  Form
	field *field          // nil unless a decoder made it
	stack callstack.Stack // zero if a decoder did, since the field has one
}

func (o *origin) typ() reflect.Type {
	switch o.form {
	case SliceData:
		return reflect.SliceOf(o.elem.Reflect())
	case StringData:
		return reflect.TypeFor[string]()
	}
	return o.elem.Reflect()
}

// A site is the one record of an origin, which its blocks share.
type site struct{ origin }

// ownFrames is how many frames of Quarry's lie above every allocation, from site
// up to the first of the arena's slow path.
const ownFrames = 7

func (c *Checker) site(r Request) *site {
	o := origin{elem: r.Elem, form: r.Form, field: c.path.current()}
	if o.field == nil {
		o.stack = callstack.CaptureShort(ownFrames, c.depth(r))
	}
	s := c.sites[o]
	if s == nil {
		if c.sites == nil {
			c.sites = make(map[origin]*site)
		}
		s = &site{o}
		c.sites[o] = s
	}
	return s
}

// depth returns how many frames to record for r. A watcher takes few, as unwinding
// is most of its cost. So does a value that must share pages: in a recursive
// program no two would have the same whole stack.
func (c *Checker) depth(r Request) int {
	if sharing := r.Elem.PtrBytes == 0 && c.pageBytes > PageBudget; !c.Watches() && !sharing {
		return len(callstack.Stack{})
	}
	return 13 // up to nine of them are still Quarry's
}

// Sites returns the number of stacks on record.
func (c *Checker) Sites() int { return len(c.sites) }

// escape returns a report of no values yet from s.
func (s *site) escape() Escape {
	if f := s.field; f != nil {
		return Escape{Field: f.name, Type: s.typ(), Stack: f.stack.Frames()}
	}
	return Escape{Type: s.typ(), Stack: s.stack.Frames()}
}
