package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// Raw results lie in SECTION/GOVERSION.txt, in Go's benchmark format, which
// benchstat reads. A line "--- SKIP: BenchmarkNAME REASON" stands for a
// benchmark that did not run.
const skipPrefix = "--- SKIP: Benchmark"

// trimProcs removes the suffix that package testing adds to a name.
func trimProcs(name string, procs int) string {
	if procs == 1 {
		return name
	}
	return strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
}

// savedVersions returns the Go versions that have results in dir, newest first.
func savedVersions(dir string) (versions []string) {
	entries, _ := os.ReadDir(dir) // an unreadable folder has no results
	for _, e := range entries {
		if v, ok := strings.CutSuffix(e.Name(), ".txt"); ok && version.IsValid(v) {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return version.Compare(b, a) })
	return versions
}

// saveResults replaces the results of a section, on every Go version, so that
// no table mixes new ones with old.
func saveResults(dir, header string, byVersion map[string]string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, old := range savedVersions(dir) {
		if err := os.Remove(filepath.Join(dir, old+".txt")); err != nil {
			return err
		}
	}
	for version, raw := range byVersion {
		if err := os.WriteFile(filepath.Join(dir, version+".txt"), []byte(header+raw), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// results are what is saved for a section.
type results struct {
	section
	config map[string]string // of the newest Go version; nil if nothing is saved
	tables []*table
	skips  []string // the reasons
}

// loadAll reads the results of sections from under dir. Only an extra section
// may have none.
func loadAll(sections []section, dir string, short bool) (all []*results, err error) {
	for _, s := range sections {
		r := &results{section: s}
		for i, version := range savedVersions(filepath.Join(dir, s.name)) {
			err = errors.Join(err, r.read(filepath.Join(dir, s.name, version+".txt"), version, i > 0))
		}
		if r.config == nil && !s.extra {
			err = errors.Join(err, fmt.Errorf("no results are saved in %s: measure them with -only %s", filepath.Join(dir, s.name), s.name))
		} else if r.config["short"] == strconv.FormatBool(!short) {
			err = errors.Join(err, fmt.Errorf("section %s was measured with -quick=%t", s.name, !short))
		}
		all = append(all, r)
	}
	return all, err
}

// read adds a file of raw results. Those of an older Go version become impls of
// their own, such as encoding-json@go1.26.8.
func (r *results) read(file, version string, older bool) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	config, suffix := map[string]string{"go": version}, ""
	if older {
		suffix = "@" + version
	} else {
		r.config = config
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if rest, ok := strings.CutPrefix(line, skipPrefix); ok {
			if _, reason, _ := strings.Cut(rest, " "); reason != "" {
				r.skips = appendNew(r.skips, reason)
			}
		} else if key, value, ok := strings.Cut(line, ": "); ok {
			config[key] = value
		}
	}
	procs, err := strconv.Atoi(config["gomaxprocs"])
	if err != nil {
		return fmt.Errorf("%s: gomaxprocs: %w", file, err)
	}
	reader := benchfmt.NewReader(strings.NewReader(string(text)), file)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return record
		case *benchfmt.Result:
			name := trimProcs(record.Name.String(), procs)
			rest, impl, hasImpl := strings.Cut(name, "/impl=")
			benchmark, row, hasCase := strings.Cut(rest, "/case=")
			if !hasImpl || !hasCase {
				return fmt.Errorf("%s: %s is not named X/case=.../impl=", file, name)
			}
			t := r.table(path.Base(record.GetConfig("pkg")), benchmark)
			for _, v := range record.Values {
				// The reader converts units, as from ns/op to sec/op. We want them as written.
				if u := unit(cmp.Or(v.OrigUnit, v.Unit)); r.units == "" || matches(r.units, string(u)) {
					t.add(u, strings.ReplaceAll(row, "/", " "), impl+suffix, cmp.Or(v.OrigValue, v.Value))
				}
			}
		}
	}
	return reader.Err()
}

// table returns the table of a benchmark, adding it the first time.
func (r *results) table(pkg, benchmark string) *table {
	i := slices.IndexFunc(r.tables, func(t *table) bool { return t.pkg == pkg && t.benchmark == benchmark })
	if i < 0 {
		i, r.tables = len(r.tables), append(r.tables, &table{pkg: pkg, benchmark: benchmark, values: map[cell]series{}})
	}
	return r.tables[i]
}

// find returns the table of a benchmark, which is empty if the benchmark did not run.
func (r *results) find(benchmark string) *table {
	if i := slices.IndexFunc(r.tables, func(t *table) bool { return t.benchmark == benchmark }); i >= 0 {
		return r.tables[i]
	}
	return new(table)
}

// setup says where, when and on what some sections were measured.
func setup(all []*results) string {
	config := func(key string) string {
		var values []string
		for _, r := range all {
			if value := r.config[key]; value != "" {
				values = appendNew(values, value)
			}
		}
		return strings.Join(values, ", ")
	}
	text := fmt.Sprintf("Measured on %s, %s/%s, GOMAXPROCS=%s, with %s, at commit %s on %s.",
		config("cpu"), config("goos"), config("goarch"), config("gomaxprocs"), config("go"), config("commit"), config("date"))
	if config("short") == "true" {
		text += " **This is a quick run on tiny inputs. Its figures mean nothing.**"
	}
	return text
}

func appendNew[T comparable](values []T, v T) []T {
	if slices.Contains(values, v) {
		return values
	}
	return append(values, v)
}
