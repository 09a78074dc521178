package main

import (
	"regexp"
	"slices"
	"strings"
)

// A section is some benchmarks that are measured together. Its tables come from
// their names and units. Lists are separated by commas.
type section struct {
	name  string // for -only and the folder of results
	title string
	text  string
	runs  []run
	extra bool // too slow for every report, so measured only by -only and -quick

	ours   string // Quarry's impls; a table's ratios are over the first of them that it has
	rivals string // the impls to which a loss is reported
	units  string // those to show, in order; all if empty
	ratios string // further columns, each as "impl ÷ impl"
	means  bool   // whether the cases are a corpus, and so get a geometric mean
	charts []chart
}

// A run is some benchmarks of one package, started anew in each round.
type run struct {
	pkg string // a folder of this module

	// benchmarks are their names, less "Benchmark". Each part may list alternatives,
	// or be * for all: "Fresh,Reused/case=*/impl=heap,arena". Parts left off the end
	// are all. See [variant] for the impls that get a process of their own.
	benchmarks string

	benchtime string
	rounds    int
}

// A variant is a way to build or start a test binary.
type variant int

const (
	plain      variant = iota
	experiment         // impl=experiment is built with GOEXPERIMENT=arenas
	roomyGC            // impl=X@gogc400 is X with GOGC=400, and is saved as X-gogc400
	olderGo            // impl=X@older is X on the older releases of Go
)

// A selection is the benchmarks of a run that one process measures.
type selection struct {
	variant
	parts [][]string // the alternatives for each part of a name
}

func (r run) selections() []selection {
	var parts [][]string
	for part := range strings.SplitSeq(r.benchmarks, "/") {
		key := part[:strings.Index(part, "=")+1]
		var alternatives []string
		for _, value := range list(part[len(key):]) {
			alternatives = append(alternatives, key+value)
		}
		parts = append(parts, alternatives)
	}
	last := len(parts) - 1
	var byVariant [olderGo + 1][]string
	for _, part := range parts[last] {
		name, suffix, _ := strings.Cut(part, "@")
		v := map[string]variant{"gogc400": roomyGC, "older": olderGo}[suffix]
		if name == "impl=experiment" {
			v = experiment
		}
		byVariant[v] = append(byVariant[v], name)
	}
	var all []selection
	for v, alternatives := range byVariant {
		if alternatives != nil {
			all = append(all, selection{variant(v), append(slices.Clone(parts[:last]), alternatives)})
		}
	}
	return all
}

// expression returns a regular expression for any of the names, in which * is any text.
func expression(names ...string) string {
	quoted := regexp.QuoteMeta(strings.Join(names, ","))
	return "(" + strings.NewReplacer(",", "|", `\*`, ".*").Replace(quoted) + ")$"
}

func matches(pattern, name string) bool {
	return regexp.MustCompile("^" + expression(pattern)).MatchString(name)
}

// pattern is the value of -test.bench for the selection.
func (s selection) pattern() string {
	var levels []string
	for _, alternatives := range s.parts {
		levels = append(levels, expression(alternatives...))
	}
	return "^Benchmark" + strings.Join(levels, "/^")
}

// missing returns the alternatives that are in none of the names that ran or
// were skipped. A benchmark that skips takes its sub-benchmarks with it.
func (s selection) missing(names []string) (missing []string) {
	for i, alternatives := range s.parts {
		for _, want := range alternatives {
			if !slices.ContainsFunc(names, func(name string) bool {
				parts := strings.Split(name, "/")
				return i >= len(parts) || matches(want, parts[i])
			}) {
				missing = append(missing, want)
			}
		}
	}
	return missing
}

func list(commaSeparated string) []string {
	return strings.FieldsFunc(commaSeparated, func(r rune) bool { return r == ',' })
}
