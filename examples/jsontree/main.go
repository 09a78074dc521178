// Jsontree shows what an arena does for a parser. It parses JSON into a tree of
// ordinary Go structs, in a reused arena and, with the same code, on the heap,
// and prints speed, allocations and GC cycles beside those of encoding/json.
// The last row is package arenajson, which needs no parser of your own: it gives
// the same values as encoding/json, in an arena.
//
// Usage:
//
//	jsontree [-time DURATION] [FILE...]
//
// A FILE of - is standard input. With no FILE the input is what
// "go list -json std" prints.
//
// A file is UTF-8, with or without a byte order mark, and may hold several
// documents in a row. Arrays and objects may nest 10000 deep. Bad input is
// reported as file:line:column, and the exit status is 1.
//
// The parser is in internal/dev/jsontree.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/quarry/quarry/internal/dev/jsontree"
)

const usage = `usage: jsontree [-time DURATION] [FILE...]

Parses JSON in an arena, on the heap, with encoding/json and with arenajson, and
compares them. A FILE of - is standard input. With no FILE, parses what
"go list -json std" prints. A file may hold several documents, nested at most
%d deep.

`

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run is the command, and returns its exit status.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("jsontree", flag.ContinueOnError)
	flags.SetOutput(stderr)
	duration := flags.Duration("time", 500*time.Millisecond, "how long to run each parser on each file")
	flags.Usage = func() {
		fmt.Fprintf(stderr, usage, jsontree.MaxDepth)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}

	inputs := inputsFor(flags.Args(), stdin)
	if flags.NArg() == 0 {
		fmt.Fprint(stdout, "Parsing the output of the go command. To parse your own JSON, name a file, or - for standard input.\n\n")
	}
	for i, in := range inputs {
		if i > 0 {
			fmt.Fprintln(stdout)
		}
		data, err := in.read()
		if err == nil {
			err = compare(stdout, in.name, data, *duration)
		}
		if err != nil {
			fmt.Fprintln(stderr, err)
			status = 1
		}
	}
	return status
}

type input struct {
	name string
	read func() ([]byte, error)
}

func inputsFor(files []string, stdin io.Reader) (inputs []input) {
	if len(files) == 0 {
		return []input{{"go list -json std", listStd}}
	}
	for _, file := range files {
		if file == "-" {
			inputs = append(inputs, input{"<stdin>", func() ([]byte, error) { return io.ReadAll(stdin) }})
		} else {
			inputs = append(inputs, input{file, func() ([]byte, error) { return os.ReadFile(file) }})
		}
	}
	return inputs
}

// listStd returns real JSON that any machine with Go can produce offline.
func listStd() ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "list", "-json", "std")
	// Whatever module or workspace surrounds the working directory is irrelevant.
	cmd.Env = append(os.Environ(), "GO111MODULE=off", "GOFLAGS=-buildvcs=false")
	cmd.Stderr = &stderr
	data, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%sgo list -json std: %w; name a JSON file instead", stderr.Bytes(), err)
	}
	return data, nil
}
