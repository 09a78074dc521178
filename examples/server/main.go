// Server is an HTTP service that does each request's work in a pooled arena.
//
// POST /quote takes an order and gives its price. It is the route to copy, and
// quote.go has all of it: ordinary structs, decoded by arenajson.
//
//	$ go run ./examples/server &
//	$ curl localhost:8080/quote -d '{"id":"A1","items":[{"quantity":2,"cents":150}]}'
//	{"order":"A1","units":2,"cents":300}
//
// POST /group?by=KEY&sum=KEY takes a JSON array of objects, groups them by a
// string member and, if sum is given, adds up a numeric one:
//
//	$ curl 'localhost:8080/group?by=city&sum=n' -d '[{"city":"Oslo","n":2},{"city":"Oslo","n":3}]'
//	[{"key":"Oslo","count":2,"sum":5}]
//
// Bad JSON gets status 400, and a request that needs more memory than -limit
// gets 413. GET /stats reports requests, GC cycles, CPU time and resident
// memory; run the server with -heap -std-json to compare them. An interrupt or
// SIGTERM stops it once the requests in progress have been answered.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type config struct {
	addr       string
	heap       bool
	stdJSON    bool
	limit      int64
	checkOneIn int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run is the command. It serves until ctx is done, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c, err := parseFlags(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	listener, err := net.Listen("tcp", c.addr)
	if err == nil {
		fmt.Fprintf(stdout, "listening on http://%s\n", listener.Addr())
		err = serve(ctx, listener, newService(c, log).routes())
	}
	if err != nil {
		fmt.Fprintln(stderr, "server:", err)
		return 1
	}
	return 0
}

// parseFlags prints any error that it returns.
func parseFlags(args []string, stderr io.Writer) (c config, err error) {
	flags := flag.NewFlagSet("server", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&c.addr, "addr", "127.0.0.1:8080", "`address` to listen on; port 0 picks a free one")
	flags.BoolVar(&c.heap, "heap", false, "allocate on the Go heap instead of in arenas")
	flags.BoolVar(&c.stdJSON, "std-json", false, "decode the orders of /quote with encoding/json, on the heap")
	flags.Int64Var(&c.limit, "limit", 32<<20, "most `bytes` of arena for one request; with -heap, bounds only the body")
	flags.IntVar(&c.checkOneIn, "check-one-in", 0, "watch one arena in `n`, and log values that outlive their request")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case c.limit <= 0:
		err = errors.New("-limit must be positive")
	case c.checkOneIn < 0:
		err = errors.New("-check-one-in must not be negative")
	case c.checkOneIn > 0 && c.heap:
		err = errors.New("-check-one-in watches arenas, and -heap uses none")
	}
	if err != nil {
		fmt.Fprintln(stderr, "server:", err)
	}
	return c, err
}

// requestTimeout bounds how long a slow client can hold an arena, or delay
// shutdown.
const requestTimeout = 30 * time.Second

// serve answers requests until ctx is done, then finishes those in progress.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
