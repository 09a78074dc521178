package quarry_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/tlsf"
)

// newHeap returns a heap over dirty memory, which must be empty when t ends.
func newHeap(t testing.TB, size int) *tlsf.Heap {
	h, err := tlsf.Over(bytes.Repeat([]byte{0xa7}, size))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, errors.Join(h.Verify(), h.Close())) })
	return h
}

func TestTypedValuesStartZeroAndSurviveTheGC(t *testing.T) {
	type record struct {
		Flag  bool
		Count int64
		Tail  [3]uint16
	}
	h := newHeap(t, 4096)
	p, err := quarry.New[record](h)
	testkit.Check(t, err)
	s, err := quarry.MakeSlice[record](h, 2, 5)
	testkit.Check(t, err)
	source := []byte("copied")
	text, err := quarry.NewString(h, source)
	testkit.Check(t, err)
	if *p != (record{}) || len(s) != 2 || !slices.Equal(s[:cap(s)], make([]record, 5)) {
		t.Fatalf("got %v and %v", *p, s[:cap(s)])
	}

	want := record{true, -1, [3]uint16{1, 2, 3}}
	*p = want
	s = append(s, want, want, want)
	clear(source)
	runtime.GC()
	if *p != want || s[4] != want || text != "copied" || h.Stats().Blocks != 3 {
		t.Errorf("got %v, %v and %q in %+v", *p, s, text, h.Stats())
	}
	quarry.Free(h, p)
	quarry.FreeSlice(h, s[:0])
	quarry.FreeString(h, text[:1])
}

func refused[T any](t *testing.T, want string) {
	t.Helper()
	_, errNew := quarry.New[T](nil)
	_, errSlice := quarry.MakeSlice[T](nil, 0, 0)
	for _, err := range []error{errNew, errSlice} {
		if !errors.Is(err, quarry.ErrPointers) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%v: got %v, want ErrPointers ending in %q", reflect.TypeFor[T](), err, want)
		}
	}
}

func TestTypesWithPointersAreRefusedByPath(t *testing.T) {
	type row struct {
		ID   int
		None [0]*int
		Tags [2]struct{ Name string }
	}
	type table struct{ Rows [4]row }
	refused[table](t, "table.Rows[0].Tags[0].Name has type string")
	refused[struct{ When time.Time }](t, ".When.loc has type *time.Location")
	refused[*int](t, ": *int")
	refused[string](t, ": string")
	refused[[]byte](t, ": []uint8")
	refused[map[int]int](t, ": map[int]int")
	refused[chan int](t, ": chan int")
	refused[func()](t, ": func()")
	refused[error](t, ": error")
	refused[unsafe.Pointer](t, ": unsafe.Pointer")
}

// A spy records the latest request.
type spy struct {
	quarry.Allocator
	size, align int
}

func (s *spy) Alloc(size, align int) ([]byte, error) {
	s.size, s.align = size, align
	return s.Allocator.Alloc(size, align)
}

func asks[T any](t *testing.T, size, align int) {
	t.Helper()
	a := &spy{Allocator: newHeap(t, 1024)}
	p, err := quarry.New[T](a)
	testkit.Check(t, err)
	quarry.Free(a, p)
	one := *a
	s, err := quarry.MakeSlice[T](a, 1, 3)
	testkit.Check(t, err)
	quarry.FreeSlice(a, s)
	if one.size != size || one.align != align || a.size != 3*size || a.align != align {
		t.Errorf("%T: asked for %+v and %+v, want size %d and align %d", *new(T), one, *a, size, align)
	}
}

func TestValuesAskForTheirOwnAlignmentAnd8From8Bytes(t *testing.T) {
	asks[byte](t, 1, 1)
	asks[[3]uint16](t, 6, 2)
	asks[int32](t, 4, 4)
	asks[int64](t, 8, 8)
	asks[[3]uint64](t, 24, 8)
	asks[[9]byte](t, 9, 8)
}

// The nil Allocator proves that no block is asked for or freed.
func TestEmptyValuesTakeNoBlock(t *testing.T) {
	p, err := quarry.New[[0]*int](nil)
	testkit.Check(t, err)
	units, err := quarry.MakeSlice[struct{}](nil, 3, math.MaxInt)
	testkit.Check(t, err)
	none, err := quarry.MakeSlice[int](nil, 0, 0)
	testkit.Check(t, err)
	text, err := quarry.NewString(nil, "")
	testkit.Check(t, err)
	if p == nil || len(units) != 3 || cap(units) != math.MaxInt || none == nil || text != "" {
		t.Errorf("got %v, %d units, %#v and %q", p, len(units), none, text)
	}
	quarry.Free(nil, p)
	quarry.Free[int](nil, nil)
	quarry.FreeSlice(nil, units)
	quarry.FreeSlice(nil, none)
	quarry.FreeString(nil, text)
}

func TestImpossibleSlicesAreErrSize(t *testing.T) {
	h := newHeap(t, 1024)
	for _, n := range [][2]int{
		{-1, 0}, {0, -1}, {-1, -1}, {2, 1}, {0, 1000}, {0, math.MaxInt},
		{0, math.MaxInt/8 + 1}, {0, math.MaxInt/4 + 2}, // the last wraps around to 8 bytes
	} {
		if s, err := quarry.MakeSlice[int64](h, n[0], n[1]); s != nil || !errors.Is(err, quarry.ErrSize) {
			t.Errorf("len %d, cap %d: %v", n[0], n[1], err)
		}
	}
}

func TestTheAllocatorsErrorIsReturned(t *testing.T) {
	a := quarry.Budget(newHeap(t, 1024), 0)
	p, errNew := quarry.New[int](a)
	text, errString := quarry.NewString(a, "x")
	if p != nil || text != "" || !errors.Is(errNew, quarry.ErrSize) || !errors.Is(errString, quarry.ErrSize) {
		t.Errorf("got %v and %v", errNew, errString)
	}
}

func TestTypedHelpersLeaveTheGoHeapAlone(t *testing.T) {
	h := newHeap(t, 1024)
	if n := testing.AllocsPerRun(10, func() {
		p, _ := quarry.New[[4]int](h)
		s, _ := quarry.MakeSlice[int](h, 4, 4)
		text, _ := quarry.NewString(h, []byte{'a', 'b'})
		quarry.Free(h, p)
		quarry.FreeSlice(h, s)
		quarry.FreeString(h, text)
	}); n != 0 {
		t.Errorf("%v Go allocations", n)
	}
}
