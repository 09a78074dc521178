package arrow

import (
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arrowalloc"
	"github.com/quarry/quarry/offheap"
)

// This file compiles the code of docs/arrow.md.

func _() error {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		return err
	}
	mem := arrowalloc.New(heap)

	b := array.NewInt64Builder(mem)
	defer b.Release()
	b.AppendValues([]int64{1, 2, 3}, nil)
	ids := b.NewArray()
	defer ids.Release()
	return nil
}

func _(heap quarry.Allocator) memory.Allocator {
	budget := quarry.Budget(heap, 256<<20)
	mem := arrowalloc.New(budget) // budget.Stats().PeakHeld is the query's peak
	return mem
}
