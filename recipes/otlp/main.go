// Otlp is an OpenTelemetry trace receiver with a load generator. It runs the
// receiver on loopback, as gRPC comes, under arenagrpc's defaults and with reuse,
// and prints what a request costs each way. From the root of a checkout:
//
//	go -C recipes run ./otlp
//
// The receiver is in receiver.go. The other files only measure it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"google.golang.org/protobuf/proto"
)

// maxSpans keeps a request under gRPC's default limit of 4 MiB.
const maxSpans = 10_000

func main() {
	if role := os.Getenv(roleVar); role != "" {
		os.Exit(exitStatus(serve(role), os.Stderr))
	}
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

// run is the command, and returns its exit status.
func run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("otlp", flag.ContinueOnError)
	flags.SetOutput(stderr)
	requests := flags.Int("requests", 5000, "`number` of requests for each receiver")
	spans := flags.Int("spans", 100, "`number` of spans in a request")
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2 // Parse has printed it
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *requests <= 0:
		err = errors.New("-requests must be positive")
	case *spans <= 0 || *spans > maxSpans:
		err = fmt.Errorf("-spans must be from 1 to %d", maxSpans)
	default:
		return exitStatus(compare(stdout, *requests, *spans), stderr)
	}
	fmt.Fprintln(stderr, "otlp:", err)
	return 2
}

func exitStatus(err error, stderr io.Writer) int {
	if err != nil {
		fmt.Fprintln(stderr, "otlp:", err)
		return 1
	}
	return 0
}

func compare(w io.Writer, requests, spans int) error {
	l := newLoad(requests, spans)
	fmt.Fprintf(w, "%d requests of %d spans (%d bytes). The figures are the receiver's, with its start-up.\n\n", requests, spans, proto.Size(l.request))
	const row = "%-8v %13v %21v %10v\n"
	fmt.Fprintf(w, row, "", "CPU/request", "allocations/request", "GC cycles")
	for _, role := range []string{"stock", "default", "reused"} {
		c, err := measure(role, l)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, row, role, (c.cpu / time.Duration(requests)).Round(time.Microsecond), c.allocs/requests, c.gcCycles)
	}
	return nil
}
