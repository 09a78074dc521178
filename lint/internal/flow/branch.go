package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// branch returns the state after one outcome of a test, or nil if that outcome
// is not to be followed.
func (w *walker) branch(s *state, test *ssa.If, taken bool) *state {
	to := test.Block().Succs[0]
	if !taken {
		to = test.Block().Succs[1]
	}
	cond := w.eval(s, test.Cond)
	if value, known := s.truth(cond); known && value != taken || !known && w.isForgotten(cond) && releases(to) {
		return nil
	}
	s = s.clone()
	w.assume(s, cond, taken)
	if err := matchedError(test.Cond, taken); err != nil {
		w.assume(s, w.pure(token.EQL, w.eval(s, err), w.null()), false)
	}
	w.settleReallocs(s)
	return s
}

// isForgotten reports whether a deferred closure tests a captured variable whose
// value was lost, such as a flag that another closure may set. To guess that it
// asks for a release would be to report on a missing fact.
func (w *walker) isForgotten(cond *term) bool {
	return w.deferred && !cond.leaves(func(leaf *term) bool {
		load, ok := leaf.value.(*ssa.UnOp)
		if !ok || load.Parent() == w.fn {
			return true
		}
		_, captured := load.X.(*ssa.FreeVar)
		return !captured
	})
}

// releases reports whether b is one arm of a test, and releases something.
func releases(b *ssa.BasicBlock) bool {
	return len(b.Preds) == 1 && slices.ContainsFunc(b.Instrs, func(instr ssa.Instruction) bool {
		c, ok := instr.(*ssa.Call)
		return ok && effectOf(&c.Call).isRelease()
	})
}

// matchedError returns the error that an outcome of cond shows to be a sentinel
// or of some type, and so not nil. If there is none, it returns nil.
func matchedError(cond ssa.Value, taken bool) ssa.Value {
	switch cond := cond.(type) {
	case *ssa.Call:
		if callee := calleeOf(&cond.Call); taken && pathOf(callee) == "errors" && len(cond.Call.Args) == 2 {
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
		if branch, ok := pred.Instrs[len(pred.Instrs)-1].(*ssa.If); ok {
			cond, ok := branch.Cond.(*ssa.BinOp)
			if ok && (isCounter(cond.X) || isCounter(cond.Y)) &&
				(cond.Op == token.EQL && pred.Succs[0] == b || cond.Op == token.NEQ && pred.Succs[1] == b) {
				return true
			}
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
