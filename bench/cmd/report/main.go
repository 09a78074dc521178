// Report runs the comparisons in this module. It writes docs/performance.md with
// the main results, and bench/RESULTS.md with all the others.
//
// Usage:
//
//	go run ./cmd/report                 measure, and write the pages
//	go run ./cmd/report -only REGEXP    measure some sections and print them
//	go run ./cmd/report -render         write the pages from the saved results
//	go run ./cmd/report -quick          check that all of it still works
//
// sections.go lists what is measured, and jobs.go what of it is on the performance
// page. Tables are made from the benchmarks' names, BenchmarkX/case=.../impl=...,
// and from the units that they report.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/quarry/quarry/internal/dev/data"
)

// The published figures are from the newest release of Go. A few rivals are also
// measured on the older one.
const olderRelease, newestRelease = "go1.26.8", "go1.27.3"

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
	flag.StringVar(&o.only, "only", "", "take the section of this name, or else those that match `REGEXP`, and print them instead of writing the pages:\n"+sectionNames())
	flag.StringVar(&o.toolchains, "go", "", "measure everything on these Go `VERSIONS`, as GOTOOLCHAIN names them\n(default: "+newestRelease+", and encoding/json on "+olderRelease+" too; auto with -quick)")
	flag.IntVar(&o.rounds, "rounds", 0, "run every benchmark `N` times (default: up to 11, fewer for the slow ones)")
	flag.StringVar(&o.results, "results", "", "`FOLDER` of raw results (default: in the user's cache folder; beside the page with -quick)")
	flag.StringVar(&o.out, "out", "", "`FOLDER` for the pages and their plots (default: docs/ and bench/; a temporary one with -quick)")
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
	chosen, err := matching(slices.Clone(sections), o.only)
	if err != nil {
		return err
	}
	if err := o.setDefaults(); err != nil {
		return err
	}
	if !o.render {
		measured := chosen
		if o.only == "" && !o.quick {
			measured = slices.DeleteFunc(slices.Clone(chosen), func(s section) bool { return s.extra })
		}
		if err := measure(ctx, o, measured); err != nil {
			return err
		}
		log.Printf("raw results are in %s", o.results)
	}
	all, err := loadAll(chosen, o.results, o.quick)
	if err != nil {
		return err
	}
	if o.only != "" {
		for _, r := range all {
			fmt.Print(r.markdown(nil), "\n\n")
		}
	}
	if o.out == "" {
		return nil
	}
	return o.write(all)
}

// write saves the two pages and the plots. They lie together in o.out, unless that
// is docs/.
func (o options) write(all []*results) error {
	resultsDir, toResults, toPage := o.out, "", ""
	if sameFolder(o.out, filepath.Join(o.repo, "docs")) {
		resultsDir, toResults, toPage = filepath.Join(o.repo, "bench"), "../bench/", "../docs/"
	}
	page, shown, err := performancePage(all, jobs(o.quick), toResults)
	if err != nil {
		return err
	}
	tables, plots, err := resultsPage(all, shown, toPage)
	if err != nil {
		return err
	}
	files := map[string]string{filepath.Join(o.out, "performance.md"): page, filepath.Join(resultsDir, "RESULTS.md"): tables}
	for path, svg := range plots {
		files[filepath.Join(o.out, path)] = svg
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(files[path]), 0o666); err != nil {
			return err
		}
		log.Printf("wrote %s", path)
	}
	return nil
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
	if o.quick && o.toolchains == "" {
		o.toolchains = "auto"
	}
	return nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func matching(all []section, pattern string) ([]section, error) {
	if i := slices.IndexFunc(all, func(s section) bool { return s.name == pattern }); i >= 0 {
		return all[i : i+1], nil
	}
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
	for _, s := range sections {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
