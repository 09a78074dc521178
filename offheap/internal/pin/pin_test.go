package pin

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestASlotHasOneHolderAtATime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const goroutines, rounds = 50, 2000
	var plain [1024]int
	var counters [1024]Counter
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			runtime.GOMAXPROCS(1 + g%4)
			for range rounds {
				slot := Pin()
				plain[slot]++
				counters[slot].Set(counters[slot].Get() + 1)
				Unpin(slot)
				counters[0].Peek()
			}
		})
	}
	wg.Wait()
	sum, counted := 0, 0
	for slot := range plain {
		sum += plain[slot]
		counted += int(counters[slot].Peek())
	}
	if want := goroutines * rounds; sum != want || counted != want {
		t.Errorf("counted %d and %d increments, want %d", sum, counted, want)
	}
}

// This fails if a Go release lets ReadMemStats finish beside a pinned goroutine.
func TestWaitOutlastsAPinnedGoroutine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	const steps = 1_000_000
	for range 5 {
		var started atomic.Bool
		var progress atomic.Int32
		finished := false // plain, so that the race detector checks the ordering
		go func() {
			slot := Pin()
			started.Store(true)
			for range steps / 10 {
				progress.Add(10)
			}
			finished = true
			Unpin(slot)
		}()
		for !started.Load() {
			runtime.Gosched()
		}
		Now().Wait()
		if !finished {
			t.Fatalf("Wait returned at step %d of %d", progress.Load(), steps)
		}
	}
}
