package serverbench

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// build compiles the server and returns its path.
func build(tb testing.TB) string {
	tb.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		tb.Skipf("needs the go command: %v", err)
	}
	binary := filepath.Join(tb.TempDir(), "server.exe")
	cmd := exec.Command("go", "build", "-o", binary, "github.com/quarry/quarry/examples/server")
	if output, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// start runs the server on a free loopback port until tb ends, and returns its
// address.
func start(tb testing.TB, binary string, im impl) (addr string) {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), binary, append([]string{"-addr=127.0.0.1:0"}, im.flags...)...)
	cmd.Env = append(os.Environ(), "GOGC="+strconv.Itoa(im.gogc))
	cmd.Stderr = os.Stderr
	graceful := runtime.GOOS != "windows" // which cannot send an interrupt
	if graceful {
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		tb.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := cmd.Wait(); graceful && !cmd.ProcessState.Success() {
			tb.Errorf("the server did not shut down cleanly: %v", err)
		}
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	addr, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on http://")
	if !ok {
		tb.Fatalf("the server did not start: %q, %v", line, err)
	}
	return addr
}

// stats is the server's answer to /stats. Figures that its operating system does
// not give are 0.
type stats struct {
	Requests, ArenasReused, Escapes int
	GCCycles, HeapAllocs            float64
	CPUSeconds                      float64
	RSSBytes, PeakRSSBytes          float64
}

func getStats(tb testing.TB, addr string) (s stats) {
	tb.Helper()
	reply, err := http.Get("http://" + addr + "/stats")
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if err := json.NewDecoder(reply.Body).Decode(&s); err != nil {
		tb.Fatal(err)
	}
	return s
}
