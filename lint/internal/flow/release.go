package flow

import (
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// release interprets a call that ends the life of some values.
func (s *state) release(c call) {
	first, last := c.args[0], c.args[len(c.args)-1]
	switch c.effect {
	case resets:
		s.killOwned(first, c.CallInstruction)
	case abandons:
		s.set(freed, first, nil)
		// Free is how a borrower tells a server or a pool that it keeps the values.
		if from := effectOf(first.value); from != borrows && from != gets {
			s.killOwned(first, c.CallInstruction)
		}
	case puts:
		if !s.has(freed, last) {
			s.killOwned(last, c.CallInstruction)
		}
		s.kill(last, c.CallInstruction)
	case rewinds:
		if s.get(markOf, last) == first {
			s.killOwned(last, c.CallInstruction)
		}
	case frees:
		s.kill(blockOf(c.args[1]), c.CallInstruction)
	}
}

// blockOf strips from t whatever leaves it at the start of a block.
func blockOf(t *term) *term {
	for t = t.start(); t.op == opElem && t.y.isZero(); {
		t = t.x
	}
	return t
}

func (s *state) killOwned(owner *term, by ssa.Instruction) {
	for _, f := range s.facts[ownedBy] {
		if f.b == owner {
			s.kill(f.a, by)
		}
	}
}

// kill releases t, if it is a root, and the blocks of any heap that lies in it.
func (s *state) kill(t *term, by ssa.Instruction) {
	if s.resolve(t).op != opLeaf || s.has(released, t) {
		return
	}
	s.add(released, fact{a: t, at: by})
	s.checkShared(t, by)
	for _, f := range s.facts[ownedBy] {
		if f.b.op == opInside && f.b.root == t {
			s.kill(f.a, by)
		}
	}
}

// realloc releases the old block at once if the error is ignored, and
// otherwise on the branch that finds it nil. A caller that ignores the new
// block expects failure.
func (s *state) realloc(c call) {
	var used [2]bool
	for _, use := range usesOf(c.Value()) {
		if e, ok := use.(*ssa.Extract); ok && len(usesOf(e)) > 0 {
			used[e.Index] = true
		}
	}
	if old := blockOf(c.args[1]); used[0] && used[1] {
		s.add(moving, fact{old, s.result(c.Value(), 1), c.CallInstruction})
	} else if used[0] {
		s.kill(old, c.CallInstruction)
	}
}

func (s *state) settleReallocs() {
	for _, f := range s.facts[moving] {
		if ok, known := s.truth(s.isNil(f.b)); ok && known {
			s.take(moving, f.a)
			s.kill(f.a, f.at)
		}
	}
}

// takeRelease returns the call that released root, or nil. It forgets root, so
// that one mistake is reported once.
func (s *state) takeRelease(root *term) ssa.Instruction {
	by := s.take(released, root)
	if by != nil {
		s.take(ownedBy, root)
	}
	return by
}

// use reports v if the memory that it points at was released.
func (s *state) use(v ssa.Value) { s.useTerm(s.eval(v), v) }

// useText is use for the operations that read a string, but only compare a pointer.
func (s *state) useText(v ssa.Value) {
	if isString(v.Type()) {
		s.use(v)
	}
}

func (s *state) useTerm(t *term, v ssa.Value) {
	if by := s.takeRelease(t.root); by != nil {
		s.reportf(s.pos, "stale", "%s is used after %s; %s", s.nameOf(v, t.root), s.describe(by), s.advice(t.root, by))
	}
}

// useOperands reports the released operands of c, but for those of which the
// callee wants only the address or the length.
func (s *state) useOperands(c call) {
	if path, name := calleeOf(c); path == "runtime" && name == "KeepAlive" {
		return
	}
	s.useTerm(c.fn, c.Common().Value)
	body := bodyOf(c.Common())
	for i, v := range c.operands {
		if i > 0 && c.effect == locates || body != nil && c.effect == unknown && i < len(body.Params) && !isTouched(body.Params[i], 0) {
			continue
		}
		s.useTerm(c.args[i], v)
		if list := c.args[i].root; isVarargs(list.value) && !printsAddress(c.CallInstruction) {
			for _, f := range s.facts[holds] {
				if f.a.x == list {
					s.useTerm(f.b, f.b.maker())
				}
			}
		}
	}
}

// useCaptured reports the released values that the closure t reads from the
// variables it captures.
func (s *state) useCaptured(t *term) {
	body := literalOf(t)
	if body == nil {
		return
	}
	for i, free := range body.FreeVars {
		val, uses := s.get(holds, s.get(holds, s.binding(t, i))), usesOf(free)
		if val == nil || len(uses) == 0 {
			continue
		}
		if load, ok := uses[0].(*ssa.UnOp); ok && isTouched(load, 0) {
			s.useTerm(val, nil)
		}
	}
}

// printsAddress reports whether instr has a format with the verb %p.
func printsAddress(instr ssa.Instruction) bool {
	return slices.ContainsFunc(instr.Operands(nil), func(v *ssa.Value) bool {
		format, ok := (*v).(*ssa.Const)
		return ok && format.Value != nil && format.Value.Kind() == constant.String &&
			strings.Contains(constant.StringVal(format.Value), "%p")
	})
}

// isTouched reports whether a function may do more with v than take its
// length, or treat its address as a number. A parameter that is not used at
// all counts as touched: nothing says that it is meant as an address.
func isTouched(v ssa.Value, depth int) bool {
	uses := usesOf(v)
	return len(uses) == 0 || depth > 8 || slices.ContainsFunc(uses, func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.BinOp:
			return isString(v.Type())
		case *ssa.Convert:
			return !isBasic(use.Type(), types.IsInteger) && (!isPointerShaped(use.Type()) || isTouched(use, depth+1))
		case *ssa.Slice, *ssa.IndexAddr, *ssa.FieldAddr, *ssa.ChangeType, *ssa.MakeInterface:
			return isTouched(use.(ssa.Value), depth+1)
		case *ssa.Store:
			arg, ok := use.Addr.(*ssa.IndexAddr)
			return !ok || !isVarargs(arg.X) || !anyInstr(use.Parent(), printsAddress)
		case *ssa.Call:
			switch builtinName(use) {
			case "len", "cap":
				return false
			case "SliceData", "StringData":
				return isTouched(use, depth+1)
			}
			body, i := bodyOf(&use.Call), slices.Index(use.Call.Args, v)
			return body == nil || i < 0 || isTouched(body.Params[i], depth+1)
		}
		return true
	})
}

