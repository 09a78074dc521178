package lint

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"

	"github.com/quarry/quarry/lint/internal/flow"
)

// Analyzer runs every check. It has no flags, and skips the packages that do
// not depend on Quarry.
var Analyzer = &analysis.Analyzer{
	Name: "quarryvet",
	Doc: `report misuse of Quarry's arenas and allocators

Within each function it reports a value used after Reset, Rewind, Put or Free;
a value returned, stored in a global or handed to a goroutine past a deferred
release; a second Free or Put; a heap pointer stored in an untraced arena; and
a type with pointers given to quarry.New, NewRef or MakeSlice.

It does not follow values into other functions. To silence a line, end it with
//quarryvet:ignore and a reason.`,
	URL:      "https://pkg.go.dev/github.com/quarry/quarry/lint",
	Requires: []*analysis.Analyzer{ctrlflow.Analyzer},
	Run:      run,
}

func run(pass *analysis.Pass) (any, error) {
	if !dependsOnQuarry(pass.Pkg, map[*types.Package]bool{}) {
		return nil, nil
	}
	var found []analysis.Diagnostic
	report := func(d analysis.Diagnostic) { found = append(found, d) }
	checkPointers(pass, report)
	flow.Check(pass, pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs).NoReturn, report)

	// Many paths may lead to one mistake: report each place once.
	slices.SortFunc(found, func(a, b analysis.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos, b.Pos), cmp.Compare(a.Message, b.Message))
	})
	found = slices.CompactFunc(found, func(a, b analysis.Diagnostic) bool { return a.Pos == b.Pos })
	for _, d := range found {
		if !isIgnored(pass, d.Pos) {
			pass.Report(d)
		}
	}
	return nil, nil
}

func dependsOnQuarry(pkg *types.Package, seen map[*types.Package]bool) bool {
	if seen[pkg] {
		return false
	}
	seen[pkg] = true
	return pkg.Path() == flow.Module || pkg.Path() == flow.Module+"/arena" ||
		slices.ContainsFunc(pkg.Imports(), func(p *types.Package) bool { return dependsOnQuarry(p, seen) })
}
