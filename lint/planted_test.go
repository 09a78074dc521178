package lint_test

import (
	"encoding/json"
	"flag"
	"go/ast"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/checker"
)

var update = flag.Bool("update", false, "rewrite the table of planted bugs in docs/misuse.md")

// checkPlantedBugs compares what the analyzer and the checks at run time said of
// each planted bug with the table in the manual.
func checkPlantedBugs(t *testing.T, vetted *checker.Action, outcomes []outcome) {
	table := "| Bug | Normal build | Checked | quarryvet |\n|---|---|---|---|\n"
	for _, bug := range outcomes {
		decl, vet := findings(vetted, bug.Name)
		row := []string{bug.Normal, bug.Checked, vet}
		if strings.Join(row, "") == "" {
			t.Errorf("nothing catches %s", bug.Name)
		}
		table += "| " + strings.TrimSpace(decl.Doc.Text())
		for _, message := range row {
			table += " | " + abridge(message)
		}
		table += " |\n"
	}

	const page = "../docs/misuse.md"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`\| Bug \|.*\n(\|.*\n)*`).ReplaceAllLiteralString(string(text), table)
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(string(text), table) {
		t.Errorf("%s is out of date; if this is right, run go -C lint test . -update:\n%s", page, table)
	}
}

// An outcome is what one bug drew at run time, unchecked and checked.
type outcome struct{ Name, Normal, Checked string }

func runPlantedBugs(t *testing.T) (outcomes []outcome) {
	cmd := exec.Command("go", "run", "./planted/run")
	cmd.Dir, cmd.Env, cmd.Stderr = "testdata", append(os.Environ(), "GOWORK=auto"), os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &outcomes)
	}
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// findings returns the named function, and what the analyzer said about it.
func findings(vetted *checker.Action, name string) (decl *ast.FuncDecl, message string) {
	for _, d := range vetted.Package.Syntax[0].Decls {
		if f, ok := d.(*ast.FuncDecl); ok && f.Name.Name == name {
			decl = f
		}
	}
	for _, d := range vetted.Diagnostics {
		if decl.Pos() <= d.Pos && d.Pos < decl.End() {
			message = d.Message
		}
	}
	return decl, message
}

// noise is what varies from run to run, or is advice rather than diagnosis.
var noise = regexp.MustCompile(`(?s)\b(arena|offheap|checked): |planted\.| (of|at) 0x[0-9a-f]+|: 0x.*| on line \d+|(;|\n|\. Quarry|, where|, so|,? allocated at).*`)

func abridge(message string) string {
	if message == "" {
		return "–"
	}
	return strings.TrimSuffix(noise.ReplaceAllString(message, ""), ":")
}
