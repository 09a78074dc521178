package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// hiding collects the pointers that a function hides in untraced arenas. They
// are reported last, because Keep may come before the store or after it.
type hiding struct {
	stores  []hidden
	kept    map[ssa.Value]bool
	keptAny bool // Keep was given something that could be any of them
}

type hidden struct {
	pos       token.Pos
	what, fix string
	excuses   []ssa.Value // keeping any of these makes the store safe
}

// asksForUntraced reports whether the Options or the Pool t has Untraced set.
func (s *state) asksForUntraced(t *term) bool {
	return slices.ContainsFunc(s.all(holds), func(f fact) bool {
		on, known := s.truth(s.facts[f].val)
		return on && known && isUntracedOption(f.a.field) && f.a.within(t)
	})
}

func isUntracedOption(f *types.Var) bool {
	return f != nil && f.Name() == "Untraced" && f.Pkg().Path() == Module+"/arena"
}

// findUntracedGlobals adds to c.start the untraced arenas, and the pools and
// options for them, that init puts in globals which nothing else assigns.
func (c *checker) findUntracedGlobals(init *ssa.Function) {
	if !anyInstr(init, func(instr ssa.Instruction) bool {
		f, ok := instr.(*ssa.FieldAddr)
		return ok && isUntracedOption(fieldOf(f.X.Type(), f.Field))
	}) {
		return
	}
	entry := newState()
	entry.set(holds, c.leaf(c.pkg.Var("init$guard")), c.boolean(false))
	exits := c.newWalker(init).walk(init, entry)
	if len(exits) == 0 {
		return
	}
	s := exits[0]
	for _, other := range exits[1:] {
		s.merge(other)
	}
	for f, d := range s.facts {
		if f.rel == untraced || f.rel == holds && !c.writes.mayChange(f.a, init) &&
			(isUntracedOption(f.a.field) || s.has(untraced, d.val) || s.asksForUntraced(d.val)) {
			c.start.facts[f] = d
		}
	}
}

// checkHidden looks at values that are being stored in the given arena, which
// may be nil.
func (w *walker) checkHidden(s *state, arena *term, vals ...*term) {
	if !s.has(untraced, arena) {
		return
	}
	for _, val := range vals {
		parts := []*term{val}
		if val.op == opLeaf && isAggregate(val.typ()) {
			parts = s.contents(val)
		}
		for _, t := range parts {
			if h := s.classify(t, arena); h.what != "" {
				h.pos = w.pos
				h.excuses = append(h.excuses, t.maker(), t.root.value)
				w.hiding.stores = append(w.hiding.stores, h)
			}
		}
	}
}

// classify describes t if it surely points where an untraced arena must not.
func (s *state) classify(t, arena *term) hidden {
	const keep = "pass it to Arena.Keep"
	if builtinName(t.maker()) == "append" || builtinName(t.root.value) == "append" {
		return hidden{what: "the result of the builtin append", fix: "use arena.Append"}
	}
	if t.op == opBox {
		// The compiler boxes constants, single bytes and empty values statically.
		typ := t.maker().(*ssa.MakeInterface).X.Type()
		b, _ := core(typ).(*types.Basic)
		if t.x.op == opConst || isEmpty(typ) || is[*types.Interface](typ) ||
			b != nil && (b.Kind() == types.Bool || b.Kind() == types.Int8 || b.Kind() == types.Uint8) {
			return hidden{}
		}
		return hidden{what: "an interface value on the heap", fix: "make it with arena.Box"}
	}
	if owner := s.get(ownedBy, t.root); owner != nil {
		if call, ok := owner.value.(*ssa.Call); ok && owner != arena && isArena(call.Type()) && apiName(&call.Call) != "" {
			return hidden{what: "a value of another arena", fix: "allocate it in this one, or " + keep, excuses: []ssa.Value{call}}
		}
		return hidden{}
	}
	if !isOnHeap(t.root.value) {
		return hidden{}
	}
	switch typ := t.root.typ(); {
	case isString(typ):
		return hidden{what: "a heap string", fix: "copy it with arena.NewString, or " + keep}
	case is[*types.Slice](typ) || t.maker() != nil && is[*types.Slice](t.maker().Type()):
		return hidden{what: "a heap slice", fix: "make it with arena.MakeSlice, or " + keep}
	case is[*types.Map](typ):
		return hidden{what: "a map", fix: "use arena.NewMap, or " + keep}
	case is[*types.Signature](typ):
		return hidden{what: "a closure", fix: keep}
	case is[*types.Pointer](typ):
		return hidden{what: "a heap pointer", fix: "allocate it with arena.New, or " + keep}
	}
	return hidden{what: "a heap pointer", fix: keep}
}

// isOnHeap reports whether v, which may be nil, allocates on the Go heap.
func isOnHeap(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Alloc:
		return !isEmpty(deref(v.Type()))
	case *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan, *ssa.MakeClosure:
		return true
	case *ssa.BinOp:
		return isString(v.Type())
	case *ssa.Convert:
		return isString(v.Type()) || isString(v.X.Type())
	case *ssa.Call:
		callee := calleeOf(&v.Call)
		return callee != nil && heapMakers[callee.FullName()]
	}
	return false
}

// keep interprets Arena.Keep(t).
func (w *walker) keep(s *state, t *term) {
	switch t.root.value.(type) {
	case *ssa.Phi, *ssa.UnOp, *ssa.Lookup, *ssa.Next:
		w.hiding.keptAny = true
	}
	w.markKept(s, t)
}

func isKeep(instr ssa.Instruction) bool {
	c, ok := instr.(ssa.CallInstruction)
	return ok && effectOf(c.Common()) == keeps
}

func (w *walker) markKept(s *state, t *term) {
	w.hiding.kept[t.maker()] = true
	for _, root := range s.reach(t) {
		w.hiding.kept[root.value] = true
	}
}

func (w *walker) reportHidden() {
	if slices.ContainsFunc(w.fn.AnonFuncs, func(fn *ssa.Function) bool { return anyInstr(fn, isKeep) }) {
		return // it may keep anything that it captures
	}
	for _, h := range w.hiding.stores {
		if !w.hiding.keptAny && !slices.ContainsFunc(h.excuses, func(v ssa.Value) bool { return v != nil && w.hiding.kept[v] }) {
			w.reportf(h.pos, "untraced", "%s is stored in an untraced arena, where the GC cannot see it; %s", h.what, h.fix)
		}
	}
}
