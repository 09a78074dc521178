package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

func (w *walker) evalCall(s *state, instr ssa.CallInstruction) call {
	c := call{CallInstruction: instr, fn: w.eval(s, instr.Common().Value)}
	for _, v := range operandsOf(instr.Common()) {
		c.args = append(c.args, w.eval(s, v))
	}
	return c
}

// call interprets c, which may be a deferred call.
func (w *walker) call(s *state, c call) {
	if b, ok := c.Common().Value.(*ssa.Builtin); ok {
		w.builtin(s, c, b.Name())
		return
	}
	e := effectOf(c.Common())
	if e == frees || e == puts {
		w.checkTwice(s, c)
	}
	w.useOperands(s, c)
	switch {
	case e == unknown:
		w.opaque(s, c)
	case e == keeps:
		w.keep(s, c.args[1])
	case e.isRelease():
		w.release(s, c, e)
	default:
		if v := c.Value(); v != nil {
			w.produce(s, c, e, w.leaf(v))
		}
	}
}

// produce interprets a call into Quarry that has the result r.
func (w *walker) produce(s *state, c call, e effect, r *term) {
	operands := operandsOf(c.Common())
	first, last := c.args[0], c.args[len(c.args)-1]
	switch e {
	case allocates:
		w.allocate(s, r, first)
	case allocatesLen:
		w.allocateUnlessEmpty(s, r, first, c.args[1])
	case allocatesCap:
		w.allocateUnlessEmpty(s, r, first, last)
		if c.args[1] != last {
			s.set(roomy, r, nil)
		}
	case copies, boxes:
		if t := operands[1].Type(); e == boxes && (isPointerShaped(t) || is[*types.Interface](t)) {
			s.values[c.Value()] = last
			return
		}
		w.allocate(s, r, first)
		w.checkHidden(s, s.source(first), last)
		w.store(s, r, last, operands[1].Type())
	case grows, appends:
		if old := c.args[1]; s.hasRoom(old) && s.get(ownedBy, old.root) != s.source(first) && s.isNew(old.root) {
			r = w.view(opStart, old, c.Value())
			s.values[c.Value()] = r
		} else {
			w.allocate(s, r, first)
		}
		if e == appends {
			w.checkHidden(s, s.get(ownedBy, r.root), s.contents(last)...)
			w.fill(s, r, c.args[1], last)
		}
	case collects:
		w.allocate(s, r, first)
		w.checkHidden(s, s.source(first), s.contents(last)...)
		w.fill(s, r, last)
	case decodes:
		w.decode(s, c)
	case inserts:
		vals := c.args[1:]
		if c.Common().Signature().Variadic() {
			vals = s.contents(last)
		}
		w.checkHidden(s, s.get(ownedBy, first.root), vals...)
	case views:
		s.values[c.Value()] = w.view(opInside, first, c.Value())
	case wraps:
		if i := slices.IndexFunc(operands, func(v ssa.Value) bool { return isAllocator(v.Type()) }); i >= 0 {
			s.set(drawsOn, r, s.source(c.args[i]))
		} else if a := arenaOf(c); a != nil {
			s.set(drawsOn, r, a) // not its source, since a fork has marks of its own
		}
	case creates, gets:
		if s.asksForUntraced(last) {
			s.set(untraced, r, nil)
		}
	case forks:
		if s.resolve(first).op == opConst { // a nil arena's fork is nil
			s.values[c.Value()] = w.null()
			return
		}
		// The fork and its values belong to the parent, but the parent's marks do not cover them.
		s.set(drawsOn, r, s.source(first))
		s.set(ownedBy, r, s.source(first))
	case marks:
		s.set(markOf, r, first)
	case replaces:
		if old := blockOf(last); old != nil {
			w.kill(s, old, detail{at: c.CallInstruction})
		}
		w.allocate(s, r, first)
	case reallocs:
		w.realloc(s, c)
		w.allocate(s, r, first)
	}
}

// arenaOf returns the first operand of c that is an arena, or nil.
func arenaOf(c call) *term {
	if i := slices.IndexFunc(operandsOf(c.Common()), func(v ssa.Value) bool { return isArena(v.Type()) }); i >= 0 {
		return c.args[i]
	}
	return nil
}

