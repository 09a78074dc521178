// Package arrow tests and measures package arrowalloc against Apache Arrow.
package arrow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arrowalloc"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

var _ memory.Allocator = (*arrowalloc.Allocator)(nil)

// closeAtEnd also fails tb if the heap then has live blocks.
func closeAtEnd(tb testing.TB, heap io.Closer) {
	tb.Cleanup(func() { testkit.Check(tb, heap.Close()) })
}

func newOffheap(tb testing.TB) quarry.Allocator {
	heap, err := offheap.New(offheap.Options{})
	testkit.Check(tb, err)
	closeAtEnd(tb, heap)
	return heap
}

func newTLSF(tb testing.TB) quarry.Allocator {
	heap, err := tlsf.New(tlsf.Options{Size: 64 << 20})
	testkit.Check(tb, err)
	closeAtEnd(tb, heap)
	return heap
}

// onEachHeap runs a test under Arrow's own leak checker.
func onEachHeap(t *testing.T, test func(*testing.T, memory.Allocator)) {
	for name, open := range map[string]func(testing.TB) quarry.Allocator{
		"offheap": newOffheap,
		"tlsf":    newTLSF,
		"checked": func(tb testing.TB) quarry.Allocator { return quarrytest.NoLeaks(tb, newOffheap(tb)) },
	} {
		t.Run(name, func(t *testing.T) {
			mem := memory.NewCheckedAllocator(arrowalloc.New(open(t)))
			// Twice, so that the second round gets dirty memory.
			test(t, mem)
			test(t, mem)
			mem.AssertSize(t, 0)
		})
	}
}

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "even", Type: arrow.FixedWidthTypes.Boolean},
	{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "scores", Type: arrow.ListOf(arrow.PrimitiveTypes.Float64)},
}, nil)

var names = strings.Fields("basalt chalk dolomite flint gneiss granite limestone marble")

// buildRecord reserves nothing, so that every buffer grows and then shrinks.
func buildRecord(mem memory.Allocator, rows int) arrow.RecordBatch {
	b := array.NewRecordBuilder(mem, schema)
	defer b.Release()
	id, even := b.Field(0).(*array.Int64Builder), b.Field(1).(*array.BooleanBuilder)
	name, scores := b.Field(2).(*array.StringBuilder), b.Field(3).(*array.ListBuilder)
	score := scores.ValueBuilder().(*array.Float64Builder)
	for i := range rows {
		id.Append(int64(i))
		even.Append(i%2 == 0)
		if i%7 == 0 {
			name.AppendNull()
		} else {
			name.Append(names[i%len(names)])
		}
		scores.Append(true)
		for j := range i % 3 {
			score.Append(float64(i + j))
		}
	}
	return b.NewRecordBatch()
}

func wantRecord(t *testing.T, got arrow.RecordBatch, rows int) {
	t.Helper()
	want := buildRecord(memory.NewGoAllocator(), rows)
	defer want.Release()
	if !array.RecordEqual(got, want) {
		t.Errorf("%d rows differ from those built on the Go heap", rows)
	}
}

func TestBuildersMatchTheGoAllocator(t *testing.T) {
	onEachHeap(t, func(t *testing.T, mem memory.Allocator) {
		for _, rows := range []int{0, 1, 33, 20_000} {
			rec := buildRecord(mem, rows)
			wantRecord(t, rec, rows)
			rec.Release()
		}
	})
}

func TestBufferShrinksToNothingAndRegrowsZeroed(t *testing.T) {
	onEachHeap(t, func(t *testing.T, mem memory.Allocator) {
		b := memory.NewResizableBuffer(mem)
		defer b.Release()
		for _, small := range []int{64, 0} {
			b.Resize(4096)
			memory.Set(b.Bytes(), 1)
			b.Resize(small)
			b.Resize(4096)
			if ones := bytes.Count(b.Bytes(), []byte{1}); ones != small {
				t.Errorf("%d bytes survived shrinking to %d", ones, small)
			}
		}
	})
}

// roundTrip writes rec to stream, and passes f what it reads back.
func roundTrip(mem memory.Allocator, rec arrow.RecordBatch, stream *bytes.Buffer, f func(arrow.RecordBatch), options ...ipc.Option) error {
	w := ipc.NewWriter(stream, append(options, ipc.WithSchema(schema), ipc.WithAllocator(mem))...)
	if err := errors.Join(w.Write(rec), w.Close()); err != nil {
		return err
	}
	r, err := ipc.NewReader(stream, ipc.WithAllocator(mem))
	if err != nil {
		return err
	}
	defer r.Release()
	if !r.Next() {
		return errors.Join(errors.New("no record came back"), r.Err())
	}
	f(r.RecordBatch())
	return nil
}

