package flow

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A call is a call with its operands evaluated.
type call struct {
	ssa.CallInstruction
	effect   effect
	fn       *term
	operands []ssa.Value
	args     []*term // one for each operand
}

func (s *state) evalCall(instr ssa.CallInstruction) call {
	c := call{instr, effectOf(instr), s.eval(instr.Common().Value), operandsOf(instr.Common()), nil}
	for _, v := range c.operands {
		c.args = append(c.args, s.eval(v))
	}
	return c
}

// operand returns the first operand of c whose type is wanted, or nil.
func (c call) operand(wanted func(types.Type) bool) *term {
	if i := slices.IndexFunc(c.operands, func(v ssa.Value) bool { return wanted(v.Type()) }); i >= 0 {
		return c.args[i]
	}
	return nil
}

// call interprets c, which may be a deferred call.
func (s *state) call(c call) {
	if name := builtinName(c); name != "" {
		s.builtin(c, name)
		return
	}
	if c.effect == frees || c.effect == puts {
		s.checkTwice(c)
	}
	s.useOperands(c)
	switch {
	case c.effect == unknown:
		s.opaque(c)
	case c.effect == keeps:
		s.keep(c.args[1])
	case c.effect.isRelease():
		s.release(c)
	case c.Value() != nil:
		s.produce(c, s.leaf(c.Value()))
	}
}

// produce interprets a call into Quarry that has the result r.
func (s *state) produce(c call, r *term) {
	first, last := c.args[0], c.args[len(c.args)-1]
	switch c.effect {
	case allocates:
		s.allocate(r, first)
	case allocatesLen:
		s.allocateUnlessEmpty(r, first, c.args[1])
	case allocatesCap:
		s.allocateUnlessEmpty(r, first, last)
		if c.args[1] != last {
			s.set(roomy, r, nil)
		}
	case copies, boxes:
		if t := c.operands[1].Type(); c.effect == boxes && (isPointerShaped(t) || is[*types.Interface](t)) {
			s.values[c.Value()] = last
			return
		}
		s.allocate(r, first)
		s.checkHidden(r, last)
		s.store(r, last, c.operands[1].Type())
	case grows, appends:
		if old := c.args[1]; s.hasRoom(old) && s.get(ownedBy, old.root) != s.source(first) && s.isNew(old.root) {
			r = s.view(opStart, old, c.Value())
			s.values[c.Value()] = r
		} else {
			s.allocate(r, first)
		}
		if c.effect == appends {
			s.fill(r, last, c.args[1])
		}
	case collects:
		s.allocate(r, first)
		s.fill(r, last)
	case decodes:
		s.decode(c)
	case inserts:
		vals := c.args[1:]
		if c.Common().Signature().Variadic() {
			vals = s.contents(last)
		}
		s.checkHidden(first, vals...)
	case views:
		s.values[c.Value()] = s.view(opInside, first, c.Value())
	case wraps:
		if h := c.operand(isAllocator); h != nil {
			s.set(drawsOn, r, s.source(h))
		} else if a := c.operand(isArena); a != nil {
			s.set(drawsOn, r, a) // not its source, since a fork has marks of its own
		}
	case creates, gets:
		if s.asksForUntraced(last) {
			s.set(untraced, r, nil)
		}
	case forks:
		if s.resolve(first).op == opConst { // a nil arena's fork is nil
			s.values[c.Value()] = s.null()
			return
		}
		// The fork and its values belong to the parent, but the parent's marks do not cover them.
		s.set(drawsOn, r, s.source(first))
		s.set(ownedBy, r, s.source(first))
	case marks:
		s.set(markOf, r, first)
	case replaces:
		s.kill(blockOf(last), c.CallInstruction)
		s.allocate(r, first)
	case reallocs:
		s.realloc(c)
		s.allocate(r, first)
	}
}

// source returns the allocator under the wrappers of a, or the arena that a is a fork of.
func (s *state) source(a *term) *term { return cmp.Or(s.get(drawsOn, a), a) }

