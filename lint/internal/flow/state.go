package flow

import (
	"go/constant"
	"go/token"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A relation is a kind of fact about the terms a and b, with a detail val.
type relation uint8

const (
	holds    relation = iota // the address a holds val
	equals                   // a is the constant val
	ownedBy                  // a was allocated from the arena or allocator val
	roomy                    // the slice a may have spare capacity
	drawsOn                  // the allocator, fork or decoder a takes its memory from val
	untraced                 // the arena a is untraced
	freed                    // the arena a has been freed, so Put leaves its values alone
	markOf                   // a is a mark of the arena val
	madePast                 // a was allocated after the mark b
	moving                   // a was given to Realloc, which returned the error val
	released                 // a must not be used any more
	shared                   // a was handed to a goroutine, which may still run
	inGlobal                 // a was stored at the address b, in a global
)

type fact struct {
	rel  relation
	a, b *term
}

type detail struct {
	val      *term
	at       ssa.Instruction // what made the fact true, where a report needs it
	deferred bool            // at ran as part of a deferred call
}

// A call is a call with its operands evaluated.
type call struct {
	ssa.CallInstruction
	fn   *term
	args []*term // as operandsOf
}

// A state is what is known at one point of a path, or of several merged ones.
type state struct {
	values map[ssa.Value]*term // a value that is missing is its own leaf
	facts  map[fact]detail
	defers []call // oldest first
}

func newState() *state {
	return &state{values: map[ssa.Value]*term{}, facts: map[fact]detail{}}
}

func (s *state) clone() *state {
	return &state{maps.Clone(s.values), maps.Clone(s.facts), slices.Clone(s.defers)}
}

func (s *state) get(rel relation, a *term) *term { return s.facts[fact{rel: rel, a: a}].val }

func (s *state) set(rel relation, a, val *term) { s.facts[fact{rel: rel, a: a}] = detail{val: val} }

func (s *state) has(rel relation, a *term) bool {
	_, ok := s.facts[fact{rel: rel, a: a}]
	return ok
}

// all returns the facts of one relation, in an order that is the same on
// every run.
func (s *state) all(rel relation) (facts []fact) {
	for f := range s.facts {
		if f.rel == rel {
			facts = append(facts, f)
		}
	}
	slices.SortFunc(facts, func(f, g fact) int {
		if f.a == g.a && f.b != nil && g.b != nil {
			return f.b.id - g.b.id
		}
		return f.a.id - g.a.id
	})
	return facts
}

// forget drops the facts of one relation for which drop is true.
func (s *state) forget(rel relation, drop func(fact) bool) {
	maps.DeleteFunc(s.facts, func(f fact, _ detail) bool { return f.rel == rel && drop(f) })
}

// merge keeps what s shares with t, and reports whether s lost anything.
func (s *state) merge(t *state) bool {
	before := len(s.values) + len(s.facts)
	maps.DeleteFunc(s.values, func(v ssa.Value, x *term) bool { return t.values[v] != x })
	maps.DeleteFunc(s.facts, func(f fact, d detail) bool {
		e, ok := t.facts[f]
		return !ok || d != e
	})
	return len(s.values)+len(s.facts) < before
}

// rename passes every term of s through f, and drops whatever mentions a term
// for which it returns nil.
func (s *state) rename(f func(*term) *term) {
	ok := true
	apply := func(t *term) *term {
		if t != nil {
			t = f(t)
			ok = ok && t != nil
		}
		return t
	}
	old := *s
	*s = *newState()
	for v, t := range old.values {
		if t = f(t); t != nil {
			s.values[v] = t
		}
	}
	for k, d := range old.facts {
		ok = true
		if k.a, k.b, d.val = apply(k.a), apply(k.b), apply(d.val); ok {
			s.facts[k] = d
		}
	}
	for _, c := range old.defers {
		ok = true
		c.fn, c.args = apply(c.fn), slices.Clone(c.args)
		for i, arg := range c.args {
			c.args[i] = apply(arg)
		}
		if ok {
			s.defers = append(s.defers, c)
		}
	}
}

// resolve returns the constant that t is known to be, or else t.
func (s *state) resolve(t *term) *term {
	if c := s.get(equals, t); c != nil {
		return c
	}
	return t
}

// truth returns the value of the condition t, if it is known.
func (s *state) truth(t *term) (value, known bool) {
	if t = s.resolve(t); t.is(constant.Bool) {
		return constant.BoolVal(t.constant), true
	}
	switch t.tok {
	case token.NOT:
		value, known = s.truth(t.x)
		return !value, known
	case token.EQL, token.LSS:
		x, y := s.resolve(t.x), s.resolve(t.y)
		switch {
		case x == y:
			return t.tok == token.EQL, true
		case x.constant != nil && y.is(x.constant.Kind()):
			return constant.Compare(x.constant, t.tok, y.constant), true
		case t.tok == token.LSS && x.isZero() && y.tok == tokLen:
			// A loop over a slice that holds something is entered.
			return true, len(s.contents(y.x)) > 0
		case y.op == opConst && y.constant == nil:
			return false, x.op == opBox || x.isFresh() || s.has(ownedBy, x)
		}
	}
	return false, false
}

// assume records that the condition t has the given value.
func (ts terms) assume(s *state, t *term, value bool) {
	if t.tok == token.NOT {
		ts.assume(s, t.x, !value)
		return
	}
	s.set(equals, t, ts.boolean(value))
	if t.tok == token.EQL && value && t.y.op == opConst {
		s.set(equals, t.x, t.y)
	}
}
