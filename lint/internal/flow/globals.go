package flow

import (
	"go/token"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// changeGlobals interprets what an unknown call does to the values in globals.
func (s *state) changeGlobals(c call) {
	body := bodyOf(c.Common())
	path, name := calleeOf(c)
	s.forget(inGlobal, func(f fact) bool { // the callee may take the value out again
		return name == "" && body == nil && !isCancel(c.Common()) ||
			mayRun(body, func(instr ssa.Instruction) bool { return changedGlobal(instr) == changedGlobal(f.at) })
	})
	if path == "sync" || path == "sync/atomic" {
		s.retract(changedGlobal(c.CallInstruction))
		if name == "Store" || name == "Swap" || name == "LoadOrStore" {
			for _, val := range c.args[1:] {
				s.publish(c.CallInstruction, c.args[0], val)
			}
		}
	}
}

// globalOf returns the global that v is reached from, or nil.
func globalOf(v ssa.Value) *ssa.Global {
	switch v := v.(type) {
	case *ssa.Global:
		return v
	case *ssa.FieldAddr:
		return globalOf(v.X)
	case *ssa.IndexAddr:
		return globalOf(v.X)
	case *ssa.Slice:
		return globalOf(v.X)
	case *ssa.Lookup:
		return globalOf(v.X)
	case *ssa.UnOp:
		if v.Op == token.MUL {
			return globalOf(v.X)
		}
	}
	return nil
}

// changedGlobal returns the global in which instr overwrites something, or nil.
func changedGlobal(instr ssa.Instruction) *ssa.Global {
	switch instr := instr.(type) {
	case *ssa.Store:
		return globalOf(instr.Addr)
	case *ssa.MapUpdate:
		return globalOf(instr.Map)
	case ssa.CallInstruction:
		if args := instr.Common().Args; len(args) > 0 && overwriting.MatchString(calleeName(instr)+builtinName(instr)) {
			return globalOf(args[0])
		}
	}
	return nil
}

// overwriting matches the names of functions that are taken to change their first operand.
var overwriting = regexp.MustCompile(`(?i)store|swap|delete|clear`)

// publish records that at stored val at addr, if that lies in a global.
func (s *state) publish(at ssa.Instruction, addr, val *term) {
	if g := changedGlobal(at); g != nil && !s.isSink(g) {
		for _, root := range s.reach(val) {
			s.add(inGlobal, fact{root, addr, at})
		}
	}
}

// isSink reports whether g exists to keep a benchmark's results from being
// optimized away: it is declared in a test and never read.
func (s *state) isSink(g *ssa.Global) bool {
	return !s.writes.read[g] && strings.HasSuffix(s.pkg.Prog.Fset.Position(g.Pos()).Filename, "_test.go")
}

// retract forgets what was stored in g, which may be nil.
func (s *state) retract(g *ssa.Global) {
	s.forget(inGlobal, func(f fact) bool { return changedGlobal(f.at) == g })
}

// checkGlobals reports, at a return, what a deferred release left in globals.
func (s *state) checkGlobals() {
	for _, f := range s.facts[inGlobal] {
		if by := s.find(released, f.a).at; by != nil && s.isDeferred(by) {
			s.reportf(f.at.Pos(), "escape", "%s is stored in the global %s past %s; %s",
				s.nameOf(nil, f.a), changedGlobal(f.at).Name(), s.describe(by), copyAdvice(f.a, by, "store"))
		}
	}
}
