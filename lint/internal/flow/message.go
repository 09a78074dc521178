package flow

import (
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// describe names a release, as in "the deferred Reset on line 7".
func (w *walker) describe(d detail) string {
	kind := ""
	if d.deferred {
		kind = "deferred "
	}
	return fmt.Sprintf("the %s%s on line %d", kind, calleeOf(d.call()).Name(), w.pkg.Prog.Fset.Position(d.at.Pos()).Line)
}

// advice says what to do instead of using root after the release d.
func advice(root *term, d detail) string {
	name := calleeOf(d.call()).Name()
	switch {
	case d.effect() == reallocs || d.effect() == replaces:
		return "use the slice that " + name + " returned"
	case d.deferred:
		return "deferred calls run in reverse order, so defer the " + name + " first"
	case madeBy(root) == forks:
		return "move the " + name + " after the last use, or Fork again"
	case isArena(root.typ()):
		return "move the Put after the last use, or Get another arena"
	case d.effect() == rewinds:
		return "allocate it before the Mark, or copy it out first with arena.Detach"
	case d.isOfArena():
		return "move the " + name + " after the last use, or copy it out first with arena.Detach"
	}
	return "move the " + name + " after the last use, or copy it out first"
}

// copyAdvice says what to return, store or pass instead of root.
func copyAdvice(root *term, d detail, verb string) string {
	switch {
	case isArena(root.typ()):
		return verb + " an arena of its own"
	case d.isOfArena():
		return verb + " a copy made with arena.Detach"
	}
	return verb + " a copy on the Go heap"
}

// learnName notes how the source spells a value.
func (w *walker) learnName(ref *ssa.DebugRef) {
	switch ref.Expr.(type) {
	case *ast.Ident:
		if v, ok := ref.Object().(*types.Var); !ok || v.IsField() || v.Name() == "_" {
			return
		}
	case *ast.SelectorExpr, *ast.IndexExpr:
		if ref.IsAddr {
			return
		}
	default:
		return
	}
	w.names[ref.X] = types.ExprString(ref.Expr)
}

// nameOf returns the source's name for v, which may be nil, or else for the
// root that it points into.
func (w *walker) nameOf(v ssa.Value, root *term) string {
	var candidates []ssa.Value
	for v != nil {
		candidates = append(candidates, v)
		switch x := v.(type) {
		case *ssa.FieldAddr:
			v = x.X
		case *ssa.IndexAddr:
			v = x.X
		case *ssa.MakeInterface:
			v = x.X
		default:
			v = nil
		}
	}
	decoded := madeBy(root) == decodes // then the call's own result is its error
	if !decoded {
		candidates = append(candidates, holdersOf(root)...)
	}
	for _, v := range candidates {
		if name := w.names[v]; name != "" {
			return name
		}
	}
	switch call, ok := root.value.(*ssa.Call); {
	case decoded:
		return "what " + calleeOf(&call.Call).Name() + " decoded"
	case ok && calleeOf(&call.Call) != nil:
		return "the result of " + calleeOf(&call.Call).Name()
	}
	return "a value"
}

// holdersOf returns the values and variables that root is first put in.
func holdersOf(root *term) []ssa.Value {
	holders := []ssa.Value{root.value}
	for _, use := range usesOf(root.value) {
		switch use := use.(type) {
		case *ssa.Extract:
			if use.Index == root.index {
				holders = append(holders, use)
			}
		case *ssa.Store:
			if variable, ok := use.Addr.(*ssa.Alloc); ok {
				holders = append(holders, variable)
			}
		}
	}
	return holders
}
