package checked_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
)

func leakMany(t *testing.T, a quarry.Allocator, n int) {
	for range n {
		if _, err := quarry.New[[7]byte](a); err != nil {
			t.Fatal(err)
		}
	}
}

func leakLarge(t *testing.T, a quarry.Allocator) {
	if _, err := a.Realloc(alloc(t, a, 1), 1001, 0); err != nil {
		t.Fatal(err)
	}
}

func TestLeaksAreGroupedByStackInRequestedBytes(t *testing.T) {
	a := newChecked(t)
	leakMany(t, a, 30)
	leakLarge(t, a)
	a.Free(alloc(t, a, 5000))
	leaks := a.Leaks()
	if len(leaks) != 2 {
		t.Fatalf("got %v", leaks)
	}
	wantInOrder(t, leaks[0].String(), "1001 bytes in 1 block allocated at:\n"+pkg+"leakLarge\n", "profile_test.go:", t.Name())
	wantInOrder(t, leaks[1].String(), "210 bytes in 30 blocks allocated at:\n"+pkg+"leakMany\n")
}

func TestOneCallSiteIsOneLeakWhateverPathItTakes(t *testing.T) {
	a := newChecked(t)
	for _, b := range [][]byte{nil, alloc(t, a, 1)} {
		if _, err := a.Realloc(b, 10, 0); err != nil {
			t.Fatal(err)
		}
	}
	if leaks := a.Leaks(); len(leaks) != 1 || leaks[0].Blocks != 2 || leaks[0].Bytes != 20 {
		t.Errorf("got %v", leaks)
	}
}

func writeProfile(t *testing.T, a *checked.Allocator) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := a.WriteProfile(&buf); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func TestProfileIsScaledForSampling(t *testing.T) {
	const blocks, oneIn = 20_000, 10
	a := checked.Wrap(newOffheap(t, 0), checked.Options{SampleOneIn: oneIn})
	if p, err := profile.ParseData(writeProfile(t, a)); err != nil || len(p.Sample) != 0 {
		t.Fatalf("the empty profile: %v, %v", p, err)
	}
	leakMany(t, a, blocks)
	p, err := profile.ParseData(writeProfile(t, a))
	if err != nil || len(p.Sample) != 1 {
		t.Fatalf("got %v, %v", p, err)
	}
	s := p.Sample[0]
	// The margin is nine standard deviations.
	if n := s.Value[0]; n != oneIn*a.Leaks()[0].Blocks || n < blocks*0.8 || n > blocks*1.2 || s.Value[1] != 7*n {
		t.Errorf("estimated %v for %d blocks of 7 bytes", s.Value, blocks)
	}
	if got := s.Location[0].Line[0].Function.Name; !strings.HasSuffix(got, ".leakMany") {
		t.Errorf("the leaf is %s", got)
	}
}

func TestProfileListsEachFunctionOnce(t *testing.T) {
	a := newChecked(t)
	leakMany(t, a, 1)
	leakMany(t, a, 2)
	p, err := profile.ParseData(writeProfile(t, a))
	if err != nil || len(p.Sample) != 2 || p.DefaultSampleType != "inuse_space" || !p.HasFileLines() {
		t.Fatalf("got %v, %v", p, err)
	}
	if x, y := p.Sample[0].Location, p.Sample[1].Location; x[0] != y[0] || x[1] == y[1] || x[1].Line[0].Function != y[1].Line[0].Function {
		t.Errorf("two calls from one function gave %v", p)
	}
}

func TestGoToolPprofOpensTheProfile(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("set CI=true to build go tool pprof, which takes long on a cold cache")
	}
	if testing.Short() {
		t.Skip("the go command builds pprof on first use")
	}
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Skip(err)
	}
	a := newChecked(t)
	leakMany(t, a, 30)
	leakLarge(t, a)
	path := filepath.Join(t.TempDir(), "live.pprof")
	if err := os.WriteFile(path, writeProfile(t, a), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(goTool, "tool", "pprof", "-top", "-unit=B", path)
	// One build of pprof, for the host, serves every configuration of this test.
	cmd.Env = append(os.Environ(), "GOOS=", "GOARCH=", "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, want := range []string{`Type: inuse_space`, `of 1211B total`, `(?m)^ *1001B .*\.leakLarge$`, `(?m)^ *210B .*\.leakMany$`} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("no %s in:\n%s", want, out)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("disk full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteProfileReturnsTheWritersError(t *testing.T) {
	if err := newChecked(t).WriteProfile(fullDisk{}); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}
