package arrow

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quarry/quarry/arrowalloc"
	"github.com/quarry/quarry/internal/dev/testkit"
)

type impl struct {
	name string
	open func(testing.TB) memory.Allocator
}

var impls = []impl{
	{"offheap", func(tb testing.TB) memory.Allocator { return arrowalloc.New(newOffheap(tb)) }},
	{"tlsf", func(tb testing.TB) memory.Allocator { return arrowalloc.New(newTLSF(tb)) }},
	{"arrow-go", func(testing.TB) memory.Allocator { return memory.NewGoAllocator() }},
}

// BenchmarkArrow does the same work on each allocator. B/op is what reaches the
// Go heap, and so drives the GC.
func BenchmarkArrow(b *testing.B) {
	for _, c := range []struct {
		name string
		run  func(*testing.B, memory.Allocator)
	}{
		{"buffer-1KiB", buffer(1 << 10)},
		{"buffer-1MiB", buffer(1 << 20)},
		{"build-100-rows", build(100)},
		{"build-100k-rows", build(100_000)},
		{"build-100-rows-parallel", func(b *testing.B, mem memory.Allocator) {
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					buildRecord(mem, 100).Release()
				}
			})
		}},
		{"ipc-100k-rows", func(b *testing.B, mem memory.Allocator) {
			rec := buildRecord(mem, 100_000)
			defer rec.Release()
			var stream bytes.Buffer
			for b.Loop() {
				stream.Reset()
				testkit.Check(b, roundTrip(mem, rec, &stream, func(arrow.RecordBatch) {}))
			}
		}},
		{"compute-100k-rows", func(b *testing.B, mem memory.Allocator) {
			rec := buildRecord(mem, 100_000)
			defer rec.Release()
			for b.Loop() {
				sums, err := doubleEvenIDs(mem, rec)
				testkit.Check(b, err)
				sums.Release()
			}
		}},
	} {
		for _, impl := range impls {
			b.Run(fmt.Sprintf("case=%s/impl=%s", c.name, impl.name), func(b *testing.B) {
				b.ReportAllocs()
				c.run(b, impl.open(b))
			})
		}
	}
}

// buffer fills what it allocates, so that untouched pages give nobody an edge.
func buffer(size int) func(*testing.B, memory.Allocator) {
	return func(b *testing.B, mem memory.Allocator) {
		for b.Loop() {
			buf := mem.Allocate(size)
			memory.Set(buf, 1)
			mem.Free(buf)
		}
	}
}

func build(rows int) func(*testing.B, memory.Allocator) {
	return func(b *testing.B, mem memory.Allocator) {
		for b.Loop() {
			buildRecord(mem, rows).Release()
		}
	}
}
