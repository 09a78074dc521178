package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// A checker holds what the functions of one package share.
type checker struct {
	terms
	pkg    *ssa.Package
	writes *writes
	start  *state // what the initializers of globals establish for good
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

	var funcs []*ssa.Function
	var add func(*ssa.Function)
	add = func(fn *ssa.Function) {
		if fn != nil && fn.Blocks != nil {
			funcs = append(funcs, fn)
			for _, anon := range fn.AnonFuncs {
				add(anon)
			}
		}
	}
	add(pkg.Func("init"))
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if obj, ok := pass.TypesInfo.Defs[decl.Name].(*types.Func); ok {
					add(prog.FuncValue(obj))
				}
			}
		}
	}

	c := &checker{terms: terms{}, pkg: pkg, writes: findWrites(pkg, funcs), start: newState(), report: report}
	c.findUntracedGlobals(pkg.Func("init"))
	for _, fn := range funcs {
		if callsQuarry(fn) {
			w := c.newWalker(fn)
			w.walk(fn, c.start.clone())
			w.reportHidden()
		}
	}
}

func callsQuarry(fn *ssa.Function) bool {
	return anyInstr(fn, func(instr ssa.Instruction) bool {
		c, ok := instr.(ssa.CallInstruction)
		return ok && effectOf(c.Common()) != unknown
	})
}

// anyInstr reports whether f holds for an instruction of fn or of its closures.
func anyInstr(fn *ssa.Function, f func(ssa.Instruction) bool) bool {
	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			if f(instr) {
				return true
			}
		}
	}
	for _, anon := range fn.AnonFuncs {
		if anyInstr(anon, f) {
			return true
		}
	}
	return false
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
