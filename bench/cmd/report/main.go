// Report runs every comparison in this module and writes docs/performance.md
// with its plots.
//
// Usage:
//
//	go run ./cmd/report                 measure everything and write the page
//	go run ./cmd/report -only REGEXP    measure some sections and print them
//	go run ./cmd/report -render         write the page from the saved results
//	go run ./cmd/report -quick          check that all of it still works
//
// Each section_*.go file names the benchmarks of some sections, and turns their
// results into tables, plots and goals. The other files know no benchmark.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/quarry/quarry/internal/dev/data"
)

// published are the Go versions that the page compares.
const published = "go1.26.8,go1.27.3"

type options struct {
	quick, render bool
	only          string
	toolchains    string
	rounds        int
	results, out  string // folders
	repo          string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("report: ")
	var o options
	flag.BoolVar(&o.quick, "quick", false, "run everything once on tiny inputs, to check that it works; never writes to docs/")
	flag.BoolVar(&o.render, "render", false, "measure nothing, and use the saved results")
	flag.StringVar(&o.only, "only", "", "take the sections that match `REGEXP`, and print them instead of writing the page:\n"+sectionNames())
	flag.StringVar(&o.toolchains, "go", "", "Go `VERSIONS`, as GOTOOLCHAIN names them (default "+published+"; auto with -quick)")
	flag.IntVar(&o.rounds, "rounds", 0, "run every benchmark `N` times (default: up to 15, fewer for the slow ones)")
	flag.StringVar(&o.results, "results", "", "`FOLDER` of raw results (default: in the user's cache folder; beside the page with -quick)")
	flag.StringVar(&o.out, "out", "", "`FOLDER` for the page and its plots (default: docs/; a temporary one with -quick)")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.report(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (o options) report(ctx context.Context) error {
	chosen, err := matching(sections(o.quick), o.only)
	if err != nil {
		return err
	}
	if err := o.setDefaults(); err != nil {
		return err
	}
	if !o.render {
		measured := chosen
		if o.only == "" && !o.quick {
			measured = slices.DeleteFunc(slices.Clone(chosen), section.extra)
		}
		if err := measure(ctx, o, measured); err != nil {
			return err
		}
		log.Printf("raw results are in %s", o.results)
	}
	p, err := compose(chosen, o.results, o.quick)
	if err != nil {
		return err
	}
	if o.only != "" {
		fmt.Print(p.terminal())
	}
	if o.out == "" {
		return nil
	}
	path, err := p.save(o.out)
	if err == nil {
		log.Printf("wrote %s", path)
	}
	return err
}

func (o *options) setDefaults() (err error) {
	if o.repo, err = data.Repository(); err != nil {
		return err
	}
	docs := filepath.Join(o.repo, "docs")
	partial := o.quick || o.only != ""
	if partial && o.out != "" && sameFolder(o.out, docs) {
		return errors.New("docs/ takes only the whole report: leave out -quick and -only, or choose another -out")
	}
	switch {
	case o.out != "":
	case o.quick:
		if o.out, err = os.MkdirTemp("", "quarry-report-"); err != nil {
			return err
		}
	case !partial:
		o.out = docs
	}
	switch {
	case o.results != "":
	case o.quick:
		o.results = filepath.Join(o.out, "results")
	default:
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("give -results a folder: %w", err)
		}
		o.results = filepath.Join(cache, "quarry-report")
	}
	switch {
	case o.toolchains != "":
	case o.quick:
		o.toolchains = "auto"
	default:
		o.toolchains = published
	}
	return nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func matching(all []section, pattern string) ([]section, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	all = slices.DeleteFunc(all, func(s section) bool { return !re.MatchString(s.name) })
	if len(all) == 0 {
		return nil, fmt.Errorf("-only %q matches none of %s", pattern, sectionNames())
	}
	return all, nil
}

func sectionNames() string {
	var names []string
	for _, s := range sections(false) {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
