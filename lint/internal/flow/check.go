package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// A checker holds what the functions of one package share.
type checker struct {
	terms
	pkg    *ssa.Package
	writes *writes
	report func(analysis.Diagnostic)
}

// Check reports the misuse in the package of pass, possibly more than once and
// in no particular order. noReturn says which functions never return.
func Check(pass *analysis.Pass, noReturn func(*types.Func) bool, report func(analysis.Diagnostic)) {
	// Not the buildssa analyzer: it keeps no names for messages, and would also
	// build the many packages that have nothing to do with Quarry.
	prog := ssa.NewProgram(pass.Fset, ssa.GlobalDebug)
	prog.SetNoReturn(noReturn)
	for _, p := range pass.Pkg.Imports() {
		prog.CreatePackage(p, nil, nil, true)
	}
	pkg := prog.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false)
	pkg.Build()

	funcs := []*ssa.Function{pkg.Func("init")}
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if obj, ok := pass.TypesInfo.Defs[decl.Name].(*types.Func); ok && prog.FuncValue(obj) != nil {
					funcs = append(funcs, prog.FuncValue(obj))
				}
			}
		}
	}
	for i := 0; i < len(funcs); i++ {
		funcs = append(funcs, funcs[i].AnonFuncs...)
	}

	c := &checker{terms: terms{}, pkg: pkg, writes: findWrites(pkg, funcs), report: report}
	start := c.untracedGlobals(pkg.Func("init"))
	// Every report needs a release or an untraced arena.
	mayErr := func(instr ssa.Instruction) bool {
		e := effectOf(instr)
		return e.isRelease() || e == reallocs || e == replaces || mentionsUntraced(instr) || e != unknown && len(start[holds]) > 0
	}
	for _, fn := range funcs {
		if anyInstr(fn, mayErr) {
			c.walk(fn, start).reportHidden()
		}
	}
}

// anyInstr reports whether f holds for an instruction of fn or of its closures.
func anyInstr(fn *ssa.Function, f func(ssa.Instruction) bool) bool {
	return slices.ContainsFunc(fn.Blocks, func(b *ssa.BasicBlock) bool { return slices.ContainsFunc(b.Instrs, f) }) ||
		slices.ContainsFunc(fn.AnonFuncs, func(anon *ssa.Function) bool { return anyInstr(anon, f) })
}

// mayRun is anyInstr for fn and all that it calls in its own package.
func mayRun(fn *ssa.Function, f func(ssa.Instruction) bool) bool {
	seen := map[*ssa.Function]bool{}
	var visit func(*ssa.Function) bool
	visit = func(fn *ssa.Function) bool {
		if fn == nil || seen[fn] {
			return false
		}
		seen[fn] = true
		return anyInstr(fn, func(instr ssa.Instruction) bool {
			c, ok := instr.(ssa.CallInstruction)
			return f(instr) || ok && visit(bodyOf(c.Common()))
		})
	}
	return visit(fn)
}

func (c *checker) reportf(pos token.Pos, category, format string, args ...any) {
	c.report(analysis.Diagnostic{Pos: pos, Category: category, Message: fmt.Sprintf(format, args...)})
}
