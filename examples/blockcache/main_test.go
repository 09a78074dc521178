package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/dev/cacheload"
)

// asMain makes the test binary act as the program, when the program runs itself.
const asMain = "BLOCKCACHE_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
		return
	}
	m.Run()
}

// actAsMain makes the processes that t starts from this binary run the program.
func actAsMain(t *testing.T) {
	if self, err := os.Executable(); err != nil || exec.Command(self, "-test.run=^$").Run() != nil {
		t.Skip("the test binary cannot run itself here")
	}
	t.Setenv(asMain, "1")
}

func TestAllCachesAreRunAndCompared(t *testing.T) {
	actAsMain(t)
	var out strings.Builder
	if err := run([]string{"-limit", "8", "-workers", "2"}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`limit 8 MiB`, `offcache +offheap +Go heap`, `requests a second( +[1-9]\d*){3}\n`, `peak RSS`, `GC cycles +\d+ +\d+ +[1-9]`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
}

func TestSizesMayComeFromAPipe(t *testing.T) {
	if _, err := os.Stat("/dev/stdin"); err != nil {
		t.Skip(err)
	}
	actAsMain(t)
	cmd := exec.Command(os.Args[0], "-limit=8", "-workers=1", "-before=/dev/stdin", "-after=/dev/stdin")
	cmd.Stdin = strings.NewReader(`{"valSizeRange": [8192], "valSizeRangeProbability": [1]}`)
	// Each phase has a little over 4 × 8 MiB / 8192 requests.
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), " 8704 requests") {
		t.Errorf("got %v and:\n%s", err, out)
	}
}

func TestMemoryOfSmallValuesServesLargeOnes(t *testing.T) {
	// At so small a limit, offheap's partly filled spans of each class weigh heavily.
	for heap, least := range map[string]float64{"offcache": 0.85, "offheap": 0.5} {
		var out strings.Builder
		if err := run([]string{"-heap", heap, "-limit", "16", "-workers", "2"}, &out); err != nil {
			t.Fatal(err)
		}
		var r cacheload.Result
		if err := json.Unmarshal([]byte(out.String()), &r); err != nil {
			t.Fatal(err)
		}
		if r.FillBefore < least || r.FillAfter < least || r.FillBefore > 1 || r.FillAfter > 1 {
			t.Errorf("%s: got %+v", heap, r)
		}
	}
}

func TestValuesTooLargeForOffcacheAreServedUncached(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sizes.json")
	if err := os.WriteFile(file, []byte(`{"valSizeRange": [400000], "valSizeRangeProbability": [1]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run([]string{"-heap=offcache", "-limit=1", "-workers=1", "-before", file, "-after", file}, &out)
	if err != nil || !strings.Contains(out.String(), `"Hits":0,`) {
		t.Errorf("got %v and %s", err, &out)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-limit 0":            "-limit 0",
		"-workers -1":         "-workers -1",
		"-heap cgo":           `"cgo"`,
		"-before absent.json": "absent.json",
		"extra":               `"extra"`,
	} {
		if err := run(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestExitStatusTellsUsageFromFailure(t *testing.T) {
	actAsMain(t)
	for args, want := range map[string]int{
		"-limit 0": 2, "-limit x": 2, "-workers -1": 2, "-heap cgo": 2, "extra": 2, "-before absent.json": 1,
	} {
		cmd := exec.Command(os.Args[0], strings.Fields(args)...)
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s: got %v, want status %d:\n%s", args, err, want, out)
		}
	}
}

func TestHelpShowsTheFormOfSizes(t *testing.T) {
	actAsMain(t)
	if out, err := exec.Command(os.Args[0], "-h").CombinedOutput(); err != nil || !strings.Contains(string(out), cacheload.SizesFormat) {
		t.Errorf("got %v and:\n%s", err, out)
	}
}

func TestReportSaysWhatTheSystemCannotTell(t *testing.T) {
	known := cacheload.Result{Requests: 10, Elapsed: time.Second, PeakRSS: 3 << 20}
	unknown := cacheload.Result{Requests: 10, Elapsed: time.Second}
	var out strings.Builder
	if err := report(&out, cacheload.Config{}, []cacheload.Result{known, unknown}); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`peak RSS +3.0 MiB +unknown`).MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}
