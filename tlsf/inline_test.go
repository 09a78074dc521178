package tlsf

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// AllocUninit and Free make no call on their usual paths as long as these inline.
func TestHotHelpersInline(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("runs the compiler for amd64")
	}
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	cmd := exec.Command("go", "build", "-gcflags=-m", ".")
	cmd.Env = append(os.Environ(), "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{
		"blockSize", "classOf", "granules", "class.marker",
		"memory.bytes", "memory.header", "memory.offsetOf", "memory.trailer",
		"(*index).above", "(*index).pop", "(*index).push",
		"(*index).remove",
		"(*region).followsLive", "(*region).isLive",
	} {
		if !strings.Contains(string(out), "can inline "+name+"\n") {
			t.Errorf("%s no longer inlines", name)
		}
	}
}
