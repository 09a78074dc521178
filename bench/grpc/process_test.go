package grpcbench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// A receiver is the server's process.
type receiver struct {
	addr   string
	stdin  io.Writer
	stdout *bufio.Reader
}

// start runs a receiver until tb ends.
func start(tb testing.TB, binary string, im impl) *receiver {
	tb.Helper()
	cmd := exec.Command(binary, im.arg)
	cmd.Env = append(os.Environ(), "GOGC="+strconv.Itoa(im.gogc))
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	must(tb, err)
	stdout, err := cmd.StdoutPipe()
	must(tb, err)
	must(tb, cmd.Start())
	tb.Cleanup(func() { must(tb, errors.Join(stdin.Close(), cmd.Wait())) })

	r := &receiver{stdin: stdin, stdout: bufio.NewReader(stdout)}
	_, err = fmt.Fscanln(r.stdout, &r.addr)
	must(tb, err)
	return r
}

// usage counts from the start of a receiver.
type usage struct{ cpuNanos, allocs, gcCycles float64 }

func (r *receiver) usage(tb testing.TB) (u usage) {
	tb.Helper()
	_, err := fmt.Fprintln(r.stdin)
	must(tb, err)
	_, err = fmt.Fscanln(r.stdout, &u.cpuNanos, &u.allocs, &u.gcCycles)
	must(tb, err)
	return u
}
