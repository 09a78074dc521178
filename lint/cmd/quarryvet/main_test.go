package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// asCommand makes the test binary act as quarryvet, which saves linking one.
const asCommand = "QUARRYVET_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestRunsAloneAndUnderGoVet(t *testing.T) {
	if testing.Short() {
		t.Skip("analyzes much of the standard library")
	}
	if err := exec.Command("go", "version").Run(); err != nil {
		t.Skipf("cannot run the go command: %v", err)
	}
	const testdata = "../../testdata"
	if _, err := os.Stat(testdata); err != nil {
		t.Skip("needs a checkout")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if err := exec.Command(self, "-test.list=^$").Run(); err != nil {
		t.Skipf("cannot run the test binary, which may be for another machine: %v", err)
	}

	for name, tt := range map[string]struct {
		args   []string
		status int
	}{
		"alone":  {[]string{self}, 3},
		"go vet": {[]string{"go", "vet", "-vettool=" + self}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(tt.args[0], append(tt.args[1:], "./good", "./bad")...)
			cmd.Dir, cmd.Env = testdata, append(os.Environ(), asCommand+"=1", "GOWORK=auto")
			out, err := cmd.CombinedOutput()
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != tt.status {
				t.Errorf("got %v, want exit status %d", err, tt.status)
			}
			const want = "bad.go:9:16: b is freed twice, first by the Free on line 8"
			if !strings.Contains(string(out), want) || strings.Count(string(out), ".go:") != 1 {
				t.Errorf("output:\n%s\nwant only %q", out, want)
			}
		})
	}
}

func TestRefusesOnlyANewerReleaseOfGo(t *testing.T) {
	for _, tt := range []struct {
		built, inUse string
		refused      bool
	}{
		{"go1.26.8", "go1.27.3", true},
		{"go1.26.8 X:arenas", "go1.27rc1 X:arenas", true},
		{"go1.26.1", "go1.26.8", false},
		{"go1.27.3", "go1.26.8", false},
		{"go1.26.8", "", false},
		{"devel", "go1.27.3", false},
	} {
		err := checkRelease(tt.built, tt.inUse)
		if (err != nil) != tt.refused || err != nil && !strings.Contains(err.Error(), "GOTOOLCHAIN=go1.27") {
			t.Errorf("built with %q, and %q in use: %v", tt.built, tt.inUse, err)
		}
	}
}
