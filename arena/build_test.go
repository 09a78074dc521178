package arena_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// goCommand runs the go command for the machine itself, and returns its output.
func goCommand(t *testing.T, env []string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("runs the go command")
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(append(os.Environ(), "GOFLAGS=-buildvcs=false", "GOARCH="), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// The fast path may call only the slow path, the heap for a nil arena, and
// panics. Anything else is a lost inlining or a write barrier.
func TestFastPathInlines(t *testing.T) {
	out := goCommand(t, nil, "build", "-gcflags=-S", "-o", filepath.Join(t.TempDir(), "inline"), "./testdata/inline")
	call := regexp.MustCompile(`\tCALL\t(.*)`)
	allowed := regexp.MustCompile(`arena\.(placeSlow|grow)\(|^runtime\.(newobject|mallocgc|morestack|panic|gopanic)`)
	for _, name := range []string{"newInt", "newNode", "newOrigin", "newFrom", "makeInts", "makeNodes", "appendInt", "allocType"} {
		body := regexp.MustCompile(`(?m)^main\.` + name + ` STEXT.*\n(\t.*\n)+`).FindString(out)
		calls := call.FindAllStringSubmatch(body, -1)
		if len(calls) == 0 {
			t.Errorf("found no calls in the assembly of %s", name)
		}
		for _, c := range calls {
			if !allowed.MatchString(c[1]) {
				t.Errorf("%s calls %s", name, c[1])
			}
		}
		if runtime.GOARCH == "amd64" && regexp.MustCompile(`type:\S+\+\d+\(SB\)`).MatchString(body) {
			t.Errorf("%s reads a type descriptor at run time", name)
		}
	}
}

// The compiler inlines nothing in a closure that it copies from another package, and
// knows nothing there of what a generic function does with its arguments. Only the
// hidden slice of a variadic call suffers from that.
func TestClosuresOfOtherPackagesDoNotAllocate(t *testing.T) {
	if got := goCommand(t, nil, "run", "./testdata/closure"); got != "0\n0\n0\n" {
		t.Errorf("heap allocations for each closure:\n%s", got)
	}
}

// The experiment needs a runtime of its own, which takes a cold build cache too
// long for every run of the tests.
func TestProgramPortsFromTheExperiment(t *testing.T) {
	const path = "testdata/port/main.go"
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/port/output.txt")
	if err != nil {
		t.Fatal(err)
	}
	check := func(t *testing.T, got string) {
		if want := strings.ReplaceAll(string(want), "\r\n", "\n"); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
	t.Run("quarry", func(t *testing.T) { check(t, goCommand(t, nil, "run", path)) })
	t.Run("experiment", func(t *testing.T) {
		if os.Getenv("CI") == "" {
			t.Skip("set CI=true to build the runtime with GOEXPERIMENT=arenas")
		}
		ported := filepath.Join(t.TempDir(), "main.go")
		text := strings.Replace(string(source), `"github.com/quarry/quarry/arena"`, `"arena"`, 1)
		if err := os.WriteFile(ported, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check(t, goCommand(t, []string{"GOEXPERIMENT=arenas"}, "run", ported))
	})
}
