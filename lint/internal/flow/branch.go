package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// branch follows one outcome of a test, unless it is ruled out.
func (s *state) branch(test *ssa.If, taken bool, to *ssa.BasicBlock) {
	cond := s.eval(test.Cond)
	value, known := s.truth(cond)
	if known && value != taken {
		return
	}
	// A deferred closure may test a variable whose value was lost, such as a flag that
	// another closure sets. To guess that it asks for a release would be to report on a missing fact.
	if !known && cond.captured && s.isDeferred(test) && releases(to) {
		return
	}
	s = s.clone()
	s.assume(cond, taken)
	if err := matchedError(test.Cond, taken); err != nil {
		s.assume(s.isNil(s.eval(err)), false)
	}
	s.settleReallocs()
	s.enter(test.Block(), to)
}

// releases reports whether b is one arm of a test, and releases something.
func releases(b *ssa.BasicBlock) bool {
	return len(b.Preds) == 1 && slices.ContainsFunc(b.Instrs, func(instr ssa.Instruction) bool {
		return effectOf(instr).isRelease()
	})
}

// matchedError returns the error that an outcome of cond shows to be a sentinel
// or of some type, and so not nil. If there is none, it returns nil.
func matchedError(cond ssa.Value, taken bool) ssa.Value {
	switch cond := cond.(type) {
	case *ssa.Call:
		if path, _ := calleeOf(cond); taken && path == "errors" && len(cond.Call.Args) == 2 {
			return cond.Call.Args[0]
		}
	case *ssa.BinOp:
		if isError(cond.X.Type()) && globalOf(cond.Y) != nil && taken == (cond.Op == token.EQL) {
			return cond.X
		}
	}
	return nil
}

// leavesOneTurn reports whether going to the block to leaves a branch such as
// "if i == last", on a loop's counter, in which the block at lies. Such a
// branch is taken on one turn, and it takes arithmetic to know what follows.
func leavesOneTurn(at, to *ssa.BasicBlock) bool {
	for b := at; b != nil && at.Parent() == to.Parent() && !b.Dominates(to); b = b.Idom() {
		if len(b.Preds) != 1 {
			continue
		}
		pred := b.Preds[0]
		if cond := comparisonOf(pred); (isCounter(cond.X) || isCounter(cond.Y)) &&
			(cond.Op == token.EQL && pred.Succs[0] == b || cond.Op == token.NEQ && pred.Succs[1] == b) {
			return true
		}
	}
	return false
}

// isCounter reports whether v is a loop's counter, give or take an offset.
func isCounter(v ssa.Value) bool {
	from := func(v ssa.Value) ssa.Value {
		if sum, ok := v.(*ssa.BinOp); ok && (sum.Op == token.ADD || sum.Op == token.SUB) {
			return sum.X
		}
		return v
	}
	phi, ok := from(v).(*ssa.Phi)
	return ok && isBasic(phi.Type(), types.IsInteger) &&
		slices.ContainsFunc(phi.Edges, func(e ssa.Value) bool { return e != phi && from(e) == phi })
}

// countsFew reports whether b ends by comparing a loop's counter with a small constant.
func countsFew(b *ssa.BasicBlock) bool {
	cond := comparisonOf(b)
	bound, ok := cond.Y.(*ssa.Const)
	return ok && bound.Value != nil && isCounter(cond.X) && constant.Compare(bound.Value, token.LEQ, constant.MakeInt64(shortLoop))
}

// comparisonOf returns the comparison on which b branches, or an empty one.
func comparisonOf(b *ssa.BasicBlock) *ssa.BinOp {
	if test, ok := b.Instrs[len(b.Instrs)-1].(*ssa.If); ok {
		if cond, ok := test.Cond.(*ssa.BinOp); ok {
			return cond
		}
	}
	return new(ssa.BinOp)
}

// sweptBy returns the slice or array of which addr is in an element that a loop's
// counter selects, or nil.
func sweptBy(addr ssa.Value) ssa.Value {
	switch addr := addr.(type) {
	case *ssa.FieldAddr:
		return sweptBy(addr.X)
	case *ssa.IndexAddr:
		if isCounter(addr.Index) {
			return addr.X
		}
		return sweptBy(addr.X)
	}
	return nil
}
