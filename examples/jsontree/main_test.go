package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func command(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(append([]string{"-time=1ms"}, args...), strings.NewReader(stdin), &out, &errs)
	return out.String(), errs.String(), status
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

var table = regexp.MustCompile(`MB/s +speed +allocs/document +heap kB/document +GC cycles/GB
encoding/json( +[\d.x]+){5}
arenajson, no arena( +[\d.x]+){5}
arenajson, reused arena( +[\d.x]+){5}
own parser, no arena( +[\d.x]+){5}
own parser, reused arena( +[\d.x]+){5}
`)

func TestFilesAndStandardInputEachGetATable(t *testing.T) {
	path := writeFile(t, "lines.json", "\uFEFF{\"a\": [1, 2]}\r\n{}\r\n")
	stdout, stderr, status := command("7", path, "-")
	if status != 0 || stderr != "" {
		t.Fatalf("status %d: %s", status, stderr)
	}
	for _, want := range []string{path + ": bytes 19, documents 2, values 5\n", "<stdin>: bytes 1, documents 1, values 1\n"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in:\n%s", want, stdout)
		}
	}
	if got := len(table.FindAllString(stdout, -1)); got != 2 {
		t.Errorf("%d tables, want 2, in:\n%s", got, stdout)
	}
}

func TestBadInputIsReportedAndTheRestStillRuns(t *testing.T) {
	bad := writeFile(t, "bad.json", "[\n  1,\n]")
	absent := filepath.Join(t.TempDir(), "absent.json")
	for path, want := range map[string]string{
		bad:    bad + ":3:1: expected a value, found ']'\n",
		absent: "open " + absent,
	} {
		stdout, stderr, status := command("[]", path, "-")
		if status != 1 || !strings.HasPrefix(stderr, want) || !table.MatchString(stdout) {
			t.Errorf("status %d, want 1 and %q:\n%s%s", status, want, stderr, stdout)
		}
	}
}

func TestUsageStatesTheNestingLimit(t *testing.T) {
	for arg, want := range map[string]int{"-h": 0, "-unknown": 2} {
		if _, stderr, status := command("", arg); status != want || !strings.Contains(stderr, "10000 deep") {
			t.Errorf("%s: status %d, want %d:\n%s", arg, status, want, stderr)
		}
	}
}

func TestNoArgumentWorksInAnyFolder(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("runs the go command")
	}
	t.Chdir(filepath.Dir(writeFile(t, "go.mod", "not a module")))
	stdout, stderr, status := command("")
	if status != 0 || !regexp.MustCompile(`go list -json std: bytes \d{6,}`).MatchString(stdout) || !table.MatchString(stdout) {
		t.Errorf("status %d:\n%s%s", status, stderr, stdout)
	}
}

func TestNoGoCommandSuggestsAFile(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, stderr, status := command(""); status != 1 || !strings.Contains(stderr, "name a JSON file") {
		t.Errorf("status %d: %s", status, stderr)
	}
}
