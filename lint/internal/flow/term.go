package flow

import (
	"go/constant"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// An op says how a term is built from its parts.
type op uint8

const (
	opLeaf   op = iota // result number index of value, about which nothing else is known
	opConst            // a constant, or the zero value
	opField            // the address of a field of x
	opElem             // the address of element y of x
	opStart            // a view of x that starts where x does, made by the leaf y
	opInside           // a view that starts anywhere in x, made by the leaf y
	opBox              // x, converted to an interface by the leaf y
	opPure             // x tok y, which points at nothing
)

// A term names a value or an address. Terms are interned, so equal terms are
// the same pointer. A struct or array value doubles as the address of its own
// parts, which never change.
type term struct {
	parts
	id       int
	captured bool           // it depends on an unknown value of a captured variable
	root     *term          // the term whose memory this one points into
	constant constant.Value // of an opConst; nil for nil and for a zero aggregate
}

type parts struct {
	op    op
	x, y  *term
	value ssa.Value
	index int
	turn  int // of the block that computed value: in a loop, it is a new one each time
	field *types.Var
	tok   token.Token
	text  string
}

// These stand for operations that Go has no token for, in an opPure.
const (
	tokLen = token.RANGE // the builtin len
	tokKey = token.MAP   // the place in a map where the key x itself is kept
)

// terms interns the terms of one package.
type terms map[parts]*term

func (ts terms) intern(p parts) *term {
	t := ts[p]
	if t == nil {
		t = &term{parts: p, id: len(ts) + 1, captured: p.x != nil && p.x.captured || p.y != nil && p.y.captured}
		t.root = t
		if load, ok := p.value.(*ssa.UnOp); ok {
			_, t.captured = load.X.(*ssa.FreeVar)
		}
		if p.x != nil && p.op != opPure {
			t.root = p.x.root
		}
		ts[p] = t
	}
	return t
}

func (s *state) leaf(v ssa.Value) *term { return s.result(v, 0) }

func (s *state) result(v ssa.Value, i int) *term {
	p := parts{value: v, index: i}
	if instr, ok := v.(ssa.Instruction); ok {
		p.turn = s.visits[instr.Block()].turn
	}
	return s.intern(p)
}

func (ts terms) constant(c constant.Value) *term {
	p := parts{op: opConst}
	if c != nil {
		p.index, p.text = int(c.Kind()), c.ExactString()
	}
	t := ts.intern(p)
	t.constant = c
	return t
}

func (ts terms) null() *term          { return ts.constant(nil) }
func (ts terms) boolean(b bool) *term { return ts.constant(constant.MakeBool(b)) }
func (ts terms) integer(i int) *term  { return ts.constant(constant.MakeInt64(int64(i))) }

func (ts terms) field(x *term, f *types.Var) *term {
	return ts.intern(parts{op: opField, x: x.start(), field: f.Origin()})
}

func (ts terms) elem(x, i *term) *term { return ts.intern(parts{op: opElem, x: x.start(), y: i}) }

// binding returns the address at which a closure keeps its free variable i.
func (ts terms) binding(closure *term, i int) *term { return ts.elem(closure, ts.integer(i)) }

func (ts terms) isNil(t *term) *term { return ts.pure(token.EQL, t, ts.null()) }

// view returns the view of x that the instruction by makes. Views do not nest.
func (s *state) view(o op, x *term, by ssa.Value) *term {
	if x.op == opConst {
		return x
	}
	if x = x.start(); x.op == opInside {
		o, x = opInside, x.x
	}
	return s.intern(parts{op: o, x: x, y: s.leaf(by)})
}

// pure returns x tok y, with every comparison spelled by ==, < and !.
func (ts terms) pure(tok token.Token, x, y *term) *term {
	switch tok {
	case token.NEQ:
		return ts.pure(token.NOT, ts.pure(token.EQL, x, y), nil)
	case token.GEQ:
		return ts.pure(token.NOT, ts.pure(token.LSS, x, y), nil)
	case token.LEQ:
		return ts.pure(token.GEQ, y, x)
	case token.GTR:
		return ts.pure(token.LSS, y, x)
	case token.EQL:
		if y.op != opConst && (x.op == opConst || x.id > y.id) {
			x, y = y, x
		}
	case token.ADD, token.SUB:
		if x.is(constant.Int) && y.is(constant.Int) {
			return ts.constant(constant.BinaryOp(x.constant, tok, y.constant))
		}
	}
	return ts.intern(parts{op: opPure, x: x, y: y, tok: tok})
}

// rebase returns the address that is to dst as addr is to src, which it is within.
func (ts terms) rebase(addr, src, dst *term) *term {
	if addr == src.start() {
		return dst
	}
	p := addr.parts
	p.x = ts.rebase(p.x, src, dst)
	return ts.intern(p)
}

func (t *term) is(k constant.Kind) bool { return t.constant != nil && t.constant.Kind() == k }

func (t *term) isZero() bool { return t.is(constant.Int) && constant.Sign(t.constant) == 0 }

// start strips the wrappers that leave an address as it is.
func (t *term) start() *term {
	for t.op == opStart || t.op == opBox {
		t = t.x
	}
	return t
}

// within reports whether the address t is base or a part of it.
func (t *term) within(base *term) bool {
	for base = base.start(); t != base; t = t.x {
		if t == t.root {
			return false
		}
	}
	return true
}

// maker returns the instruction that made t, if t is a leaf or a view.
func (t *term) maker() ssa.Value {
	if t.op == opStart || t.op == opInside || t.op == opBox {
		return t.y.value
	}
	return t.value
}

// isFresh reports whether t is the root of memory that the function made.
func (t *term) isFresh() bool {
	switch t.value.(type) {
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan, *ssa.MakeClosure:
		return true
	}
	return builtinName(t.value) == "append"
}

// isImmutable reports whether t is a value with parts, rather than an address.
func (t *term) isImmutable() bool {
	_, closure := t.value.(*ssa.MakeClosure)
	return closure || isAggregate(t.typ())
}

func (t *term) typ() types.Type {
	if t.value == nil {
		return types.Typ[types.Invalid]
	}
	return t.value.Type()
}