// source returns the allocator under the wrappers of a, or the arena that a is a fork of.
func (s *state) source(a *term) *term {
	if parent := s.get(drawsOn, a); parent != nil {
		return parent
	}
	return a
}

func (w *walker) allocate(s *state, r, from *term) {
	if s.resolve(from).op == opConst { // a nil arena is the Go heap
		return
	}
	s.set(ownedBy, r, s.source(from))
	for _, f := range s.all(markOf) {
		if s.facts[f].val == from {
			s.facts[fact{madePast, r, f.a}] = detail{}
		}
	}
}

// allocateUnlessEmpty treats a result of size 0 like nil: it leads to nothing.
func (w *walker) allocateUnlessEmpty(s *state, r, from, size *term) {
	if s.resolve(size).isZero() {
		s.set(equals, r, w.null())
	} else {
		w.allocate(s, r, from)
	}
}

// fill records that the slice dst holds the elements of srcs, at indexes that
// are not known.
func (w *walker) fill(s *state, dst *term, srcs ...*term) {
	for _, src := range srcs {
		for _, val := range s.contents(src) {
			if val.root.op == opLeaf {
				s.remember(w.elem(dst, val), val)
			}
		}
	}
}

func (w *walker) builtin(s *state, c call, name string) {
	v := c.Value() // nil if the call is deferred
	switch name {
	case "len":
		// A map or a channel changes its length under the same name.
		if t := c.Common().Args[0].Type(); is[*types.Slice](t) || isString(t) {
			s.values[v] = w.pure(tokLen, c.args[0], nil)
		}
	case "recover": // only paths that do not panic are followed
		if v != nil {
			s.values[v] = w.null()
		}
	case "Slice", "SliceData", "String", "StringData":
		s.values[v] = w.view(opStart, c.args[0], v)
	case "Add":
		s.values[v] = w.view(opInside, c.args[0], v)
	case "append":
		w.useOperands(s, c)
		r := w.leaf(v)
		if s.has(ownedBy, c.args[0].root) && s.hasRoom(c.args[0]) {
			r = w.view(opStart, c.args[0], v)
			s.values[v] = r
			w.checkHidden(s, s.get(ownedBy, r.root), s.contents(c.args[1])...)
		}
		w.fill(s, r, c.args...)
	case "copy", "clear", "delete":
		w.useOperands(s, c)
		dst := c.args[0]
		s.forgetElements(dst)
		w.retract(s, globalOf(c.Common().Args[0]))
		if name == "copy" {
			w.checkHidden(s, s.get(ownedBy, dst.root), s.contents(c.args[1])...)
			w.fill(s, dst, c.args[1])
		}
	case "print", "println", "min", "max":
		for _, arg := range c.Common().Args {
			w.useText(s, arg)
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
			return builtinName(maker) == "append" || effectOf(&maker.Call) != unknown
		}
	}
	return s.has(roomy, t.root)
}

// opaque interprets a call whose effect is not known.
func (w *walker) opaque(s *state, c call) {
	common := c.Common()
	operands := operandsOf(common)
	if slices.ContainsFunc(operands, func(v ssa.Value) bool { return isArena(v.Type()) }) || mayRun(bodyOf(common), isKeep) {
		for _, arg := range c.args { // the callee may give them to Keep
			w.markKept(s, arg)
		}
	}

	// A function of another package reaches this one's memory through its
	// operands, unless it calls back or lets another goroutine run.
	body, callee := bodyOf(common), calleeOf(common)
	if body != nil || callee == nil || common.IsInvoke() || pathOf(callee) == "sync" ||
		slices.ContainsFunc(operands, func(v ssa.Value) bool { return is[*types.Signature](v.Type()) }) {
		w.clobber(s)
	}
	if body == nil {
		s.forget(holds, func(f fact) bool {
			byReflection := f.a.op == opField && f.a.field.Exported() && !f.a.root.isImmutable()
			return slices.ContainsFunc(c.args, f.a.within) && (byReflection || w.writes.mayChange(f.a, w.fn))
		})
	}
	w.handOff(s, c)
}
