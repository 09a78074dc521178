// Blockcache runs one load on package offcache, and then on a plain LRU cache
// with its values in package offheap and on the Go heap. It prints throughput,
// memory and GC work side by side.
//
// Usage:
//
//	blockcache [-limit MiB] [-workers n] [-before file] [-after file] [-heap name]
//
// The cache fills with small values, and then the requests shift to large ones.
// -before and -after replace those sizes with distributions in the JSON form of
// CacheLib's cachebench. Each cache gets a process of its own, so that none is
// charged for another's memory. GOGC and GOMEMLIMIT apply to all.
//
// The lines to copy are in cache.go.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/quarry/quarry/internal/dev/cacheload"
	"github.com/quarry/quarry/offheap"
)

// A kind is a cache that the program can run.
type kind struct {
	heap  string // its name for -heap
	title string // and in the report
	open  func(limit int64) (cacheload.Cache, error)
}

var kinds = []kind{
	{"offcache", "offcache", func(limit int64) (cacheload.Cache, error) { return openCache(limit) }},
	{"offheap", "offheap", func(limit int64) (cacheload.Cache, error) {
		heap, err := offheap.New(offheap.Options{Limit: limit})
		return cacheload.LRU(heap), err
	}},
	{"go", "Go heap", func(limit int64) (cacheload.Cache, error) {
		return cacheload.LRU(&cacheload.GoHeap{Limit: limit}), nil
	}},
}

// heapEnv names the heap in a process that spawn started.
const heapEnv = "BLOCKCACHE_HEAP"

// A usageError is a fault in the command line.
type usageError struct{ error }

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "blockcache:", err)
		if errors.As(err, new(usageError)) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if heap := os.Getenv(heapEnv); heap != "" {
		var c cacheload.Config
		if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
			return err
		}
		return runOne(heap, c, out)
	}
	flags := flag.NewFlagSet("blockcache", flag.ExitOnError)
	limit := flags.Int64("limit", 256, "the cache's memory limit, in `MiB`")
	workers := flags.Int("workers", runtime.GOMAXPROCS(0), "goroutines that make requests")
	before := flags.String("before", "", "`file` of value sizes before the shift (default 64 B to 2 KiB)")
	after := flags.String("after", "", "`file` of value sizes after the shift (default 2 to 128 KiB)")
	heap := flags.String("heap", "", "run only offcache, offheap or go, in this process, and print JSON")
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "usage: blockcache [flags]\n\nA file of sizes is %s.\n\n", cacheload.SizesFormat)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return usageError{fmt.Errorf("unexpected argument %q", flags.Arg(0))}
	case *limit < 1 || *limit > 1<<20:
		return usageError{fmt.Errorf("-limit %d is not from 1 MiB to 1 TiB", *limit)}
	case *workers < 1 || *workers > 1<<12:
		return usageError{fmt.Errorf("-workers %d is not from 1 to 4096", *workers)}
	}
	c := cacheload.Config{Limit: *limit << 20, Workers: *workers}
	var errBefore, errAfter error
	c.Before, errBefore = sizes(*before, 64, 2<<10)
	if *after != "" && *after == *before {
		c.After = c.Before // a pipe can be read only once
	} else {
		c.After, errAfter = sizes(*after, 2<<10, 128<<10)
	}
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	if *heap != "" {
		return runOne(*heap, c, out)
	}
	results := make([]cacheload.Result, len(kinds))
	for i, k := range kinds {
		var err error
		if results[i], err = spawn(k.heap, c); err != nil {
			return err
		}
	}
	return report(out, c, results)
}

// sizes reads a file, or without one spreads the sizes from lo to hi.
func sizes(file string, lo, hi int) (*cacheload.Sizes, error) {
	if file == "" {
		return cacheload.Spread(lo, hi), nil
	}
	return cacheload.ReadSizes(file)
}

func runOne(heap string, c cacheload.Config, out io.Writer) error {
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.heap == heap })
	if i < 0 {
		return usageError{fmt.Errorf("-heap %q is not offcache, offheap or go", heap)}
	}
	r, err := cacheload.Run(c, kinds[i].open)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(r)
}

// spawn runs this program again for one heap. It sends c rather than the names
// of the files, which may be pipes that cannot be read twice.
func spawn(heap string, c cacheload.Config) (r cacheload.Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	config, err := json.Marshal(c)
	if err != nil {
		return r, err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), heapEnv+"="+heap), bytes.NewReader(config), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return r, fmt.Errorf("the run with -heap %s: %w", heap, err)
	}
	err = json.Unmarshal(out, &r)
	return r, err
}
