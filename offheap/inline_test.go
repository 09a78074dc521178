package offheap

import (
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// The speed of the cached paths rests on their helpers being inlined, which an
// edit or a new compiler can undo without breaking anything else.
func TestCachedPathsCallOnlyThePin(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("compiles the package, and reads amd64 assembly")
	}
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Skip("needs the go command")
	}
	out, err := exec.Command(goTool, "build", "-race=false", "-tags=", "-gcflags=-S", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	allowed := []string{
		"procPin", "procUnpin", "memclrNoHeapPointers", "morestack_noctxt", "panicBounds",
		"allocSlow", "freeSlow", "freePages", "cacheAndUnpin",
	}
	call := regexp.MustCompile(`CALL\t\S*\.(\w+)\S*\(SB\)`)
	costly := regexp.MustCompile(`\t(LOCK|I?DIV\w|XCHG\w\t.*\()`)
	for _, name := range []string{"Alloc", "AllocUninit", "Free"} {
		_, body, found := strings.Cut(string(out), ".(*Heap)."+name+" STEXT")
		if !found {
			t.Fatalf("no assembly for %s", name)
		}
		body, _, _ = strings.Cut(body, " STEXT")
		for _, m := range call.FindAllStringSubmatch(body, -1) {
			if !slices.Contains(allowed, m[1]) {
				t.Errorf("%s calls %s", name, m[1])
			}
		}
		if op := costly.FindString(body); op != "" {
			t.Errorf("%s has the instruction %q", name, op)
		}
	}
}

// A debugger's build keeps nil checks that read memory, and so faults on a pointer
// to pages that are still protected.
func TestAnUnoptimisedBuildWorks(t *testing.T) {
	goTool, err := exec.LookPath("go")
	if testing.Short() || err != nil {
		t.Skip("compiles the package with the go command")
	}
	cmd := exec.Command(goTool, "test", "-race=false", "-vet=off", "-gcflags=./...=-N -l", "-run=^TestEveryAlignmentIsHonoured$", ".")
	if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "no tests") {
		t.Fatalf("%v\n%s", err, out)
	}
}

// A Local's lead over other allocators rests on its callers making no call at all.
func TestALocalsFastPathsInline(t *testing.T) {
	goTool, err := exec.LookPath("go")
	if testing.Short() || err != nil || runtime.GOARCH != "amd64" {
		t.Skip("compiles a package with the go command, and reads amd64 assembly")
	}
	out, err := exec.Command(goTool, "build", "-race=false", "-tags=", "-gcflags=-S", "./testdata/caller").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	_, body, _ := strings.Cut(string(out), ".Use STEXT")
	body, _, _ = strings.Cut(body, " STEXT")
	var calls []string
	for _, m := range regexp.MustCompile(`CALL\t\S*offheap\S*?\.(\S+)\(SB\)`).FindAllStringSubmatch(body, -1) {
		calls = append(calls, m[1])
	}
	slices.Sort(calls)
	if want := []string{"(*Heap).Free", "(*Local).allocSlow", "(*Local).spill"}; !slices.Equal(slices.Compact(calls), want) {
		t.Errorf("the caller calls %q, want %q", calls, want)
	}
}
