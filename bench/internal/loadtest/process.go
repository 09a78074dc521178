package loadtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/bench/internal/loadtest/child"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// Build compiles the server in dir, and returns its path. That is beside the test
// binary, so that only the first of several rounds has to link it.
func Build(tb testing.TB, dir string, flags ...string) string {
	tb.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		tb.Skipf("needs the go command: %v", err)
	}
	self, err := os.Executable()
	testkit.Check(tb, err)
	binary := self + "-server.exe"
	if output, err := exec.Command("go", append([]string{"-C", dir, "build", "-o", binary}, flags...)...).CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// A process is a running server.
type process struct {
	stdin  io.Writer
	stdout *json.Decoder
}

// start runs a server until tb ends. Its argument is impl, less any suffix
// -gogc400, which sets GOGC.
func start(tb testing.TB, binary, impl string) *process {
	tb.Helper()
	arg, roomy := strings.CutSuffix(impl, "-gogc400")
	cmd := exec.Command(binary, arg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOGC=100"), os.Stderr
	if roomy {
		cmd.Env = append(cmd.Env, "GOGC=400")
	}
	if *profiles != "" {
		cmd.Env = append(cmd.Env, child.ProfileEnv+"="+filepath.Join(*profiles, impl+".pprof"))
	}
	stdin, err := cmd.StdinPipe()
	testkit.Check(tb, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Check(tb, err)
	testkit.Check(tb, cmd.Start())
	tb.Cleanup(func() { testkit.Check(tb, errors.Join(stdin.Close(), cmd.Wait())) })
	return &process{stdin, json.NewDecoder(stdout)}
}

func (p *process) status(tb testing.TB) (s child.Status) {
	tb.Helper()
	_, err := fmt.Fprintln(p.stdin)
	testkit.Check(tb, err)
	testkit.Check(tb, p.stdout.Decode(&s))
	return s
}
