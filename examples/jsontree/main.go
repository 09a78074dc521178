// Jsontree shows what an arena does for your JSON. It decodes a file with
// encoding/json, and with package arenajson on the heap and in a reused arena, and
// prints speed, allocations and GC cycles side by side. The loops to copy are in
// compare.go. The last two rows are a parser of its own, in parse.go, which builds
// a tree of ordinary Go structs.
//
// Usage:
//
//	jsontree [-time DURATION] [FILE...]
//
// A FILE of - is standard input. With no FILE the input is what
// "go list -json std" prints.
//
// A file is UTF-8, with or without a byte order mark, and may hold several
// documents in a row. JSON lines may be of any size, since only some megabytes, or
// the longest line or document, are held at once. Arrays and objects may nest 10000
// deep. Bad input is reported as file:line:column, and the exit status is 1.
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
)

const usage = `usage: jsontree [-time DURATION] [FILE...]

Decodes JSON with encoding/json, with arenajson and with a parser of its own, and
compares them. A FILE of - is standard input. With no FILE, decodes what
"go list -json std" prints. A file may hold any number of documents, such as JSON
lines, nested at most %d deep.

`

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run is the command, and returns its exit status.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("jsontree", flag.ContinueOnError)
	flags.SetOutput(stderr)
	duration := flags.Duration("time", 500*time.Millisecond, "how long each decoder repeats a small file; a large one is read once")
	flags.Usage = func() {
		fmt.Fprintf(stderr, usage, MaxDepth)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}

	files := flags.Args()
	if len(files) == 0 {
		fmt.Fprint(stdout, "Parsing the output of the go command. To parse your own JSON, name a file, or - for standard input.\n\n")
		files = []string{goList}
	}
	for i, file := range files {
		if i > 0 {
			fmt.Fprintln(stdout)
		}
		if err := report(file, stdin, stdout, terminal(stderr), *duration); err != nil {
			fmt.Fprintln(stderr, err)
			status = 1
		}
	}
	return status
}

// terminal returns w if it is one, and otherwise a writer that discards.
func terminal(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return w
		}
	}
	return io.Discard
}

// goList stands for the file if none is named.
const goList = "go list -json std"

// report prints the table for one file.
func report(name string, stdin io.Reader, stdout, progress io.Writer, d time.Duration) (err error) {
	var r io.ReadCloser
	switch name {
	case "-":
		name, r = "<stdin>", io.NopCloser(stdin)
	case goList:
		r, err = listStd()
	default:
		r, err = os.Open(name)
	}
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it was only read
	c, err := compare(newStream(r, batchSize), progress, d)
	if _, ok := errors.AsType[*SyntaxError](err); ok {
		return fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.print(stdout, name)
	return nil
}

// listStd returns real JSON that any machine with Go can produce offline.
func listStd() (io.ReadCloser, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "list", "-json", "std")
	// Whatever module or workspace surrounds the working directory is irrelevant.
	cmd.Env = append(os.Environ(), "GO111MODULE=off", "GOFLAGS=-buildvcs=false")
	cmd.Stderr = &stderr
	data, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%sgo list -json std: %w; name a JSON file instead", stderr.Bytes(), err)
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}
