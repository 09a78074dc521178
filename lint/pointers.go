package lint

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/quarry/quarry/lint/internal/flow"
)

// arenaVersion names, for each function of package quarry that refuses pointers,
// the function of package arena that accepts them.
var arenaVersion = map[string]string{"New": "New", "NewRef": "New", "MakeSlice": "MakeSlice"}

// checkPointers reports the instances of quarry.New, NewRef and MakeSlice that
// can only return ErrPointers, unless the code expects just that.
func checkPointers(pass *analysis.Pass, report func(analysis.Diagnostic)) {
	for _, file := range pass.Files {
		inTest := strings.HasSuffix(pass.Fset.File(file.Pos()).Name(), "_test.go")
		for _, decl := range file.Decls {
			if mentionsErrPointers(pass, decl) {
				continue
			}
			ast.Inspect(decl, func(n ast.Node) bool {
				if id, ok := n.(*ast.Ident); ok && arenaVersion[id.Name] != "" && isQuarry(pass, id, id.Name) {
					checkInstance(pass, id, report)
				}
				return !inTest || !wantsOnlyError(n)
			})
		}
	}
}

func checkInstance(pass *analysis.Pass, id *ast.Ident, report func(analysis.Diagnostic)) {
	args := pass.TypesInfo.Instances[id].TypeArgs
	if args.Len() == 0 {
		return
	}
	path, ok := findPointer(args.At(0))
	if !ok {
		return
	}
	where := ""
	if path != "" {
		where = " in " + strings.TrimPrefix(path, ".")
	}
	name := types.TypeString(args.At(0), func(p *types.Package) string {
		if p == pass.Pkg {
			return ""
		}
		return p.Name()
	})
	report(analysis.Diagnostic{
		Pos:      id.Pos(),
		Category: "pointers",
		Message: fmt.Sprintf("%s holds a Go pointer%s, so quarry.%s always fails with ErrPointers; use arena.%s, or store a quarry.Ref or an index instead",
			name, where, id.Name, arenaVersion[id.Name]),
	})
}

// findPointer returns the path, such as ".rows[0].name", to the first pointer
// in t. A type parameter might have none, and so has none.
func findPointer(t types.Type) (path string, ok bool) {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return "", false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return "", t.Kind() == types.String || t.Kind() == types.UnsafePointer
	case *types.Array:
		path, ok := findPointer(t.Elem())
		return "[0]" + path, ok && t.Len() > 0
	case *types.Struct:
		for f := range t.Fields() {
			if path, ok := findPointer(f.Type()); ok {
				return "." + f.Name() + path, true
			}
		}
		return "", false
	}
	return "", true
}

// isQuarry reports whether id refers to the given member of package quarry.
func isQuarry(pass *analysis.Pass, id *ast.Ident, name string) bool {
	obj := pass.TypesInfo.Uses[id]
	return id.Name == name && obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == flow.Module
}

func mentionsErrPointers(pass *analysis.Pass, decl ast.Decl) bool {
	for n := range ast.Preorder(decl) {
		if id, ok := n.(*ast.Ident); ok && isQuarry(pass, id, "ErrPointers") {
			return true
		}
	}
	return false
}

// wantsOnlyError reports whether n has the form "_, err := f()".
func wantsOnlyError(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && len(assign.Lhs) == 2 && len(assign.Rhs) == 1 &&
		types.ExprString(assign.Lhs[0]) == "_" && types.ExprString(assign.Lhs[1]) != "_"
}
