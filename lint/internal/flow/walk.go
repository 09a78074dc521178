package flow

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// These bound the work on one function. Passing one loses findings, and never
// adds any.
const (
	exactStates = 12      // per block; beyond it, paths that differ only in their conditions merge
	fineStates  = 24      // per block; beyond it, so do those that differ only in live values
	maxStates   = 64      // per block; beyond it, new paths are dropped
	maxFacts    = 400     // per state; beyond it, stores are not remembered
	maxTermSize = 32      // beyond it, arithmetic is not followed, as a walk of a term can take exponential time
	maxSteps    = 200_000 // instructions interpreted
)

// A walker checks one function.
type walker struct {
	*checker
	fn       *ssa.Function
	steps    int
	walking  []*ssa.Function      // fn, and the deferred closures that are running
	deferred bool                 // a deferred call is running
	pos      token.Pos            // the latest position that an instruction had
	names    map[ssa.Value]string // how the source last spelled each value
	live     map[*ssa.Function]liveness
	hiding   hiding
}

func (c *checker) newWalker(fn *ssa.Function) *walker {
	return &walker{
		checker: c,
		fn:      fn,
		names:   map[ssa.Value]string{},
		live:    map[*ssa.Function]liveness{},
		hiding:  hiding{kept: map[ssa.Value]bool{}},
	}
}

// walk follows the paths through fn, which is w.fn or a closure that it
// defers, and returns the states in which they return.
func (w *walker) walk(fn *ssa.Function, entry *state) (exits []*state) {
	if w.live[fn] == nil {
		w.live[fn] = findLiveness(fn)
	}
	w.walking = append(w.walking, fn)
	defer func() { w.walking = w.walking[:len(w.walking)-1] }()
	type visit struct {
		block *ssa.BasicBlock
		state *state
	}
	queue := []visit{{fn.Blocks[0], entry}}
	seen := make([]map[string]*state, len(fn.Blocks))

	follow := func(s *state, from, to *ssa.BasicBlock) {
		w.cross(s, from, to)
		if len(to.Preds) > 1 {
			if seen[to.Index] == nil {
				seen[to.Index] = map[string]*state{}
			}
			if s = join(seen[to.Index], s); s == nil {
				return
			}
		}
		if v := (visit{to, s}); !slices.Contains(queue, v) {
			queue = append(queue, v)
		}
	}

	for len(queue) > 0 && w.steps < maxSteps {
		b := queue[0].block
		states := []*state{queue[0].state.clone()}
		queue = queue[1:]
		for _, instr := range b.Instrs {
			var next []*state
			for _, s := range states {
				next = append(next, w.step(s, instr)...)
			}
			states = next
		}
		for _, s := range states {
			switch last := b.Instrs[len(b.Instrs)-1].(type) {
			case *ssa.Return:
				exits = append(exits, s)
			case *ssa.Jump:
				follow(s, b, b.Succs[0])
			case *ssa.If:
				for i, to := range b.Succs {
					if s := w.branch(s, last, i == 0); s != nil {
						follow(s, b, to)
					}
				}
			}
		}
	}
	return exits
}

// join adds s to the states seen at a block. It returns the state to go on
// with, or nil if there is nothing new to follow.
func join(seen map[string]*state, s *state) *state {
	key := s.signature(len(seen) < fineStates, len(seen) < exactStates)
	switch old := seen[key]; {
	case old == nil && len(seen) < maxStates:
		seen[key] = s
		return s
	case old != nil && old.merge(s):
		return old
	}
	return nil
}

// signature is equal for states that may be merged: those that agree on what
// is released, handed off and deferred, and on what refers to released values.
// If fine is set they must also agree on what refers to live ones, and if exact
// is set, on the conditions that led here.
func (s *state) signature(fine, exact bool) string {
	matters := func(t *term) bool {
		return s.has(released, t.root) || fine && s.has(ownedBy, t.root)
	}
	var items []string
	for v, t := range s.values {
		if matters(t) {
			items = append(items, fmt.Sprintf("v%p=%d", v, t.id))
		}
	}
	for f, d := range s.facts {
		switch {
		case f.rel == released, f.rel == shared, f.rel == inGlobal && fine:
			items = append(items, fmt.Sprintf("%d:%d@%p", f.rel, f.a.id, d.at))
		case f.rel == holds && matters(d.val), f.rel == ownedBy && fine, f.rel == equals && exact:
			items = append(items, fmt.Sprintf("%d:%d=%d", f.rel, f.a.id, d.val.id))
		}
	}
	slices.Sort(items)
	for _, c := range s.defers {
		items = append(items, fmt.Sprintf("d%p=%d", c.CallInstruction, c.fn.id))
		for _, arg := range c.args {
			items = append(items, fmt.Sprint(arg.id))
		}
	}
	return strings.Join(items, " ")
}

// cross moves s along an edge of the control-flow graph.
func (w *walker) cross(s *state, from, to *ssa.BasicBlock) {
	edge := slices.Index(to.Preds, from)
	phis := map[ssa.Value]*term{}
	for _, instr := range to.Instrs {
		if phi, ok := instr.(*ssa.Phi); ok {
			phis[phi] = w.eval(s, phi.Edges[edge])
		}
	}
	maps.Copy(s.values, phis)
	s.forget(released, func(f fact) bool { return leavesOneTurn(s.facts[f].at.Block(), to) })

	// The block is about to compute its values again.
	again := func(t *term) bool {
		instr, ok := t.value.(ssa.Instruction)
		return ok && instr.Block() == to && phis[t.value] != t
	}
	if inUse := w.sweep(s, to); slices.ContainsFunc(inUse, again) {
		w.age(s, again)
	}
}

// age frees the leaves for which again is true to stand for new values. Each
// becomes its old self, and what was known of the one before is dropped.
func (w *walker) age(s *state, again func(*term) bool) {
	s.rename(func(t *term) *term {
		return w.replace(t, func(t *term) (*term, bool) {
			if !again(t) || t.old {
				return nil, again(t)
			}
			return w.intern(parts{value: t.value, index: t.index, old: true}), true
		})
	})
}
