package limits

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/procstat"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offheap"
)

// A recipe shares total bytes between the Go runtime and h, which may have up to
// three quarters of them. It returns what to call when h refuses a block, which
// reports whether to try again.
type recipe func(h *offheap.Heap, total int64) (makeRoom func() bool, err error)

// The first two recipes are those of docs/offheap.md.
var recipes = map[string]recipe{
	"fixed": func(h *offheap.Heap, total int64) (func() bool, error) {
		return func() bool { return false }, share(h, total, total/4*3)
	},
	"moving": func(h *offheap.Heap, total int64) (func() bool, error) {
		return func() bool {
			limit := h.Metrics().Limit + total/8
			return limit <= total/4*3 && share(h, total, limit) == nil
		}, share(h, total, total/8)
	},
	// The runtime hears of the heap's growth too late, so this one overshoots.
	"ticker": func(h *offheap.Heap, total int64) (func() bool, error) {
		debug.SetMemoryLimit(total)
		go func() {
			for range time.Tick(time.Second) {
				debug.SetMemoryLimit(total - offheap.Held())
			}
		}()
		return func() bool { return false }, h.SetLimit(total / 4 * 3)
	},
}

// share gives h a higher limit, and the Go runtime the rest of total.
func share(h *offheap.Heap, total, limit int64) error {
	debug.SetMemoryLimit(total - limit)
	debug.FreeOSMemory() // the runtime gives up its pages before h may take them
	return h.SetLimit(limit)
}

const childEnv = "LIMITS_TEST_CHILD"

func TestMain(m *testing.M) {
	var name string
	var budget int64
	if _, err := fmt.Sscan(os.Getenv(childEnv), &name, &budget); err != nil {
		m.Run()
		return
	}
	if err := serve(recipes[name], budget); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	peak, _ := procstat.PeakRSS()
	fmt.Print(peak)
}

// serve is the hard case for a recipe. GOGC is off, so garbage fills all that the
// runtime may have. Then the heap grows to its limit as fast as it can, while the
// garbage keeps coming.
func serve(follow recipe, budget int64) error {
	const blockSize = 16 * kib
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		return err
	}
	debug.SetGCPercent(-1)
	makeRoom, err := follow(h, budget/10*9)
	if err != nil {
		return err
	}
	live, next := make([][]byte, budget/16/blockSize), 0
	litter := func(bytes int64) {
		for range bytes / blockSize {
			live[next] = make([]byte, blockSize)
			touch(live[next])
			next = (next + 1) % len(live)
		}
	}
	for litter(budget); ; litter(blockSize) {
		block, err := h.Alloc(blockSize, 0)
		if err != nil && !errors.Is(err, quarry.ErrLimit) {
			return err
		}
		if touch(block); err != nil && !makeRoom() {
			break
		}
	}
	if litter(budget); h.Stats().InUse < budget/2 {
		return fmt.Errorf("the heap got only %+v", h.Stats())
	}
	return nil
}

// peakRSS runs serve in a process of its own.
func peakRSS(tb testing.TB, name string, budget int) int64 {
	if runtime.GOOS != "linux" || osmem.OnGoHeap {
		tb.Skip("needs Linux, and memory from the system")
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d", childEnv, name, budget))
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	peak, err := strconv.ParseInt(string(out), 10, 64)
	testkit.Check(tb, err)
	return peak
}

func TestTheDocumentedRecipesKeepAProcessWithinItsBudget(t *testing.T) {
	const budget = 256 * mib
	for _, name := range []string{"fixed", "moving"} {
		if peak := peakRSS(t, name, budget); peak > budget {
			t.Errorf("%s: the process reached %d MiB", name, peak/mib)
		}
	}
}

// BenchmarkMemoryLimit reports the peak resident memory of a process with a budget
// of 512 MiB, for each recipe. It reports no time.
func BenchmarkMemoryLimit(b *testing.B) {
	for _, name := range []string{"fixed", "moving", "ticker"} {
		b.Run("case=512MiB/impl="+name, func(b *testing.B) {
			var worst int64
			for b.Loop() {
				worst = max(worst, peakRSS(b, name, scaled(512*mib)))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(worst), "peak-B")
		})
	}
}
