package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// start runs the command on a free loopback port. Its stop function asks it to
// shut down, and returns its exit status.
func start(t *testing.T, args ...string) (addr string, stop func() int) {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("needs sockets")
	}
	ctx, cancel := context.WithCancel(context.Background())
	stdout, status := make(lineWriter, 1), make(chan int, 1)
	go func() { status <- run(ctx, append(args, "-addr=127.0.0.1:0"), stdout, t.Output()) }()
	select {
	case line := <-stdout:
		addr = strings.TrimSpace(strings.TrimPrefix(line, "listening on http://"))
	case code := <-status:
		t.Errorf("exited with status %d", code)
		status <- code
	}
	stop = sync.OnceValue(func() int {
		cancel()
		return <-status
	})
	t.Cleanup(func() { stop() })
	return addr, stop
}

// A slowRequest is one whose handler is waiting for its body.
type slowRequest struct {
	net.Conn
	replies *bufio.Reader
}

const slowBody = `[{"k":"a"}]`

func beginRequest(t *testing.T, addr string) slowRequest {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	r := slowRequest{conn, bufio.NewReader(conn)}
	fmt.Fprintf(r, "POST /group?by=k HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", addr, len(slowBody))
	// net/http sends 100 Continue when the handler first reads.
	if reply, err := http.ReadResponse(r.replies, nil); err != nil || reply.StatusCode != http.StatusContinue {
		t.Fatalf("got %v, %v; want 100 Continue", reply, err)
	}
	return r
}

func (r slowRequest) finish(t *testing.T) {
	t.Helper()
	fmt.Fprint(r, slowBody)
	reply, err := http.ReadResponse(r.replies, nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"key":"a","count":1}]` + "\n"
	if got, err := io.ReadAll(reply.Body); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func getStats(t *testing.T, addr string) (st stats) {
	t.Helper()
	reply, err := http.Get("http://" + addr + "/stats")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if err := json.NewDecoder(reply.Body).Decode(&st); err != nil {
		t.Fatal(err)
	}
	return st
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestShutdownFinishesRequestsInProgress(t *testing.T) {
	addr, stop := start(t)
	request := beginRequest(t, addr)
	status := make(chan int, 1)
	go func() { status <- stop() }()
	eventually(t, "new connections are refused", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err != nil || conn.Close() != nil
	})
	if len(status) > 0 {
		t.Error("exited with a request in progress")
	}
	request.finish(t)
	if got := <-status; got != 0 {
		t.Errorf("exit status %d", got)
	}
}

func TestClientThatHangsUpHasItsArenaFreed(t *testing.T) {
	addr, _ := start(t)
	if err := beginRequest(t, addr).Close(); err != nil {
		t.Fatal(err)
	}
	var st stats
	eventually(t, "the arena is released", func() bool {
		st = getStats(t, addr)
		return st.ArenasFreed+st.ArenasReused > 0
	})
	if st.ArenasFreed != 1 || st.ArenasReused != 0 {
		t.Errorf("got %+v, want one arena freed and none reused", st)
	}
}

func TestHeapFlagUsesNoArena(t *testing.T) {
	for flag, want := range map[string]int64{"-heap=false": 1, "-heap": 0} {
		addr, _ := start(t, flag)
		// The answer is short, so it is sent only once the handler has returned.
		beginRequest(t, addr).finish(t)
		if st := getStats(t, addr); st.Requests != 1 || st.ArenasReused != want {
			t.Errorf("%s: got %+v, want %d arenas reused", flag, st, want)
		}
	}
}

func TestBodyOverTheLimitClosesTheConnection(t *testing.T) {
	addr, _ := start(t, "-limit=100")
	reply, err := http.Post("http://"+addr+"/quote", "application/json", strings.NewReader(strings.Repeat(" ", 101)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusRequestEntityTooLarge || !reply.Close {
		t.Errorf("got %s; connection closed: %v", reply.Status, reply.Close)
	}
}

func TestDefaultAddressIsLoopback(t *testing.T) {
	c, err := parseFlags(nil, t.Output())
	if host, _, _ := net.SplitHostPort(c.addr); err != nil || !net.ParseIP(host).IsLoopback() {
		t.Errorf("got %q, %v", c.addr, err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-limit=0":              "-limit must be positive",
		"-check-one-in=-1":      "must not be negative",
		"-check-one-in=9 -heap": "-heap uses none",
		"8080":                  `unexpected argument "8080"`,
		"-addr=no-port":         "missing port",
	} {
		var stderr strings.Builder
		if status := run(t.Context(), strings.Fields(args), io.Discard, &stderr); status == 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d, %q; want a failure with %q", args, status, &stderr, want)
		}
	}
}
