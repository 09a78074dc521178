package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// roleVar tells a copy of this program to be the receiver, in a role of newServer.
// It has a process of its own so that its CPU time leaves out the load generator's.
const roleVar = "OTLP_EXAMPLE_RECEIVER"

// serve prints the address of a receiver, and runs it until the standard input
// ends. Then it prints the process's heap allocations and GC cycles.
func serve(role string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s := newServer(role)
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // a failure ends the input too
		s.Stop()
	}()
	if err := s.Serve(listener); err != nil {
		return err
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Println(memory.Mallocs, memory.NumGC)
	return nil
}

// A cost is what a receiver's process used, from its start to its exit.
type cost struct {
	cpu              time.Duration
	allocs, gcCycles int
}

// measure starts a receiver in the given role, sends it l, and stops it.
func measure(role string, l load) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVar+"="+role), os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return c, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return c, err
	}
	if err := cmd.Start(); err != nil {
		return c, err
	}

	lines := bufio.NewReader(stdout)
	var addr string
	if _, err = fmt.Fscanln(lines, &addr); err == nil {
		err = l.send(addr)
	}
	closeErr := stdin.Close()
	_, readErr := fmt.Fscanln(lines, &c.allocs, &c.gcCycles)
	if err := cmp.Or(cmd.Wait(), err, closeErr, readErr); err != nil {
		return c, fmt.Errorf("the %s receiver: %w", role, err)
	}
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return c, nil
}
