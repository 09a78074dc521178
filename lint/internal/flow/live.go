package flow

import (
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// liveness holds, for each block, the values that may still be used once its
// φ-nodes are done.
type liveness []map[ssa.Value]bool

func findLiveness(fn *ssa.Function) liveness {
	live := make(liveness, len(fn.Blocks))
	for i := range live {
		live[i] = map[ssa.Value]bool{}
	}
	var need func(v ssa.Value, b *ssa.BasicBlock)
	need = func(v ssa.Value, b *ssa.BasicBlock) {
		if live[b.Index][v] {
			return
		}
		if def, ok := v.(ssa.Instruction); ok && def.Block() == b {
			if _, phi := v.(*ssa.Phi); phi {
				live[b.Index][v] = true
			}
			return
		}
		live[b.Index][v] = true
		for _, pred := range b.Preds {
			need(v, pred)
		}
	}
	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			if _, debug := instr.(*ssa.DebugRef); debug {
				continue
			}
			_, phi := instr.(*ssa.Phi)
			for i, operand := range instr.Operands(nil) {
				switch (*operand).(type) {
				case nil, *ssa.Const, *ssa.Function, *ssa.Builtin, *ssa.Global:
				default:
					if phi {
						need(*operand, b.Preds[i])
					} else {
						need(*operand, b)
					}
				}
			}
		}
	}
	return live
}

// sweep drops from s what can no longer matter from the block b on, so that
// paths which differ only in their past merge. It returns the leaves still in use.
func (w *walker) sweep(s *state, b *ssa.BasicBlock) []*term {
	fn := b.Parent()
	live := w.live[fn][b.Index]
	// A deferred closure leaves alone the values of the function that runs it.
	isLive := func(v ssa.Value) bool { return v.Parent() != fn || live[v] }
	maps.DeleteFunc(s.values, func(v ssa.Value, _ *term) bool { return !isLive(v) })

	marked := map[*term]bool{}
	mark := func(t *term) {
		t.leaves(func(leaf *term) bool { marked[leaf] = true; return true })
	}
	reachable := func(t *term) bool {
		return t.leaves(func(leaf *term) bool { return marked[leaf] || isLive(leaf.value) })
	}
	for _, t := range s.values {
		mark(t)
	}
	for _, c := range s.defers {
		mark(c.fn)
		for _, arg := range c.args {
			mark(arg)
		}
	}
	matters := func(f fact, d detail) bool {
		switch f.rel {
		case shared, inGlobal:
			return true
		case holds:
			return reachable(f.a.root)
		case moving:
			return reachable(f.a) && reachable(d.val)
		}
		return reachable(f.a) && reachable(f.b)
	}
	for n := -1; n != len(marked); {
		n = len(marked)
		for f, d := range s.facts {
			if matters(f, d) {
				mark(f.a)
				mark(f.b)
				mark(d.val)
			}
		}
	}
	maps.DeleteFunc(s.facts, func(f fact, d detail) bool { return !matters(f, d) })
	return slices.Collect(maps.Keys(marked))
}
