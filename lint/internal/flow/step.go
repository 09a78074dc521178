package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

func (s *state) eval(v ssa.Value) *term {
	if c, ok := v.(*ssa.Const); ok {
		return s.constant(c.Value)
	}
	if t := s.values[v]; t != nil {
		return t
	}
	return s.leaf(v)
}

// step interprets an instruction that does not decide where the path goes.
func (s *state) step(instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.DebugRef:
		s.learnName(instr)
	case *ssa.Phi: // set on the way into the block
	case *ssa.Call:
		delete(s.values, instr)
		s.call(s.evalCall(instr))
	case *ssa.Go:
		c := s.evalCall(instr)
		s.useOperands(c)
		s.useCaptured(c.fn)
		s.share(instr, append(c.args, c.fn)...)
	case *ssa.Defer:
		if instr.Parent().Synthetic == "" { // else it is in a loop body, and belongs to the enclosing function
			s.defers = slices.DeleteFunc(s.defers, func(c call) bool { return c.CallInstruction == instr })
			s.defers = append(s.defers, s.evalCall(instr))
		}
	case *ssa.Store:
		s.use(instr.Addr)
		if _, direct := instr.Addr.(*ssa.Global); direct {
			s.use(instr.Val)
		}
		if swept := sweptBy(instr.Addr); swept != nil {
			s.forgetElements(s.eval(swept)) // the loop may replace each of them
		}
		s.assign(instr, s.eval(instr.Addr), instr.Val)
	case *ssa.MapUpdate:
		s.useText(instr.Key)
		key := s.eval(instr.Key)
		addr := s.elem(s.eval(instr.Map), key)
		s.assign(instr, addr, instr.Value)
		s.publish(instr, addr, key)
		if s.has(ownedBy, key.root) {
			s.remember(s.elem(addr.x, s.pure(tokKey, key, nil)), key)
		}
	case *ssa.Send:
		if isWait(instr) {
			s.wait()
		}
		s.use(instr.X)
		s.share(instr, s.eval(instr.X))
	case *ssa.Panic:
		s.use(instr.X)
	case ssa.Value:
		s.values[instr] = s.compute(instr)
	}
}

func (s *state) assign(at ssa.Instruction, addr *term, val ssa.Value) {
	t := s.eval(val)
	s.checkHidden(addr, t)
	s.store(addr, t, val.Type())
	s.publish(at, addr, t)
}

// compute returns the term of v, or nil if v is its own leaf.
func (s *state) compute(v ssa.Value) *term {
	switch v := v.(type) {
	case *ssa.Alloc:
		if t := deref(v.Type()); !isAggregate(t) {
			s.remember(s.leaf(v), s.eval(ssa.NewConst(nil, t)))
		}
	case *ssa.MakeClosure:
		for i, binding := range v.Bindings {
			s.remember(s.binding(s.leaf(v), i), s.eval(binding))
		}
	case *ssa.UnOp:
		switch v.Op {
		case token.MUL:
			s.use(v.X)
			return s.load(s.eval(v.X), v)
		case token.ARROW:
			s.wait()
		case token.NOT:
			return s.pure(v.Op, s.eval(v.X), nil)
		}
	case *ssa.BinOp:
		s.useText(v.X)
		s.useText(v.Y)
		if !isString(v.Type()) {
			return s.pure(v.Op, s.eval(v.X), s.eval(v.Y))
		}
	case *ssa.FieldAddr:
		if f := fieldOf(v.X.Type(), v.Field); f != nil {
			return s.field(s.eval(v.X), f)
		}
	case *ssa.Field:
		if f := fieldOf(v.X.Type(), v.Field); f != nil {
			return s.load(s.field(s.eval(v.X), f), v)
		}
	case *ssa.IndexAddr:
		return s.elem(s.eval(v.X), s.eval(v.Index))
	case *ssa.Index:
		s.use(v.X)
		return s.load(s.elem(s.eval(v.X), s.eval(v.Index)), v)
	case *ssa.Lookup:
		s.useText(v.Index)
		if !v.CommaOk {
			return s.load(s.elem(s.eval(v.X), s.eval(v.Index)), v)
		}
	case *ssa.Range:
		s.useText(v.X)
		s.forgetElements(s.eval(v.X)) // the loop may replace each of them
	case *ssa.Slice:
		if v.High != nil {
			s.forgetElements(s.eval(v.X)) // they may be cut off
		}
		switch {
		case v.Max != nil && s.eval(v.Max).isZero(): // like nil, it leads to nothing
			s.set(equals, s.leaf(v), s.null())
		case v.Low == nil || s.eval(v.Low).isZero():
			return s.view(opStart, s.eval(v.X), v)
		default:
			return s.view(opInside, s.eval(v.X), v)
		}
	case *ssa.Extract:
		if v.Index == 0 {
			return s.eval(v.Tuple)
		}
		return s.result(v.Tuple, v.Index)
	case *ssa.ChangeType:
		return s.eval(v.X)
	case *ssa.ChangeInterface:
		return s.eval(v.X)
	case *ssa.SliceToArrayPointer:
		return s.eval(v.X)
	case *ssa.Convert:
		if isPointerShaped(v.Type()) && isPointerShaped(v.X.Type()) {
			return s.eval(v.X)
		}
		if isString(v.Type()) || isString(v.X.Type()) {
			s.use(v.X)
		}
	case *ssa.MakeInterface:
		x := s.eval(v.X)
		if x.op != opConst && isPointerShaped(v.X.Type()) {
			return x
		}
		return s.intern(parts{op: opBox, x: x, y: s.leaf(v)})
	case *ssa.TypeAssert:
		return s.unbox(v)
	}
	return nil
}

func (s *state) unbox(v *ssa.TypeAssert) *term {
	x := s.eval(v.X)
	switch {
	case types.IsInterface(v.AssertedType) || isPointerShaped(v.AssertedType):
		return x
	case x.op == opBox:
		return x.x
	case s.has(ownedBy, x): // from arena.Box: the assertion copies the value out
		s.use(v.X)
		return s.get(holds, x)
	}
	return nil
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
