package scan

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// Skipping makes no call for the commonest tokens as long as these inline.
func TestHotHelpersInline(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("runs the compiler for amd64")
	}
	cmd := exec.Command("go", "build", "-gcflags=-m", ".")
	cmd.Env = append(os.Environ(), "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"Next", "pairAt", "ASCII", "skipDigits"} {
		if !strings.Contains(string(out), "can inline "+name+"\n") {
			t.Errorf("%s no longer inlines", name)
		}
	}
}
