package lint_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/quarry/quarry/lint"
)

// The packages under testdata use the real allocators, from the checkout.
// They are loaded together, since loading is most of the cost.
func TestReportsMisuseAndNothingElse(t *testing.T) {
	if testing.Short() {
		t.Skip("type-checks much of the standard library")
	}
	if _, err := os.Stat("testdata"); err != nil {
		t.Skip("needs a checkout: testdata is a module of its own, and so is not downloaded")
	}
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	outcomes := runPlantedBugs(t) // first, since analysistest downloads no modules
	var categories []string
	for _, result := range analysistest.Run(t, testdata, lint.Analyzer, "./misuse", "./correct", "./planted") {
		if result.Action.Package.Name == "planted" {
			t.Run("planted bugs", func(t *testing.T) { checkPlantedBugs(t, result.Action, outcomes) })
		}
		for _, d := range result.Action.Diagnostics {
			categories = append(categories, d.Category)
		}
	}
	slices.Sort(categories)
	want := []string{"double", "escape", "pointers", "stale", "untraced"}
	if got := slices.Compact(categories); !slices.Equal(got, want) {
		t.Errorf("categories = %q, want %q", got, want)
	}
}
