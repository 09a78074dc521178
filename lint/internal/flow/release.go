package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// release interprets a call that ends the life of some values.
func (w *walker) release(s *state, c call, e effect) {
	d := detail{at: c.CallInstruction, deferred: w.deferred}
	switch e {
	case resets:
		if apiName(c.Common()) == "arena.Arena.Free" {
			s.set(freed, c.args[0], nil)
			// Free is how a borrower tells a server or a pool that it keeps the values.
			if from := madeBy(c.args[0]); from == borrows || from == gets {
				return
			}
		}
		w.killOwned(s, c.args[0], d)
	case puts:
		if !s.has(freed, c.args[1]) {
			w.killOwned(s, c.args[1], d)
		}
		if a := c.args[1]; a.op == opLeaf {
			w.kill(s, a, d)
		}
	case rewinds:
		for _, f := range s.all(madePast) {
			if f.b == c.args[1] && s.get(markOf, f.b) == c.args[0] {
				w.kill(s, f.a, d)
			}
		}
	case frees:
		if b := blockOf(c.args[1]); b != nil {
			w.kill(s, b, d)
		}
	}
}

// blockOf returns the root that t starts, or nil if t is not at a root's start.
func blockOf(t *term) *term {
	for t = t.start(); t.op == opElem && t.y.isZero(); {
		t = t.x
	}
	if t.op != opLeaf {
		return nil
	}
	return t
}

func (w *walker) killOwned(s *state, owner *term, d detail) {
	for _, f := range s.all(ownedBy) {
		if s.facts[f].val == owner {
			w.kill(s, f.a, d)
		}
	}
}

// kill releases root, and the blocks of any heap that lies in it.
func (w *walker) kill(s *state, root *term, d detail) {
	if s.has(released, root) || s.resolve(root).op == opConst {
		return
	}
	s.facts[fact{rel: released, a: root}] = d
	w.checkShared(s, root, d)
	for _, f := range s.all(ownedBy) {
		if owner := s.facts[f].val; owner.op == opInside && owner.root == root {
			w.kill(s, f.a, d)
		}
	}
}

// realloc releases the old block at once if the error is ignored, and
// otherwise on the branch that finds it nil. A caller that ignores the new
// block expects failure.
func (w *walker) realloc(s *state, c call) {
	var used [2]bool
	for _, use := range usesOf(c.Value()) {
		if e, ok := use.(*ssa.Extract); ok && len(usesOf(e)) > 0 {
			used[e.Index] = true
		}
	}
	switch old := blockOf(c.args[1]); {
	case old == nil || !used[0]:
	case used[1]:
		s.facts[fact{rel: moving, a: old}] = detail{val: w.result(c.Value(), 1), at: c.CallInstruction}
	default:
		w.kill(s, old, detail{at: c.CallInstruction})
	}
}

func (w *walker) settleReallocs(s *state) {
	for _, f := range s.all(moving) {
		d := s.facts[f]
		if ok, known := s.truth(w.pure(token.EQL, d.val, w.null())); known {
			delete(s.facts, f)
			if ok {
				w.kill(s, f.a, detail{at: d.at})
			}
		}
	}
}

// takeRelease returns how root was released, if it was. It forgets root, so
// that one mistake is reported once.
func (s *state) takeRelease(root *term) (detail, bool) {
	d, ok := s.facts[fact{rel: released, a: root}]
	if ok {
		delete(s.facts, fact{rel: released, a: root})
		delete(s.facts, fact{rel: ownedBy, a: root})
	}
	return d, ok
}

// use reports v if the memory that it points at was released.
func (w *walker) use(s *state, v ssa.Value) { w.useTerm(s, w.eval(s, v), v) }

// useText is use for the operations that read a string, but only compare a pointer.
func (w *walker) useText(s *state, v ssa.Value) {
	if isString(v.Type()) {
		w.use(s, v)
	}
}

func (w *walker) useTerm(s *state, t *term, v ssa.Value) {
	if d, ok := s.takeRelease(t.root); ok {
		w.reportf(w.pos, "stale", "%s is used after %s; %s", w.nameOf(v, t.root), w.describe(d), advice(t.root, d))
	}
}

