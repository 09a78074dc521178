package offmap

import (
	"os/exec"
	"regexp"
	"runtime"
	"testing"
)

func TestGetInlinesItsHelpersInACallersPackage(t *testing.T) {
	goTool, err := exec.LookPath("go")
	if testing.Short() || err != nil || runtime.GOARCH != "amd64" {
		t.Skip("compiles a package with the go command, and reads amd64 assembly")
	}
	out, err := exec.Command(goTool, "build", "-race=false", "-tags=", "-gcflags=-S", "./testdata/caller").CombinedOutput()
	bodies := regexp.MustCompile(`(?s)go\.shape\.uint32\]\)\.Get STEXT.*? STEXT`).FindAll(out, -1)
	if err != nil || len(bodies) == 0 {
		t.Fatalf("%v\n%.2000s", err, out)
	}
	allowed := regexp.MustCompile(`\.(findShort|findOther)$`)
	for _, body := range bodies {
		for _, call := range regexp.MustCompile(`CALL\t\S*quarry/(\S+)\(SB\)`).FindAllSubmatch(body, -1) {
			if !allowed.Match(call[1]) {
				t.Errorf("Get calls %s", call[1])
			}
		}
	}
}
