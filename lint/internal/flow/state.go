package flow

import (
	"cmp"
	"go/constant"
	"go/token"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A relation is a kind of fact about the terms a and b.
type relation uint8

const (
	holds    relation = iota // the address a holds b
	equals                   // a is the constant b
	ownedBy                  // a was allocated from the arena or allocator b; in later facts, after the mark b
	roomy                    // the slice a may have spare capacity
	drawsOn                  // the allocator, fork or decoder a takes its memory from b
	untraced                 // the arena a is untraced
	freed                    // the arena a has been freed, so Put leaves its values alone
	markOf                   // a is a mark of the arena b
	moving                   // a was given to Realloc, which returned the error b
	released                 // a must not be used any more
	shared                   // a was handed to a goroutine, which may still run
	inGlobal                 // a was stored at the address b, in a global
	relations
)

type fact struct {
	a, b *term
	at   ssa.Instruction // what made it true, where a report needs that
}

// facts lists each relation's facts, oldest first. Paths share the lists, so
// an element is never overwritten.
type facts [relations][]fact

// visits counts the runs of a block on one path.
type visits struct {
	turn int  // all of them
	lap  int  // those since its loop was entered, if it is the top of one
	last bool // the path will not go round that loop again
}

// A state is what is known at one point of one path.
type state struct {
	*walker
	facts  facts
	values map[ssa.Value]*term // a value that is missing or nil is its own leaf
	visits map[*ssa.BasicBlock]visits
	defers []call              // oldest first
	resume [][]ssa.Instruction // what follows each deferred closure that is running
	pos    token.Pos           // the latest position that an instruction had
}

func (s *state) clone() *state {
	t := *s
	t.values, t.visits, t.defers = maps.Clone(s.values), maps.Clone(s.visits), slices.Clone(s.defers)
	for rel, list := range t.facts {
		t.facts[rel] = slices.Clip(list)
	}
	return &t
}

// find returns the oldest fact about a, or the zero fact.
func (s *state) find(rel relation, a *term) fact {
	for _, f := range s.facts[rel] {
		if f.a == a {
			return f
		}
	}
	return fact{}
}

func (s *state) get(rel relation, a *term) *term { return s.find(rel, a).b }

func (s *state) has(rel relation, a *term) bool { return s.find(rel, a).a != nil }

func (s *state) add(rel relation, f fact) { s.facts[rel] = append(s.facts[rel], f) }

// set makes b the only thing that a is related to.
func (s *state) set(rel relation, a, b *term) {
	s.take(rel, a)
	s.add(rel, fact{a: a, b: b})
}

// take drops the facts about a, and returns the instruction that made the oldest true.
func (s *state) take(rel relation, a *term) ssa.Instruction {
	at := s.find(rel, a).at
	s.forget(rel, func(f fact) bool { return f.a == a })
	return at
}

// forget drops the facts for which drop is true.
func (s *state) forget(rel relation, drop func(fact) bool) {
	if slices.ContainsFunc(s.facts[rel], drop) {
		s.facts[rel] = slices.DeleteFunc(slices.Clone(s.facts[rel]), drop)
	}
}

// resolve returns the constant that t is known to be, or else t.
func (s *state) resolve(t *term) *term { return cmp.Or(s.get(equals, t), t) }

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
			return false, x.op == opBox || s.isNew(x)
		}
	}
	return false, false
}

// assume records that the condition t has the given value.
func (s *state) assume(t *term, value bool) {
	if t.tok == token.NOT {
		s.assume(t.x, !value)
		return
	}
	s.set(equals, t, s.boolean(value))
	if t.tok == token.EQL && value && t.y.op == opConst {
		s.set(equals, t.x, t.y)
	}
}
