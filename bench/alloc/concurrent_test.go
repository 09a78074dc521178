package alloc

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/quarry/quarry/bench/internal/replay"
	"github.com/quarry/quarry/bench/internal/trace"
)

// concurrent lists the allocators that a Go program can share, and that have an
// uninitialised form.
func concurrent(b *testing.B) []replay.Allocator {
	return named(b, "offheap", "mcache", "modernc-mutex", "glibc-cgo", "jemalloc-cgo", "mimalloc-cgo")
}

// together runs the functions at once.
func together(fs ...func() error) error {
	errs := make([]error, len(fs))
	var wg sync.WaitGroup
	for i, f := range fs {
		wg.Go(func() { errs[i] = f() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// BenchmarkParallel has each goroutine replay one of three traces on a shared heap.
// Its ns/op is the time that passes, over the operations of all goroutines.
func BenchmarkParallel(b *testing.B) {
	allocators := named(b, "offheap", "mcache", "modernc-mutex", "mimalloc-cgo", "mimalloc-c")
	for _, name := range []string{"git", "surfaceflinger", "systemui"} {
		for _, n := range []int{1, 2} {
			each(b, fmt.Sprintf("case=%s/goroutines=%d", name, n), uninit, allocators, func(b *testing.B, a replay.Allocator) {
				t := load(b, name)
				h := open(b, a, int64(n)*t.PeakLive)
				replays := make([]func() error, n)
				for i := range replays {
					p := h.NewPlayer(t.Slots, uninit)
					replays[i] = func() error { return p.Play(t.Ops) }
				}
				timePasses(b, n*len(t.Ops), func() error { return together(replays...) })
			})
		}
	}
}

// BenchmarkHandoff times a block that one goroutine allocates and another
// frees. Blocks travel in batches, so that the channels cost little.
func BenchmarkHandoff(b *testing.B) {
	const batches, batchLen = 8, 512
	type batch struct{ allocs, frees []trace.Op }
	sends := scaled(256)
	each(b, "case=mixed", uninit, concurrent(b), func(b *testing.B, a replay.Allocator) {
		p := open(b, a, batches*batchLen*512).NewPlayer(batches*batchLen, uninit)
		empty, size := make(chan batch, batches), mixedSizes()
		for i := range batches {
			empty <- batch{allocs(i*batchLen, batchLen, size), frees(i*batchLen, batchLen, 1)}
		}
		timePasses(b, sends*batchLen, func() error {
			full := make(chan batch, batches)
			produce := func() error {
				defer close(full)
				for range sends {
					next := <-empty
					if err := p.Play(next.allocs); err != nil {
						return err
					}
					full <- next
				}
				return nil
			}
			consume := func() (err error) {
				for next := range full {
					err = errors.Join(err, p.Play(next.frees))
					empty <- next
				}
				return err
			}
			return together(produce, consume)
		})
	})
}

// BenchmarkThreads replays the traces that have threads, with a goroutine for each.
func BenchmarkThreads(b *testing.B) {
	for _, name := range []string{"surfaceflinger", "systemui"} {
		var s *trace.Schedule
		each(b, "case="+name, uninit, concurrent(b), func(b *testing.B, a replay.Allocator) {
			t := load(b, name)
			if s == nil {
				s = t.Schedule()
			}
			p := open(b, a, t.PeakLive).NewPlayer(s.Slots, uninit)
			timePasses(b, len(t.Ops), func() error { return replay.PlayThreads(p, s) })
		})
	}
}
