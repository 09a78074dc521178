package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

func (w *walker) eval(s *state, v ssa.Value) *term {
	if c, ok := v.(*ssa.Const); ok {
		return w.constant(c.Value)
	}
	if t := s.values[v]; t != nil {
		return t
	}
	return w.leaf(v)
}

// step interprets one instruction, and returns the states that it may end in.
func (w *walker) step(s *state, instr ssa.Instruction) []*state {
	w.steps++
	if instr.Pos().IsValid() {
		w.pos = instr.Pos()
	}
	switch instr := instr.(type) {
	case *ssa.DebugRef:
		w.learnName(instr)
	case *ssa.Phi: // set on the way into the block
	case *ssa.Call:
		delete(s.values, instr)
		w.call(s, w.evalCall(s, instr))
		if endsPath(instr.Common()) {
			return nil
		}
	case *ssa.Go:
		c := w.evalCall(s, instr)
		w.useOperands(s, c)
		w.useCaptured(s, c.fn)
		w.share(s, instr, append(c.args, c.fn)...)
	case *ssa.Defer:
		if instr.Parent().Synthetic == "" { // else it is in a loop body, and belongs to the enclosing function
			s.defers = slices.DeleteFunc(s.defers, func(c call) bool { return c.CallInstruction == instr })
			s.defers = append(s.defers, w.evalCall(s, instr))
		}
	case *ssa.RunDefers:
		return w.runDefers(s, instr.Parent())
	case *ssa.Return:
		if instr.Parent() == w.fn {
			w.checkReturn(s, instr)
			w.checkGlobals(s)
		}
	case *ssa.Store:
		w.use(s, instr.Addr)
		if _, direct := instr.Addr.(*ssa.Global); direct {
			w.use(s, instr.Val)
		}
		if swept := sweptBy(instr.Addr); swept != nil {
			s.forgetElements(w.eval(s, swept)) // the loop may replace each of them
		}
		w.assign(s, instr, instr.Addr, w.eval(s, instr.Addr), instr.Val)
	case *ssa.MapUpdate:
		w.useText(s, instr.Key)
		key := w.eval(s, instr.Key)
		addr := w.elem(w.eval(s, instr.Map), key)
		w.assign(s, instr, instr.Map, addr, instr.Value)
		w.publish(s, instr, instr.Map, addr, key)
		if s.has(ownedBy, key.root) {
			s.remember(w.elem(addr.x, w.pure(tokKey, key, nil)), key)
		}
	case *ssa.Send:
		if isWait(instr) {
			w.wait(s)
		}
		w.use(s, instr.X)
		w.share(s, instr, w.eval(s, instr.X))
	case *ssa.Select:
		return w.choose(s, instr)
	case *ssa.Panic:
		w.use(s, instr.X)
	case ssa.Value:
		delete(s.values, instr)
		if t := w.compute(s, instr); t != nil {
			s.values[instr] = t
		}
	}
	return []*state{s}
}

// assign stores val at addr, which is dst or one of its elements.
func (w *walker) assign(s *state, at ssa.Instruction, dst ssa.Value, addr *term, val ssa.Value) {
	t := w.eval(s, val)
	w.checkHidden(s, s.get(ownedBy, addr.root), t)
	w.store(s, addr, t, val.Type())
	w.publish(s, at, dst, addr, t)
}

