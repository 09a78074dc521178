package ulimit

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/dev/procstat"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// InOwnProcess runs the calling test again in so many new processes, where it may
// change limits and measure memory undisturbed. It reports whether this is one of them.
func InOwnProcess(t *testing.T, runs int) bool {
	const marker = "QUARRY_TEST_CHILD"
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "386" {
		t.Skip("needs limits that no emulator stands between")
	}
	if os.Getenv(marker) != "" {
		return true
	}
	for range runs {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), marker+"=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.2000s", err, out)
		} else if !strings.Contains(string(out), "--- PASS") {
			t.Skipf("%s", out)
		}
	}
	return false
}

// Status returns a figure of /proc/self/status, in bytes.
func Status(t *testing.T, name string) int64 {
	bytes, ok := procstat.Status(name)
	if !ok {
		t.Skipf("the kernel does not report %s", name)
	}
	return bytes
}

// Leave runs f with only room more bytes left of RLIMIT_AS or RLIMIT_DATA.
func Leave(t *testing.T, resource int, room int64, f func()) {
	used := Status(t, map[int]string{unix.RLIMIT_DATA: "VmData", unix.RLIMIT_AS: "VmSize"}[resource])
	var old unix.Rlimit
	testkit.Check(t, unix.Getrlimit(resource, &old))
	testkit.Check(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: uint64(used + room), Max: old.Max}))
	defer func() { testkit.Check(t, unix.Setrlimit(resource, &old)) }()
	f()
}

// GrowGoHeap makes the Go heap take so many bytes more, 6 MiB at a time. The runtime
// ends the process if a limit forbids that.
func GrowGoHeap(bytes int) {
	var kept [][]byte
	for range bytes / (6 << 20) {
		kept = append(kept, make([]byte, 6<<20))
	}
	runtime.KeepAlive(kept)
}
