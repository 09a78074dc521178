package budget

import (
	"runtime"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/tlsf"
)

// BenchmarkLargeAllocPause takes 512 MiB of zeroed memory (16 MiB under -short)
// that has been used before, while another goroutine stops the world again and
// again. pause-ns is the longest that one of those stops took. The impls are make
// and tlsf.
func BenchmarkLargeAllocPause(b *testing.B) {
	size := 512 << 20
	if testing.Short() {
		size = 16 << 20
	}
	b.Run("case=512MiB/impl=make", func(b *testing.B) {
		timePauses(b, func() {
			runtime.KeepAlive(make([]byte, size))
			runtime.GC() // so that the next make reuses this memory, and must clear it
		})
	})
	b.Run("case=512MiB/impl=tlsf", func(b *testing.B) {
		heap, err := tlsf.New(tlsf.Options{Size: int64(size) + 1<<20})
		testkit.Check(b, err)
		timePauses(b, func() {
			block, err := heap.Alloc(size, 0)
			testkit.Check(b, err)
			heap.Free(block)
			runtime.GC()
		})
		testkit.Check(b, heap.Close())
	})
}

func timePauses(b *testing.B, allocate func()) {
	allocate()
	allocate() // make touches its memory only when it reuses it
	stop, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		var longest time.Duration
		var stats runtime.MemStats
		for {
			start := time.Now()
			runtime.ReadMemStats(&stats) // it stops the world
			longest = max(longest, time.Since(start))
			select {
			case <-stop:
				result <- longest
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	for b.Loop() {
		allocate()
	}
	close(stop)
	b.ReportMetric(float64(<-result), "pause-ns")
}
