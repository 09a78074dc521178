package alloc

import (
	"testing"

	"github.com/quarry/quarry/bench/internal/replay"
	"github.com/quarry/quarry/bench/internal/trace"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/offheap"
)

var traceNames = []string{"cc1", "git", "perl", "surfaceflinger", "systemui"}

func tracePath(b *testing.B, name string) string {
	if testing.Short() && (name == "surfaceflinger" || name == "perl") {
		b.Skip("the longest traces are left out under -short")
	}
	return data.Path(b, "traces", name+".trace.gz")
}

var loaded = map[string]*trace.Trace{}

func load(b *testing.B, name string) *trace.Trace {
	if loaded[name] == nil {
		t, err := replay.Load(tracePath(b, name))
		check(b, err)
		loaded[name] = t
	}
	return loaded[name]
}

// BenchmarkTrace times one operation of a real program, with all its threads
// played by one goroutine in the order recorded.
func BenchmarkTrace(b *testing.B) {
	for _, name := range traceNames {
		for _, mode := range []replay.Mode{uninit, zeroed} {
			each(b, "case="+name, mode, replay.Allocators, func(b *testing.B, a replay.Allocator) {
				t := load(b, name)
				p := open(b, a, t.PeakLive).NewPlayer(t.Slots, mode)
				timePasses(b, len(t.Ops), func() error { return p.Play(t.Ops) })
			})
		}
	}
}

// reportBytes reports a footprint, and no time.
func reportBytes(b *testing.B, t *trace.Trace, measure func() int64) {
	var bytes int64
	for b.Loop() {
		bytes = measure()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bytes), "peak-B")
	b.ReportMetric(float64(t.PeakLive), "live-B")
}

// BenchmarkResident reports how far each trace grows the resident memory of a
// new process.
func BenchmarkResident(b *testing.B) {
	allocators := named(b, "tlsf", "offheap", "make", "make-gogc400", "mcache", "modernc", "glibc-c", "jemalloc-c", "mimalloc-c")
	for _, name := range traceNames {
		for _, a := range allocators {
			b.Run("case="+name+"/impl="+a.Name, func(b *testing.B) {
				reportBytes(b, load(b, name), func() int64 {
					bytes, err := replay.Footprint(a, load(b, name))
					check(b, err)
					return bytes
				})
			})
		}
	}
}

// PeakHeld depends on whether the scheduler moves the goroutine to another P,
// where it fills a second cache, so one replay can flatter it.
const heldReplays = 20

// BenchmarkHeld reports Quarry's own account of each trace: the smallest fixed
// tlsf heap that it fits in, and the highest PeakHeld of several offheap heaps.
func BenchmarkHeld(b *testing.B) {
	for _, name := range traceNames {
		b.Run("case="+name+"/impl=tlsf", func(b *testing.B) {
			t := load(b, name)
			var blocks int
			reportBytes(b, t, func() (size int64) {
				var err error
				size, blocks, err = replay.SmallestTLSF(t)
				check(b, err)
				return size
			})
			b.ReportMetric(float64(blocks), "blocks-at-end")
		})
		b.Run("case="+name+"/impl=offheap", func(b *testing.B) {
			t := load(b, name)
			reportBytes(b, t, func() (peak int64) {
				for range heldReplays {
					h, err := offheap.New(offheap.Options{})
					check(b, err)
					check(b, replay.Offheap(h).NewPlayer(t.Slots, uninit).Play(t.Ops))
					peak = max(peak, h.Stats().PeakHeld)
					check(b, h.Close())
				}
				return peak
			})
		})
	}
}
