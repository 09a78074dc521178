package flow

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// describe names a release, as in "the deferred Reset on line 7".
func (s *state) describe(by ssa.Instruction) string {
	kind := ""
	if s.isDeferred(by) {
		kind = "deferred "
	}
	return fmt.Sprintf("the %s%s on line %d", kind, calleeName(by), s.pkg.Prog.Fset.Position(by.Pos()).Line)
}

// advice says what to do instead of using root after its release.
func (s *state) advice(root *term, by ssa.Instruction) string {
	name := calleeName(by)
	switch {
	case effectOf(by) == reallocs || effectOf(by) == replaces:
		return "use the slice that " + name + " returned"
	case s.isDeferred(by):
		return "deferred calls run in reverse order, so defer the " + name + " first"
	case effectOf(root.value) == forks:
		return "move the " + name + " after the last use, or Fork again"
	case isArena(root.typ()):
		return "move the Put after the last use, or Get another arena"
	case effectOf(by) == rewinds:
		return "allocate it before the Mark, or copy it out first with arena.Detach"
	case strings.HasPrefix(apiName(by), "arena."):
		return "move the " + name + " after the last use, or copy it out first with arena.Detach"
	}
	return "move the " + name + " after the last use, or copy it out first"
}

// copyAdvice says what to return, store or pass instead of root.
func copyAdvice(root *term, by ssa.Instruction, verb string) string {
	switch {
	case isArena(root.typ()):
		return verb + " an arena of its own"
	case strings.HasPrefix(apiName(by), "arena."):
		return verb + " a copy made with arena.Detach"
	}
	return verb + " a copy on the Go heap"
}

// learnName notes how the source spells a value.
func (s *state) learnName(ref *ssa.DebugRef) {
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
	s.names[ref.X] = types.ExprString(ref.Expr)
}

// nameOf returns the source's name for v, which may be nil, or else for the
// root that it points into.
func (s *state) nameOf(v ssa.Value, root *term) string {
	for v != nil && s.names[v] == "" {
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
	callee := calleeName(root.value)
	if effectOf(root.value) == decodes { // then the call's own result is its error
		return cmp.Or(s.names[v], "what "+callee+" decoded")
	}
	name := cmp.Or(s.names[v], s.names[root.value])
	for _, use := range usesOf(root.value) { // the value or the variable that it is first put in
		if e, ok := use.(*ssa.Extract); ok && e.Index == root.index {
			name = cmp.Or(name, s.names[e])
		} else if store, ok := use.(*ssa.Store); ok && isLocal(store.Addr) {
			name = cmp.Or(name, s.names[store.Addr])
		}
	}
	if callee != "" {
		return cmp.Or(name, "the result of "+callee)
	}
	return cmp.Or(name, "a value")
}