// checkTwice reports a Free or a Put of what was already released.
func (s *state) checkTwice(c call) {
	root := c.args[1].root
	if c.effect == puts && c.args[1] != root {
		return
	}
	by := s.takeRelease(root)
	if by == nil {
		return
	}
	verb, fix := "freed", "remove one Free, or set it to nil after the first"
	switch first := effectOf(by); {
	case c.effect == puts:
		verb, fix = "put back", "remove one Put"
	case first == reallocs || first == replaces:
		fix = "free only the slice that " + calleeName(by) + " returned"
	case first == resets || first == abandons:
		fix = "free it before that, or not at all"
	}
	s.reportf(s.pos, "double", "%s is %s twice, first by %s; %s", s.nameOf(c.operands[1], root), verb, s.describe(by), fix)
}

// checkReturn reports results that lead to released memory.
func (s *state) checkReturn(ret *ssa.Return) {
	results := ret.Results
	if n := len(results); n > 0 && s.isFailure(results[n-1]) {
		results = results[n-1:] // the others are not for use
	}
	for _, v := range results {
		for _, root := range s.reach(s.eval(v)) {
			switch by := s.takeRelease(root); {
			case by == nil:
			case s.isDeferred(by):
				s.reportf(s.pos, "escape", "%s is returned past %s; %s, or leave the release to the caller",
					s.nameOf(nil, root), s.describe(by), copyAdvice(root, by, "return"))
			default:
				s.reportf(s.pos, "stale", "%s is returned after %s; %s", s.nameOf(nil, root), s.describe(by), s.advice(root, by))
			}
		}
	}
}

// isFailure reports whether a function's last result is surely an error, or false.
func (s *state) isFailure(last ssa.Value) bool {
	ok := s.eval(last)
	if isError(last.Type()) {
		ok = s.isNil(ok)
	}
	value, known := s.truth(ok)
	return known && !value
}
