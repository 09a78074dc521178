package flow

import (
	"cmp"
	"go/constant"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// These bound the work on one function. Passing one loses findings, and never
// adds any.
const (
	maxLaps   = 2    // times that a path goes back to the top of a loop
	shortLoop = 12   // a loop that counts no further is followed to its end instead
	freePaths = 12   // per place; beyond it, a path must bring a new fact
	maxHolds  = 400  // per path; beyond it, stores are not remembered
	maxRuns   = 1000 // per block, over all paths
)

// A walker holds what the paths through one function share.
type walker struct {
	*checker
	fn      *ssa.Function
	runs    map[*ssa.BasicBlock]int
	seen    map[place]*history
	names   map[ssa.Value]string // how the source last spelled each value
	hidden  []hidden             // reported last, because Keep may come before the store or after it
	kept    map[ssa.Value]bool   // what Keep may have been given
	keptAny bool                 // it was given something that could be anything
	exits   []*state             // of the paths that returned
}

// A place is one turn of a block, as reached by paths that are alike.
type place struct {
	block   *ssa.BasicBlock
	turn    int
	release ssa.Instruction // their latest
	exit    ssa.Instruction // in a deferred closure, where the function is returning
}

// A history is what the paths that reached a place brought there.
type history struct {
	paths int
	facts map[sighting]bool
}

type sighting struct {
	rel  relation
	a, b *term
}

// walk follows the paths through fn, on entry to which the given facts are true.
func (c *checker) walk(fn *ssa.Function, known facts) *walker {
	w := &walker{
		checker: c,
		fn:      fn,
		runs:    map[*ssa.BasicBlock]int{},
		seen:    map[place]*history{},
		names:   map[ssa.Value]string{},
		kept:    map[ssa.Value]bool{},
	}
	s := &state{walker: w, facts: known, values: map[ssa.Value]*term{}, visits: map[*ssa.BasicBlock]visits{}}
	s.enter(nil, fn.Blocks[0])
	return w
}

// run follows every path from instrs, which are the rest of a block.
func (s *state) run(instrs []ssa.Instruction) {
	for i, instr := range instrs {
		if instr.Pos().IsValid() {
			s.pos = instr.Pos()
		}
		switch instr := instr.(type) {
		case *ssa.Jump:
			s.enter(instr.Block(), instr.Block().Succs[0])
		case *ssa.If:
			s.branch(instr, false, instr.Block().Succs[1])
			s.branch(instr, true, instr.Block().Succs[0])
		case *ssa.Select:
			for _, s := range s.choose(instr) {
				s.run(instrs[i+1:])
			}
			return
		case *ssa.RunDefers:
			if body := s.runDefers(instr.Parent()); body != nil {
				s.resume = append(slices.Clip(s.resume), instrs[i:])
				s.enter(nil, body.Blocks[0])
				return
			}
		case *ssa.Return:
			if n := len(s.resume) - 1; n >= 0 {
				rest := s.resume[n]
				s.resume = s.resume[:n]
				s.run(rest)
				return
			}
			s.checkReturn(instr)
			s.checkGlobals()
			s.exits = append(s.exits, s)
		default:
			if s.step(instr); endsPath(instr) {
				return
			}
		}
	}
}

// enter follows an edge of the control-flow graph. At the start of a function, from is nil.
func (s *state) enter(from, to *ssa.BasicBlock) {
	v := visits{turn: s.visits[to].turn + 1}
	again := from != nil && to.Dominates(from)
	if again && s.visits[to].last || s.runs[to] == maxRuns {
		return
	}
	if again {
		v.lap = s.visits[to].lap + 1
		v.last = v.lap >= maxLaps && (v.turn > shortLoop+1 || !countsFew(from) && !countsFew(to))
	}
	phis := map[ssa.Value]*term{}
	for _, instr := range to.Instrs {
		if phi, ok := instr.(*ssa.Phi); ok {
			phis[phi] = s.eval(phi.Edges[slices.Index(to.Preds, from)])
		}
	}
	s.visits[to] = v
	maps.Copy(s.values, phis)
	if v.last { // this lap stands for all later ones, so what the loop has counted is unknown
		maps.DeleteFunc(s.values, func(v ssa.Value, t *term) bool { return phis[v] != nil && isCounter(v) })
		s.forget(holds, func(f fact) bool { return f.b.is(constant.Int) })
	}
	s.forget(released, func(f fact) bool { return leavesOneTurn(f.at.Block(), to) })
	if len(to.Preds) < 2 || s.isNews(place{block: to, turn: v.turn}) {
		s.runs[to]++
		s.run(to.Instrs)
	}
}

// isNews reports whether s is among the first paths to reach p, or knows
// something that none before it did.
func (s *state) isNews(p place) bool {
	if len(s.resume) > 0 {
		p.exit = s.resume[0][0]
	}
	if n := len(s.facts[released]); n > 0 {
		p.release = s.facts[released][n-1].at
	}
	if s.seen[p] == nil {
		s.seen[p] = &history{facts: map[sighting]bool{}}
	}
	h := s.seen[p]
	before := len(h.facts)
	note := func(rel relation, a, b *term) {
		if rel == holds { // of a variable, all that matters is whose memory it refers to
			b = cmp.Or(s.find(released, b.root).a, s.get(ownedBy, b.root))
		}
		if rel != holds || b != nil {
			h.facts[sighting{rel, a, b}] = true
		}
	}
	for v, t := range s.values {
		if _, ok := v.(*ssa.Phi); ok {
			note(holds, s.leaf(v), t)
		}
	}
	for rel := range relations {
		for _, f := range s.facts[rel] {
			note(rel, f.a, f.b)
		}
	}
	h.paths++
	return h.paths <= freePaths || len(h.facts) > before
}

// runDefers runs the calls that fn has deferred, latest first, until it comes
// to a closure of fn. It binds that one's variables, and returns it to be walked.
func (s *state) runDefers(fn *ssa.Function) *ssa.Function {
	for n := len(s.defers) - 1; n >= 0 && s.defers[n].Parent() == fn; n-- {
		c := s.defers[n]
		s.defers, s.pos = s.defers[:n], c.Pos()
		body := literalOf(c.fn)
		if body == nil || body.Parent() != fn || len(body.Params) != len(c.args) {
			s.call(c)
			continue
		}
		for i, param := range body.Params {
			s.values[param] = c.args[i]
		}
		for i, free := range body.FreeVars {
			s.values[free] = s.get(holds, s.binding(c.fn, i))
		}
		return body
	}
	return nil
}

// isDeferred reports whether instr runs as part of a deferred call.
func (w *walker) isDeferred(instr ssa.Instruction) bool {
	_, direct := instr.(*ssa.Defer)
	return direct || instr.Parent() != w.fn
}

// endsPath reports whether nothing after instr is worth following. The SSA form
// knows the functions that never return, but not the methods of an interface
// such as testing.TB. Nor need a test be correct once it has failed.
func endsPath(instr ssa.Instruction) bool {
	if c, ok := instr.(*ssa.Call); ok {
		switch path, name := calleeOf(c); name {
		case "Fatal", "Fatalf", "Fatalln", "FailNow", "Panic", "Panicf", "Panicln":
			return c.Call.IsInvoke()
		case "Skip", "Skipf", "SkipNow", "Error", "Errorf", "Fail":
			return path == "testing"
		}
	}
	return false
}