func TestIPCRoundTrip(t *testing.T) {
	onEachHeap(t, func(t *testing.T, mem memory.Allocator) {
		for _, rows := range []int{0, 5000} {
			rec := buildRecord(mem, rows)
			defer rec.Release()
			check := func(got arrow.RecordBatch) { wantRecord(t, got, rows) }
			testkit.Check(t, roundTrip(mem, rec, new(bytes.Buffer), check))
			// This allocates from several of Arrow's goroutines.
			testkit.Check(t, roundTrip(mem, rec, new(bytes.Buffer), check, ipc.WithLZ4(), ipc.WithCompressConcurrency(4)))
		}
	})
}

// doubleEvenIDs computes id+id for the rows that are marked even.
func doubleEvenIDs(mem memory.Allocator, rec arrow.RecordBatch) (*array.Int64, error) {
	ctx := compute.WithAllocator(context.Background(), mem)
	ids, err := compute.FilterArray(ctx, rec.Column(0), rec.Column(1), *compute.DefaultFilterOptions())
	if err != nil {
		return nil, err
	}
	defer ids.Release()
	arg := compute.NewDatumWithoutOwning(ids)
	sum, err := compute.Add(ctx, compute.ArithmeticOptions{}, arg, arg)
	if err != nil {
		return nil, err
	}
	defer sum.Release()
	return sum.(*compute.ArrayDatum).MakeArray().(*array.Int64), nil
}

func TestComputeKernels(t *testing.T) {
	onEachHeap(t, func(t *testing.T, mem memory.Allocator) {
		rec := buildRecord(mem, 1001)
		defer rec.Release()
		got, err := doubleEvenIDs(mem, rec)
		testkit.Check(t, err)
		defer got.Release()
		if got.Len() != 501 {
			t.Fatalf("got %d rows", got.Len())
		}
		for i, v := range got.Int64Values() {
			if v != int64(4*i) {
				t.Fatalf("row %d is %d", i, v)
			}
		}
		// This kernel allocates sizes that are not a multiple of 64.
		ctx := compute.WithAllocator(context.Background(), mem)
		filtered, err := compute.FilterRecordBatch(ctx, rec, rec.Column(1), compute.DefaultFilterOptions())
		testkit.Check(t, err)
		defer filtered.Release()
		if got := filtered.Column(2).ValueStr(500); got != names[1000%len(names)] {
			t.Errorf("the last name is %s", got)
		}
	})
}

func TestGoroutinesBuildOnOneAllocator(t *testing.T) {
	onEachHeap(t, func(t *testing.T, mem memory.Allocator) {
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				rec := buildRecord(mem, 500*i)
				defer rec.Release()
				wantRecord(t, rec, 500*i)
			})
		}
		wg.Wait()
	})
}

func TestAQueryOverItsBudgetFailsAlone(t *testing.T) {
	const limit = 256 << 10
	heap := newOffheap(t)
	query := func(budget quarry.Allocator, rows int) (err error) {
		defer func() {
			if r := recover(); r != nil {
				err = r.(error)
			}
		}()
		buildRecord(arrowalloc.New(budget), rows).Release()
		return nil
	}
	for rows, want := range map[int]error{100: nil, 1000: nil, 100_000: quarry.ErrLimit} {
		t.Run(strconv.Itoa(rows), func(t *testing.T) {
			t.Parallel()
			budget := quarry.Budget(heap, limit)
			if err := query(budget, rows); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			if s := budget.Stats(); s.Blocks != 0 || s.PeakHeld == 0 || s.PeakHeld > limit {
				t.Errorf("the budget ends with %+v", s)
			}
		})
	}
}

func TestIPCTurnsARefusalIntoAnError(t *testing.T) {
	rec := buildRecord(memory.NewGoAllocator(), 100)
	defer rec.Release()
	refusing := arrowalloc.New(quarrytest.FailAfter(newOffheap(t), 0))

	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(schema), ipc.WithAllocator(refusing))
	if err := w.Write(rec); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("Write: got %v", err)
	}

	stream.Reset()
	w = ipc.NewWriter(&stream, ipc.WithSchema(schema))
	testkit.Check(t, errors.Join(w.Write(rec), w.Close()))
	r, err := ipc.NewReader(&stream, ipc.WithAllocator(refusing))
	testkit.Check(t, err)
	defer r.Release()
	// The reader keeps only the text of the error.
	if r.Next() || r.Err() == nil || !strings.Contains(r.Err().Error(), quarry.ErrLimit.Error()) {
		t.Errorf("Next: got %v", r.Err())
	}
}
