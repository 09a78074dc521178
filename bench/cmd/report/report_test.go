package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestRunGivesEachVariantAProcess(t *testing.T) {
	var got []string
	for _, s := range (run{benchmarks: "A,B/case=1.5,*-5M/impl=x,experiment,y,x@gogc400,y@older"}).selections() {
		got = append(got, fmt.Sprint(s.variant, " ", s.pattern()))
	}
	const prefix = ` ^Benchmark(A|B)$/^(case=1\.5|case=.*-5M)$/^`
	want := []string{
		fmt.Sprint(plain, prefix, "(impl=x|impl=y)$"), fmt.Sprint(experiment, prefix, "(impl=experiment)$"),
		fmt.Sprint(roomyGC, prefix, "(impl=x)$"), fmt.Sprint(olderGo, prefix, "(impl=y)$"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOlderGoRunsOnlyWhatAsksForItUnlessTheFlagNamesIt(t *testing.T) {
	b, toolchains := builder{dir: t.TempDir()}, []toolchain{{version: "old"}, {version: "new"}}
	for _, built := range []string{"p-old.exe", "p-new.exe"} {
		if err := os.WriteFile(filepath.Join(b.dir, built), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for flag, want := range map[string]string{
		"":        "0 old [y];0 new [x y];1 old [y];1 new [x y];",
		"old,new": "0 old [x y];0 new [x y];1 old [x y];1 new [x y];",
	} {
		steps, err := plan(t.Context(), options{toolchains: flag}, b, toolchains, section{runs: []run{{"p", "x,y,y@older", "1x", 2}}})
		got := ""
		for _, s := range steps {
			got += fmt.Sprintf("%d %s %v;", s.round, s.version, s.parts[0])
		}
		if got != want || err != nil {
			t.Errorf("-go %q plans %s, with the error %v; want %s", flag, got, err, want)
		}
	}
}

// saved stores made-up results as those of s, and loads them.
func saved(t *testing.T, s section, byVersion map[string]string) *results {
	t.Helper()
	dir := t.TempDir()
	if err := saveResults(filepath.Join(dir, s.name), "gomaxprocs: 1\nshort: false\n", byVersion); err != nil {
		t.Fatal(err)
	}
	all, err := loadAll([]section{s}, dir, false)
	if err != nil {
		t.Fatal(err)
	}
	return all[0]
}

// rounds returns a line of results for each value.
func rounds(name, unit string, values ...float64) (text string) {
	for _, v := range values {
		text += fmt.Sprintf("Benchmark%s 1 %g %s\n", name, v, unit)
	}
	return text
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	text = regexp.MustCompile(" +").ReplaceAllString(text, " ")
	for _, want := range lines {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestSkippedBenchmarkIsRecordedAndMissingOneFails(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const (
		ran     = "BenchmarkA\nBenchmarkA/case=c/impl=x\nBenchmarkA/case=c/impl=x \t 10 \t 5.0 ns/op\n"
		skipped = "BenchmarkB\n    b_test.go:9: no data: set it\n--- SKIP: BenchmarkB\nPASS\n"
	)
	raw, err := run{benchmarks: "A,B/case=*/impl=x@gogc400"}.selections()[0].extract(ran + skipped)
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, saved(t, section{name: "s"}, map[string]string{"go1.26": raw}).markdown(nil),
		"| Unit | Case | x-gogc400 |", "| ns/op | c | 5.00 ns |", "Skipped: no data: set it")

	_, err = run{benchmarks: "A,B/case=*/impl=x,y"}.selections()[0].extract(ran)
	if err == nil || !strings.Contains(err.Error(), "no benchmark has B, impl=y") {
		t.Errorf("got %v, want the missing names", err)
	}
}

func TestTablesComeFromNamesAndUnits(t *testing.T) {
	s := section{name: "s", ours: "absent,us", means: true, units: "*-ns/op", ratios: "x or y ÷ us,x ÷ absent"}
	r := saved(t, s, map[string]string{
		"go1.10": rounds("A/case=a/n=1/impl=x", "cpu-ns/op", 20) + rounds("A/case=a/n=1/impl=us", "cpu-ns/op", 10) + rounds("A/case=a/n=1/impl=y", "cpu-ns/op", 90) +
			rounds("A/case=b/n=1/impl=x", "cpu-ns/op", 8000) + rounds("A/case=b/n=1/impl=us", "cpu-ns/op", 1000) + rounds("A/case=b/n=1/impl=y", "cpu-ns/op", 4500) +
			rounds("A/case=a/n=2/impl=us", "cpu-ns/op", 7) + rounds("A/case=a/n=1/impl=us", "B/op", 1),
		"go1.9": rounds("A/case=a/n=1/impl=x", "cpu-ns/op", 50),
	})
	text := r.markdown(nil)
	wantLines(t, text,
		"| Unit | Case | us | x | y | x@go1.9 | x or y ÷ us |",
		"| cpu-ns/op | a n=1 | 10.0 ns | 20.0 ns (2.00×) | 90.0 ns (9.00×) | 50.0 ns (5.00×) | 2.00× |",
		"| cpu-ns/op | b n=1 | 1.00 µs | 8.00 µs (8.00×) | 4.50 µs (4.50×) | – | 4.50× |",
		"| cpu-ns/op | a n=2 | 7.00 ns | – | – | – | – |",
		"| cpu-ns/op | **geometric mean** n=1 | 100 ns | 400 ns (4.00×) | 636 ns (6.36×) | – | 3.00× |")
	if strings.Contains(text, "B/op") || strings.Contains(text, "mean** n=2") {
		t.Errorf("there is a unit that was not asked for, or a mean of one row:\n%s", text)
	}
}

func TestFigureWhoseSpreadIsWiderThanItsEffectIsLeftOut(t *testing.T) {
	for want, ratios := range map[string]series{
		"2.00× ±10%": {1.6, 2, 2.4}, "0.500× ±10%": {0.4, 0.5, 0.6},
		level: {0.9, 1.02, 1.1}, noisy: {0.5, 1.3, 3}, absent: nil,
	} {
		if got := ratios.formatRatio(); got != want {
			t.Errorf("%v is %q, want %q", ratios, got, want)
		}
	}
	if got := (series{90, 100, 9000}).format("ns/op"); got != noisy {
		t.Errorf("got %q", got)
	}
}

func TestPageShowsEachRatioOnceAndFindsTheLosses(t *testing.T) {
	all := []*results{saved(t, section{name: "s", title: "The section", ours: "us", rivals: "slow,fast,erratic,hitter"}, map[string]string{"go1.26": "" +
		rounds("A/case=a/impl=us", "ns/op", 100, 200, 300) + rounds("A/case=b/impl=us", "ns/op", 100, 100, 100) +
		rounds("A/case=a/impl=slow", "ns/op", 300, 600, 900) + rounds("A/case=b/impl=slow", "ns/op", 700, 700, 700) +
		rounds("A/case=a/impl=fast", "ns/op", 50, 100, 150) + rounds("A/case=b/impl=fast", "ns/op", 25, 25, 25) +
		rounds("A/case=b/impl=erratic", "ns/op", 20, 80, 200) +
		rounds("A/case=a/impl=us", "allocs/op", 9) + rounds("A/case=a/impl=slow", "allocs/op", 1) +
		rounds("A/case=a/impl=us", "hit-%", 50) + rounds("A/case=a/impl=hitter", "hit-%", 60) + rounds("A/case=a/impl=slow", "hit-%", 40),
	})}
	page, shown, err := performancePage(all, []job{{"Job", "", "slow,fast", []jobRow{
		{"time", "s", "A", "a", "ns/op", "us"}, {"hits", "s", "A", "a", "hit-%", "us"},
	}}}, "")
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, page, "| time | 3.00× | 0.500× |", "| hits | 1.25× | – |",
		"| [The section](RESULTS.md#the-section) | fast, 4.00× (us, A b, ns/op)<br>hitter, 1.20× (us, A a, hit-%) |")
	wantLines(t, all[0].markdown(shown), "| 600 ns ±25% ([main]) | 100 ns ±25% ([main]) |", "| 700 ns (7.00×) | 25.0 ns (0.250×) |")

	_, _, err = performancePage(all, []job{{"Job", "", "slow", []jobRow{{"time", "s", "B", "a", "ns/op", "us"}}}}, "")
	if err == nil || !strings.Contains(err.Error(), "lacks ns/op of B/case=a") {
		t.Errorf("got %v, want the missing figure", err)
	}
}

// Here every section has a loss, which makes the longest page.
func TestPageHasAtMost200Lines(t *testing.T) {
	var all []*results
	for _, s := range sections {
		raw := skipPrefix + "A absent\n"
		if s.rivals != "" {
			s.units = ""
			raw += rounds("A/case=a/impl="+list(s.ours)[0], "ns/op", 2) + rounds("A/case=a/impl="+list(s.rivals)[0], "ns/op", 1)
		}
		all = append(all, saved(t, s, map[string]string{"go1.26": raw}))
	}
	for _, j := range jobs(false) {
		for _, row := range j.rows {
			if !slices.ContainsFunc(sections, func(s section) bool { return s.name == row.section && !s.extra }) {
				t.Errorf("%s needs %s, which a report does not measure", j.title, row.section)
			}
		}
	}
	page, _, err := performancePage(all, jobs(false), "")
	if n := strings.Count(page, "\n"); err != nil || n > 200 {
		t.Errorf("got %d lines and the error %v", n, err)
	}
}

func TestOnlyAnExtraSectionMayLackResults(t *testing.T) {
	dir := t.TempDir()
	all, err := loadAll([]section{{name: "slow", extra: true}}, dir, false)
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, all[0].markdown(nil), "Not measured: `-only slow`")
	if _, err := loadAll([]section{{name: "s"}}, dir, false); err == nil || !strings.Contains(err.Error(), "-only s") {
		t.Errorf("got %v, want the way to measure it", err)
	}
	if err := saveResults(filepath.Join(dir, "s"), "gomaxprocs: 1\nshort: true\n", map[string]string{"go1.26": ""}); err != nil {
		t.Fatal(err)
	}
	if _, err := loadAll([]section{{name: "s"}}, dir, false); err == nil || !strings.Contains(err.Error(), "measured with -quick=true") {
		t.Errorf("got %v for results of a quick run", err)
	}
}

func TestEachReleasedSectionCanBeChosenAlone(t *testing.T) {
	const released = "arena-small,arena-large,arena-gc,arena-short,arena-map,arena-trees,gc-cycle,json,server," +
		"size,latency,traces,footprint,goroutines,live,huge-pages,cache,extra-shifts,arrow,checking"
	for _, name := range list(released) {
		if got, err := matching(slices.Clone(sections), name); err != nil || len(got) != 1 || got[0].name != name {
			t.Errorf("-only %s chooses %d sections, with the error %v", name, len(got), err)
		}
	}
}

func TestPartialRunNeverWritesToDocs(t *testing.T) {
	docs := filepath.Join("..", "..", "..", "docs")
	if _, err := os.Stat(docs); err != nil {
		t.Skip(err)
	}
	for _, o := range []options{{quick: true, out: docs}, {only: "json", out: docs}} {
		if err := o.setDefaults(); err == nil {
			t.Errorf("%+v is accepted", o)
		}
	}
}