// compute returns the term of v, or nil if v is its own leaf.
func (w *walker) compute(s *state, v ssa.Value) *term {
	switch v := v.(type) {
	case *ssa.Alloc:
		if t := deref(v.Type()); !isAggregate(t) {
			s.remember(w.leaf(v), w.eval(s, ssa.NewConst(nil, t)))
		}
	case *ssa.MakeClosure:
		for i, binding := range v.Bindings {
			s.remember(w.elem(w.leaf(v), w.integer(i)), w.eval(s, binding))
		}
	case *ssa.UnOp:
		switch v.Op {
		case token.MUL:
			w.use(s, v.X)
			return w.load(s, w.eval(s, v.X), v)
		case token.ARROW:
			w.wait(s)
		case token.NOT:
			return w.pure(v.Op, w.eval(s, v.X), nil)
		}
	case *ssa.BinOp:
		w.useText(s, v.X)
		w.useText(s, v.Y)
		if x, y := w.eval(s, v.X), w.eval(s, v.Y); !isString(v.Type()) && x.size+y.size < maxTermSize {
			return w.pure(v.Op, x, y)
		}
	case *ssa.FieldAddr:
		if f := fieldOf(v.X.Type(), v.Field); f != nil {
			return w.field(w.eval(s, v.X), f)
		}
	case *ssa.Field:
		if f := fieldOf(v.X.Type(), v.Field); f != nil {
			return w.load(s, w.field(w.eval(s, v.X), f), v)
		}
	case *ssa.IndexAddr:
		return w.elem(w.eval(s, v.X), w.eval(s, v.Index))
	case *ssa.Index:
		w.use(s, v.X)
		return w.load(s, w.elem(w.eval(s, v.X), w.eval(s, v.Index)), v)
	case *ssa.Lookup:
		w.useText(s, v.Index)
		if !v.CommaOk {
			return w.load(s, w.elem(w.eval(s, v.X), w.eval(s, v.Index)), v)
		}
	case *ssa.Range:
		w.useText(s, v.X)
		s.forgetElements(w.eval(s, v.X)) // the loop may replace each of them
	case *ssa.Slice:
		if v.High != nil {
			s.forgetElements(w.eval(s, v.X)) // they may be cut off
		}
		switch {
		case v.Max != nil && w.eval(s, v.Max).isZero(): // like nil, it leads to nothing
			s.set(equals, w.leaf(v), w.null())
		case v.Low == nil || w.eval(s, v.Low).isZero():
			return w.view(opStart, w.eval(s, v.X), v)
		default:
			return w.view(opInside, w.eval(s, v.X), v)
		}
	case *ssa.Extract:
		if v.Index == 0 {
			return w.eval(s, v.Tuple)
		}
		return w.result(v.Tuple, v.Index)
	case *ssa.ChangeType:
		return w.eval(s, v.X)
	case *ssa.ChangeInterface:
		return w.eval(s, v.X)
	case *ssa.SliceToArrayPointer:
		return w.eval(s, v.X)
	case *ssa.Convert:
		if isPointerShaped(v.Type()) && isPointerShaped(v.X.Type()) {
			return w.eval(s, v.X)
		}
		if isString(v.Type()) || isString(v.X.Type()) {
			w.use(s, v.X)
		}
	case *ssa.MakeInterface:
		x := w.eval(s, v.X)
		if x.op != opConst && isPointerShaped(v.X.Type()) {
			return x
		}
		return w.intern(parts{op: opBox, x: x, y: w.leaf(v)})
	case *ssa.TypeAssert:
		return w.unbox(s, v)
	}
	return nil
}

func (w *walker) unbox(s *state, v *ssa.TypeAssert) *term {
	x := w.eval(s, v.X)
	switch {
	case types.IsInterface(v.AssertedType) || isPointerShaped(v.AssertedType):
		return x
	case x.op == opBox:
		return x.x
	case s.has(ownedBy, x): // from arena.Box: the assertion copies the value out
		w.use(s, v.X)
		return s.get(holds, x)
	}
	return nil
}

// endsPath reports whether nothing after c is worth following. The SSA form
// knows the functions that never return, but not the methods of an interface
// such as testing.TB. Nor need a test be correct once it has failed.
func endsPath(c *ssa.CallCommon) bool {
	if callee := calleeOf(c); callee != nil {
		switch callee.Name() {
		case "Fatal", "Fatalf", "Fatalln", "FailNow", "Panic", "Panicf", "Panicln":
			return c.IsInvoke()
		case "Skip", "Skipf", "SkipNow", "Error", "Errorf", "Fail":
			return pathOf(callee) == "testing"
		}
	}
	return false
}

// runDefers runs the calls that fn has deferred, latest first.
func (w *walker) runDefers(s *state, fn *ssa.Function) (exits []*state) {
	n := len(s.defers) - 1
	if n < 0 || s.defers[n].Parent() != fn {
		return []*state{s}
	}
	c := s.defers[n]
	s.defers = s.defers[:n]

	defer func(was bool) { w.deferred = was }(w.deferred)
	w.deferred, w.pos = true, c.Pos()
	body := literalOf(c.fn)
	if body == nil || slices.Contains(w.walking, body) || len(body.Params) != len(c.args) {
		w.call(s, c)
		return w.runDefers(s, fn)
	}
	w.age(s, func(t *term) bool { // the closure may have run before
		instr, ok := t.value.(ssa.Instruction)
		return ok && instr.Parent() == body
	})
	for i, param := range body.Params {
		s.values[param] = c.args[i]
	}
	for i, free := range body.FreeVars {
		if cell := s.get(holds, w.elem(c.fn, w.integer(i))); cell != nil {
			s.values[free] = cell
		}
	}
	for _, s := range w.walk(body, s) {
		if len(exits) < maxStates {
			exits = append(exits, w.runDefers(s, fn)...)
		}
	}
	return exits
}

// literalOf returns the function literal that t is, or nil.
func literalOf(t *term) *ssa.Function {
	v := t.value
	if closure, ok := v.(*ssa.MakeClosure); ok {
		v = closure.Fn
	}
	if fn, ok := v.(*ssa.Function); ok && fn.Parent() != nil {
		return fn
	}
	return nil
}