func (s *state) allocate(r, from *term) {
	if s.resolve(from).op == opConst { // a nil arena is the Go heap
		return
	}
	s.set(ownedBy, r, s.source(from))
	for _, f := range s.facts[markOf] {
		if f.b == from {
			s.add(ownedBy, fact{a: r, b: f.a})
		}
	}
}

// allocateUnlessEmpty treats a result of size 0 like nil: it leads to nothing.
func (s *state) allocateUnlessEmpty(r, from, size *term) {
	if s.resolve(size).isZero() {
		s.set(equals, r, s.null())
	} else {
		s.allocate(r, from)
	}
}

// fill records that the elements of src are added to the slice dst, which also has
// those of any old slice. Their indexes are not known.
func (s *state) fill(dst, src *term, old ...*term) {
	s.checkHidden(dst, s.contents(src)...)
	for _, from := range append(old, src) {
		for _, val := range s.contents(from) {
			if val.root.op == opLeaf {
				s.remember(s.elem(dst, val), val)
			}
		}
	}
}

func (s *state) builtin(c call, name string) {
	v := c.Value() // nil if the call is deferred
	switch name {
	case "len":
		// A map or a channel changes its length under the same name.
		if t := c.operands[0].Type(); is[*types.Slice](t) || isString(t) {
			s.values[v] = s.pure(tokLen, c.args[0], nil)
		}
	case "recover": // only paths that do not panic are followed
		if v != nil {
			s.values[v] = s.null()
		}
	case "Slice", "SliceData", "String", "StringData":
		s.values[v] = s.view(opStart, c.args[0], v)
	case "Add":
		s.values[v] = s.view(opInside, c.args[0], v)
	case "append":
		s.useOperands(c)
		r := s.leaf(v)
		if s.has(ownedBy, c.args[0].root) && s.hasRoom(c.args[0]) {
			r = s.view(opStart, c.args[0], v)
			s.values[v] = r
		}
		s.fill(r, c.args[1], c.args[0])
	case "copy", "clear", "delete":
		s.useOperands(c)
		dst := c.args[0]
		s.forgetElements(dst)
		s.retract(globalOf(c.operands[0]))
		if name == "copy" {
			s.fill(dst, c.args[1])
		}
	case "print", "println", "min", "max":
		for _, arg := range c.operands {
			s.useText(arg)
		}
	}
}

// hasRoom reports whether an append is likely to leave the slice t where it is.
func (s *state) hasRoom(t *term) bool {
	switch maker := t.maker().(type) {
	case *ssa.Slice:
		if maker.High != nil {
			return maker.Max == nil
		}
	case *ssa.MakeSlice:
		return maker.Len != maker.Cap
	case *ssa.Call:
		if t.op == opStart { // an earlier append found room
			return builtinName(maker) == "append" || effectOf(maker) != unknown
		}
	}
	return s.has(roomy, t.root)
}

// opaque interprets a call whose effect is not known.
func (s *state) opaque(c call) {
	body := bodyOf(c.Common())
	if len(s.facts[untraced]) > 0 && (c.operand(isArena) != nil || mayRun(body, isKeep)) {
		for _, arg := range c.args { // the callee may give them to Keep
			s.markKept(arg)
		}
	}

	// A function of another package reaches this one's memory through its
	// operands, unless it calls back or lets another goroutine run.
	path, name := calleeOf(c)
	if body != nil || name == "" || c.Common().IsInvoke() || path == "sync" || c.operand(is[*types.Signature]) != nil {
		s.clobber()
	}
	if body == nil {
		s.forget(holds, func(f fact) bool {
			byReflection := f.a.op == opField && f.a.field.Exported() && !f.a.root.isImmutable()
			return slices.ContainsFunc(c.args, f.a.within) && (byReflection || s.writes.mayChange(f.a, s.fn))
		})
	}
	if isWait(c.CallInstruction) || len(s.facts[shared]) > 0 && mayRun(body, isWait) {
		s.wait()
	}
	if (name == "Go" || name == "TryGo") && (path == "sync" || path == "golang.org/x/sync/errgroup") {
		s.share(c.CallInstruction, c.args[1:]...)
	}
	s.changeGlobals(c)
}
