package limits

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// scaled returns n, or an eighth of it under -short.
func scaled(n int) int {
	if testing.Short() {
		return n / 8
	}
	return n
}

// open returns a heap that must be empty when the test or benchmark ends.
func open(tb testing.TB, limit int) *offheap.Heap {
	h, err := offheap.New(offheap.Options{Limit: int64(limit)})
	testkit.Check(tb, err)
	tb.Cleanup(func() { testkit.Check(tb, h.Close()) })
	return h
}

// touch makes every page of b resident.
func touch(b []byte) {
	for i := 0; i < len(b); i += 4 * kib {
		b[i] = 1
	}
}

// together runs f on n goroutines at once.
func together(n int, f func(g int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for g := range n {
		wg.Go(func() { errs[g] = f(g) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// smallSizes are seeded sizes from 16 to 512 bytes.
var smallSizes = func() (sizes [1024]int) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range sizes {
		sizes[i] = 16 + rng.IntN(497)
	}
	return sizes
}()

// BenchmarkFull times a Free and an Alloc of a small block, on 1 and on 8
// goroutines, in a heap that was filled and then had 5% of its blocks freed: the
// oldest, or every twentieth. With impl=full the heap was filled until it refused.
// With impl=unlimited it has the same blocks and no limit. ns/op is the time that
// passes, over the pairs of all goroutines.
func BenchmarkFull(b *testing.B) {
	limit, pairs := scaled(64*mib), scaled(1<<16)
	for _, freed := range []string{"oldest", "scattered"} {
		for _, goroutines := range []int{1, 8} {
			for _, impl := range []string{"unlimited", "full"} {
				b.Run(fmt.Sprintf("case=%s/goroutines=%d/impl=%s", freed, goroutines, impl), func(b *testing.B) {
					h := open(b, map[string]int{"full": limit}[impl])
					blocks := fill(b, h, limit)
					for i, block := range blocks {
						if freed == "oldest" && i < len(blocks)/20 || freed == "scattered" && i%20 == 0 {
							h.Free(block)
							blocks[i] = nil
						}
					}
					for b.Loop() {
						testkit.Check(b, together(goroutines, func(g int) error { return churn(h, g, pairs) }))
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*goroutines*pairs), "ns/op")
					for _, block := range blocks {
						h.Free(block)
					}
				})
			}
		}
	}
}

// fill allocates small blocks until h refuses, or has so many bytes of them.
func fill(tb testing.TB, h *offheap.Heap, bytes int) (blocks [][]byte) {
	for bytes > 0 {
		block, err := h.Alloc(smallSizes[len(blocks)%len(smallSizes)], 0)
		if errors.Is(err, quarry.ErrLimit) {
			break
		}
		testkit.Check(tb, err)
		blocks, bytes = append(blocks, block), bytes-h.UsableSize(block)
	}
	return blocks
}

// churn keeps replacing the oldest of a few small blocks.
func churn(h *offheap.Heap, seed, pairs int) (err error) {
	var live [64][]byte
	for i := 0; i < pairs && err == nil; i++ {
		h.Free(live[i%len(live)])
		live[i%len(live)], err = h.Alloc(smallSizes[(i+100*seed)%len(smallSizes)], 0)
	}
	for _, block := range live {
		h.Free(block)
	}
	return err
}

// BenchmarkGrow times the growth of one block to 200 MiB in a new heap, by Realloc
// and 1 MiB at a time. The new pages are written after each step.
func BenchmarkGrow(b *testing.B) {
	grow := func(b *testing.B, a quarry.Allocator) {
		var block []byte
		for len(block) < scaled(200*mib) {
			var err error
			block, err = a.Realloc(block, len(block)+mib, 0)
			testkit.Check(b, err)
			touch(block[len(block)-mib:])
		}
		a.Free(block)
	}
	b.Run("case=200MiB/impl=offheap", func(b *testing.B) {
		for b.Loop() {
			h, err := offheap.New(offheap.Options{})
			testkit.Check(b, err)
			grow(b, h)
			testkit.Check(b, h.Close())
		}
	})
	b.Run("case=200MiB/impl=tlsf", func(b *testing.B) {
		for b.Loop() {
			h, err := tlsf.New(tlsf.Options{Size: mib, MaxSize: 256 * mib})
			testkit.Check(b, err)
			grow(b, h)
			testkit.Check(b, h.Close())
		}
	})
}

// BenchmarkBigBuffer times allocating 16 MiB of zeroes, writing to each page and
// freeing them. On Linux it also reports page faults.
func BenchmarkBigBuffer(b *testing.B) {
	const size = 16 * mib
	measure := func(b *testing.B, use func()) {
		use() // the first use faults in any allocator
		before, known := pageFaults()
		for b.Loop() {
			use()
		}
		if after, _ := pageFaults(); known {
			b.ReportMetric(float64(after-before)/float64(b.N), "faults/op")
		}
	}
	b.Run("case=16MiB/impl=offheap", func(b *testing.B) {
		h := open(b, 0)
		measure(b, func() {
			block, err := h.Alloc(size, 0)
			testkit.Check(b, err)
			touch(block)
			h.Free(block)
		})
	})
	b.Run("case=16MiB/impl=make", func(b *testing.B) {
		measure(b, func() { touch(make([]byte, size)) })
	})
}

// BenchmarkManyHeaps has 64 goroutines on 64 Ps each allocate and free 100,000
// blocks of up to 4 KiB, each in one of 200 heaps at random. It reports no time.
// peak-B is the sum of the heaps' PeakHeld, and so at least the peak of their sum.
func BenchmarkManyHeaps(b *testing.B) {
	b.Run("case=200heaps/impl=offheap", func(b *testing.B) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
		var worst int64
		for b.Loop() {
			heaps := make([]*offheap.Heap, 200)
			for i := range heaps {
				var err error
				heaps[i], err = offheap.New(offheap.Options{})
				testkit.Check(b, err)
			}
			testkit.Check(b, together(64, func(g int) error {
				rng := rand.New(rand.NewPCG(uint64(g), 1))
				for range scaled(100_000) {
					h := heaps[rng.IntN(len(heaps))]
					block, err := h.AllocUninit(1+rng.IntN(4*kib), 0)
					if err != nil {
						return err
					}
					h.Free(block)
				}
				return nil
			}))
			var peak int64
			for _, h := range heaps {
				peak += h.Stats().PeakHeld
				testkit.Check(b, h.Close())
			}
			worst = max(worst, peak)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(worst), "peak-B")
	})
}
