package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
)

// TestMain lets the test binary be the receiver's process.
func TestMain(m *testing.M) {
	if os.Getenv(roleVar) != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestEachReceiverIsMeasured(t *testing.T) {
	var stdout strings.Builder
	if status := run([]string{"-requests=50"}, &stdout, t.Output()); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	allocs := map[string]int{}
	for line := range strings.Lines(stdout.String()) {
		var role, cpu string
		var n int
		if _, err := fmt.Sscan(line, &role, &cpu, &n); err == nil {
			allocs[role] = n
		}
	}
	checked := arena.NewArena().Options().Checked // and so allocates more than the heap does
	if allocs["default"] == 0 || allocs["default"] > allocs["stock"]/2 || allocs["reused"] == 0 || !checked && allocs["reused"] > allocs["default"] {
		t.Errorf("want far fewer allocations with arenagrpc, got:\n%s", &stdout)
	}
}

func TestLargestRequestFitsTheLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("sends megabytes")
	}
	if _, err := measure("reused", newLoad(1, maxSpans)); err != nil {
		t.Error(err)
	}
}

func TestWrongReplyFailsTheLoad(t *testing.T) {
	l := newLoad(1, 100)
	l.broken++
	if _, err := measure("reused", l); !strings.Contains(fmt.Sprint(err), "rejected 2 spans, but 3 are broken") {
		t.Errorf("got %v", err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"-requests=0":  "-requests must be positive",
		"-spans=0":     "-spans must be from 1 to 10000",
		"-spans=10001": "-spans must be from 1 to 10000",
		"-spans=many":  `invalid value "many"`,
		"100":          `unexpected argument "100"`,
	} {
		var stderr strings.Builder
		if status := run([]string{arg}, io.Discard, &stderr); status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d, %q; want 2 and %q", arg, status, &stderr, want)
		}
	}
}