// useOperands reports the released operands of c, but for those of which the
// callee wants only the address or the length.
func (w *walker) useOperands(s *state, c call) {
	common := c.Common()
	if callee := calleeOf(common); pathOf(callee) == "runtime" && callee.Name() == "KeepAlive" {
		return
	}
	w.useTerm(s, c.fn, common.Value)
	body := bodyOf(common)
	for i, v := range operandsOf(common) {
		if i > 0 && effectOf(common) == locates {
			break
		}
		if body != nil && effectOf(common) == unknown && i < len(body.Params) && !isTouched(body.Params[i], 0) {
			continue
		}
		w.useTerm(s, c.args[i], v)
		if isVarargs(c.args[i].root.value) && !printsAddress(common) {
			for _, f := range s.all(holds) {
				if val := s.facts[f].val; f.a.x == c.args[i].root {
					w.useTerm(s, val, val.maker())
				}
			}
		}
	}
}

// useCaptured reports the released values that the closure t reads from the
// variables it captures.
func (w *walker) useCaptured(s *state, t *term) {
	body := literalOf(t)
	if body == nil {
		return
	}
	for i, free := range body.FreeVars {
		val := s.get(holds, s.get(holds, w.elem(t, w.integer(i))))
		uses := usesOf(free)
		if val == nil || len(uses) == 0 {
			continue
		}
		if load, ok := uses[0].(*ssa.UnOp); ok && isTouched(load, 0) {
			w.useTerm(s, val, nil)
		}
	}
}

// printsAddress reports whether c has a format with the verb %p.
func printsAddress(c *ssa.CallCommon) bool {
	return slices.ContainsFunc(c.Args, func(v ssa.Value) bool {
		format, ok := v.(*ssa.Const)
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
			c := variadicCallOf(use.Addr)
			return c == nil || !printsAddress(c)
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

// variadicCallOf returns the call whose variadic arguments addr is one of, or nil.
func variadicCallOf(addr ssa.Value) *ssa.CallCommon {
	if elem, ok := addr.(*ssa.IndexAddr); ok && isVarargs(elem.X) {
		for _, use := range usesOf(elem.X) {
			if list, ok := use.(*ssa.Slice); ok {
				for _, use := range usesOf(list) {
					if c, ok := use.(ssa.CallInstruction); ok {
						return c.Common()
					}
				}
			}
		}
	}
	return nil
}

// checkTwice reports a Free or a Put of what was already released.
func (w *walker) checkTwice(s *state, c call) {
	root := c.args[1].root
	if effectOf(c.Common()) == puts && c.args[1] != root {
		return
	}
	d, ok := s.takeRelease(root)
	if !ok {
		return
	}
	name := w.nameOf(operandsOf(c.Common())[1], root)
	if effectOf(c.Common()) == puts {
		w.reportf(w.pos, "double", "%s is put back twice, first by %s; remove one Put", name, w.describe(d))
		return
	}
	fix := "remove one Free, or set it to nil after the first"
	switch d.effect() {
	case reallocs, replaces:
		fix = "free only the slice that " + calleeOf(d.call()).Name() + " returned"
	case resets:
		fix = "free it before that, or not at all"
	}
	w.reportf(w.pos, "double", "%s is freed twice, first by %s; %s", name, w.describe(d), fix)
}

// checkReturn reports results that lead to released memory.
func (w *walker) checkReturn(s *state, ret *ssa.Return) {
	results := ret.Results
	if n := len(results); n > 0 && w.isFailure(s, results[n-1]) {
		results = results[n-1:] // the others are not for use
	}
	for _, v := range results {
		for _, root := range s.reach(w.eval(s, v)) {
			d, ok := s.takeRelease(root)
			switch {
			case ok && d.deferred:
				w.reportf(w.pos, "escape", "%s is returned past %s; %s, or leave the release to the caller",
					w.nameOf(nil, root), w.describe(d), copyAdvice(root, d, "return"))
			case ok:
				w.reportf(w.pos, "stale", "%s is returned after %s; %s", w.nameOf(nil, root), w.describe(d), advice(root, d))
			}
		}
	}
}

// isFailure reports whether a function's last result is surely an error, or false.
func (w *walker) isFailure(s *state, last ssa.Value) bool {
	ok := w.eval(s, last)
	if isError(last.Type()) {
		ok = w.pure(token.EQL, ok, w.null())
	} else if !isBasic(last.Type(), types.IsBoolean) {
		return false
	}
	value, known := s.truth(ok)
	return known && !value
}

func (d detail) call() *ssa.CallCommon { return d.at.(ssa.CallInstruction).Common() }

func (d detail) effect() effect { return effectOf(d.call()) }

// isOfArena reports whether the release d is one of package arena.
func (d detail) isOfArena() bool { return strings.HasPrefix(apiName(d.call()), "arena.") }
