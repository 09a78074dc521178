package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A hidden is a store of a pointer that the GC cannot see, in an untraced arena.
type hidden struct {
	pos       token.Pos
	what, fix string
	excuses   []ssa.Value // keeping any of these makes the store safe
}

// asksForUntraced reports whether the Options or the Pool t has Untraced set.
func (s *state) asksForUntraced(t *term) bool {
	return slices.ContainsFunc(s.facts[holds], func(f fact) bool {
		on, known := s.truth(f.b)
		return on && known && isUntracedOption(f.a.field) && f.a.within(t)
	})
}

func isUntracedOption(f *types.Var) bool {
	return f != nil && f.Name() == "Untraced" && f.Pkg().Path() == Module+"/arena"
}

func mentionsUntraced(instr ssa.Instruction) bool {
	f, ok := instr.(*ssa.FieldAddr)
	return ok && isUntracedOption(fieldOf(f.X.Type(), f.Field))
}

// untracedGlobals returns the facts about the untraced arenas, and the pools and
// options for them, that init puts in globals which nothing else assigns.
func (c *checker) untracedGlobals(init *ssa.Function) (known facts) {
	if !anyInstr(init, mentionsUntraced) {
		return known
	}
	firstRun := fact{a: c.intern(parts{value: c.pkg.Var("init$guard")}), b: c.boolean(false)}
	exits := c.walk(init, facts{holds: {firstRun}}).exits
	if len(exits) == 0 {
		return known
	}
	s := exits[0]
	for _, rel := range []relation{untraced, holds} {
		for _, other := range exits[1:] {
			s.forget(rel, func(f fact) bool { return other.find(rel, f.a) != f })
		}
	}
	s.forget(holds, func(f fact) bool {
		return c.writes.mayChange(f.a, init) || !isUntracedOption(f.a.field) && !s.has(untraced, f.b) && !s.asksForUntraced(f.b)
	})
	return facts{holds: s.facts[holds], untraced: s.facts[untraced]}
}

// checkHidden looks at values that are being stored in dst.
func (s *state) checkHidden(dst *term, vals ...*term) {
	arena := s.get(ownedBy, dst.root)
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
				h.pos = s.pos
				h.excuses = append(h.excuses, t.maker(), t.root.value)
				s.hidden = append(s.hidden, h)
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
		if call, ok := owner.value.(*ssa.Call); ok && owner != arena && isArena(call.Type()) && apiName(call) != "" {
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
		callee := funcOf(v)
		return callee != nil && heapMakers[callee.FullName()]
	}
	return false
}

// keep interprets Arena.Keep(t).
func (s *state) keep(t *term) {
	switch t.root.value.(type) {
	case *ssa.Phi, *ssa.UnOp, *ssa.Lookup, *ssa.Next:
		s.keptAny = true
	}
	s.markKept(t)
}

func isKeep(instr ssa.Instruction) bool { return effectOf(instr) == keeps }

func (s *state) markKept(t *term) {
	s.kept[t.maker()] = true
	for _, root := range s.reach(t) {
		s.kept[root.value] = true
	}
}

func (w *walker) reportHidden() {
	if w.keptAny || slices.ContainsFunc(w.fn.AnonFuncs, func(fn *ssa.Function) bool { return anyInstr(fn, isKeep) }) {
		return // a closure may keep anything that it captures
	}
	for _, h := range w.hidden {
		if !slices.ContainsFunc(h.excuses, func(v ssa.Value) bool { return v != nil && w.kept[v] }) {
			w.reportf(h.pos, "untraced", "%s is stored in an untraced arena, where the GC cannot see it; %s", h.what, h.fix)
		}
	}
}
