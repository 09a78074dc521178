package check

import "github.com/quarry/quarry/internal/callstack"

// A field is a place in the documents that one call site decodes: a field's name,
// and the way to it. The document itself is a field with no name and no parent.
type field struct {
	name   string
	parent *field
	stack  *callstack.Stack // of the decoder's caller
}

// liesWithin reports whether f is a part of one of the others.
func (f *field) liesWithin(others map[*field]bool) bool {
	for f = f.parent; f != nil; f = f.parent {
		if others[f] {
			return true
		}
	}
	return false
}

// A path is the fields that a decoder has entered, and not yet left. Most fields take
// no memory, so a field is looked up only when it does.
type path struct {
	steps  []step
	stack  *callstack.Stack // of the first step
	known  map[field]*field
	stacks map[callstack.Stack]*callstack.Stack
}

type step struct {
	name  string
	field *field // nil until it is needed
}

// EnterField says that the blocks which are taken until the matching LeaveField are
// for a field of the given name. The outermost call records the stack for all of them.
func (c *Checker) EnterField(name string) {
	if c.path == nil {
		c.path = new(path)
	}
	if len(c.path.steps) == 0 {
		c.path.stack = new(callstack.Capture(1))
	}
	c.path.steps = append(c.path.steps, step{name: name})
}

// LeaveField ends the latest EnterField.
func (c *Checker) LeaveField() { c.path.steps = c.path.steps[:len(c.path.steps)-1] }

// fields returns the number of fields that p, which may be nil, has on record.
func (p *path) fields() int {
	if p == nil {
		return 0
	}
	return len(p.known)
}

// current returns the innermost field of p, which may be nil.
func (p *path) current() *field {
	if p == nil {
		return nil
	}
	return p.at(len(p.steps))
}

// at returns the field that the first n steps lead to, which is nil for none.
func (p *path) at(n int) *field {
	if n == 0 {
		return nil
	}
	s := &p.steps[n-1]
	if s.field != nil {
		return s.field
	}
	if p.known == nil {
		p.known, p.stacks = make(map[field]*field), make(map[callstack.Stack]*callstack.Stack)
	}
	f := field{name: s.name, parent: p.at(n - 1)}
	if f.parent != nil {
		f.stack = f.parent.stack
	} else if f.stack = p.stacks[*p.stack]; f.stack == nil {
		f.stack, p.stacks[*p.stack] = p.stack, p.stack
	}
	if s.field = p.known[f]; s.field == nil {
		s.field = new(f)
		p.known[f] = s.field
	}
	return s.field
}
