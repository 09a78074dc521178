package offmap

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/offmap/internal/raw"
	"github.com/quarry/quarry/quarrytest"
	"github.com/quarry/quarry/tlsf"
)

// newHeap returns a heap that must be empty when t ends.
func newHeap(t testing.TB) *offheap.Heap {
	heap, err := offheap.New(offheap.Options{})
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, heap.Close()) })
	return heap
}

func newMap[K comparable, V any](t testing.TB, a quarry.Allocator) *Map[K, V] {
	m, err := New[K, V](a)
	testkit.Check(t, err)
	t.Cleanup(m.Close)
	return m
}

func errorOf[K comparable, V any](a quarry.Allocator) error {
	_, err := New[K, V](a)
	return err
}

func TestTypesThatHoldPointersAreRefusedByName(t *testing.T) {
	type user struct {
		ID   int
		Name string
	}
	a := newHeap(t)
	for want, err := range map[string]error{
		"key *int":                               errorOf[*int, int](a),
		"key interface {}":                       errorOf[any, int](a),
		"key [1]string[0] has type string":       errorOf[[1]string, int](a),
		"key offmap.user.Name has type string":   errorOf[user, int](a),
		"value [1]string[0] has type string":     errorOf[int, [1]string](a),
		"value []uint8":                          errorOf[string, []byte](a),
		"value offmap.user.Name has type string": errorOf[string, user](a),
	} {
		if !errors.Is(err, quarry.ErrPointers) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want ErrPointers for %s", err, want)
		}
	}
	testkit.Check(t, errorOf[name, name](a))
	testkit.Check(t, errorOf[quarry.Ref[int], quarry.Ref[int]](a))
}

func TestFloatKeysBehaveAsInTheBuiltinMap(t *testing.T) {
	m, want := newMap[float64, int](t, newHeap(t)), map[float64]int{}
	negativeZero := math.Copysign(0, -1)
	for i, k := range []float64{math.NaN(), 0, 1.5, math.NaN(), negativeZero, math.Inf(1)} {
		testkit.Check(t, m.Set(k, i))
		want[k] = i
	}
	m.Delete(math.NaN())
	if _, ok := m.Get(math.NaN()); ok || m.Len() != len(want) {
		t.Errorf("NaN found=%t, and Len is %d, want %d", ok, m.Len(), len(want))
	}
	list := func(all func(func(float64, int) bool)) (entries []string) {
		for k, v := range all {
			entries = append(entries, fmt.Sprint(k, v))
		}
		slices.Sort(entries)
		return entries
	}
	if got, want := list(m.All()), list(maps.All(want)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPaddingAndBlankFieldsAreNotPartOfAKey(t *testing.T) {
	type key struct {
		A int8
		_ int16
		B int64
	}
	m := newMap[key, int](t, newHeap(t))
	for fill := range byte(10) {
		var k key
		for i := range raw.Bytes(&k) {
			raw.Bytes(&k)[i] = fill
		}
		k.A, k.B = 1, 2
		testkit.Check(t, m.Set(k, int(fill)))
	}
	if v, _ := m.Get(key{A: 1, B: 2}); v != 9 || m.Len() != 1 {
		t.Errorf("got %d, with Len %d", v, m.Len())
	}
}

func TestKeysAndValuesOfSizeZeroAndLargeValues(t *testing.T) {
	heap := newHeap(t)
	unit := newMap[struct{}, struct{}](t, heap)
	testkit.Check(t, errors.Join(unit.Set(struct{}{}, struct{}{}), unit.Set(struct{}{}, struct{}{})))
	if _, ok := unit.Get(struct{}{}); !ok || unit.Len() != 1 {
		t.Errorf("found=%t, with Len %d", ok, unit.Len())
	}
	type large [20_000]byte
	byInt, byString := newMap[int, large](t, heap), newMap[string, large](t, heap)
	for i := range 200 {
		v := large{0: byte(i), 19_999: byte(i)}
		testkit.Check(t, errors.Join(byInt.Set(i, v), byString.Set(strconv.Itoa(i), v)))
	}
	for i := range 200 {
		a, _ := byInt.Get(i)
		b, _ := byString.Get(strconv.Itoa(i))
		if a != b || a[0] != byte(i) || a[19_999] != byte(i) {
			t.Fatalf("the values of key %d are wrong", i)
		}
	}
}

func TestEachMapHasItsOwnHash(t *testing.T) {
	heap := newHeap(t)
	a, b := newMap[int, int](t, heap), newMap[int, int](t, heap)
	if e := (entry[int, int]{key: 1}); a.fixed.Hash(&e) == b.fixed.Hash(&e) || a.hasher.seed == b.hasher.seed {
		t.Error("two maps hash alike")
	}
}

func TestKeysAreCopiedInAndOut(t *testing.T) {
	m := newMap[string, int](t, quarrytest.NoLeaks(t, newHeap(t)))
	buffer := []byte("first")
	testkit.Check(t, m.Set(raw.View(buffer), 1))
	copy(buffer, "other")
	got := maps.Collect(m.All())
	m.Close() // which poisons the map's memory
	runtime.GC()
	if !maps.Equal(got, map[string]int{"first": 1}) {
		t.Errorf("got %v", got)
	}
}

func TestGetSetAndDeleteDoNotAllocateOnTheGoHeap(t *testing.T) {
	heap := newHeap(t)
	byString, byStruct := newMap[string, [2]int](t, heap), newMap[padded, [2]int](t, heap)
	buffer := []byte("a key")
	if n := testing.AllocsPerRun(100, func() {
		testkit.Check(t, byString.Set(string(buffer), [2]int{})) // the conversion is free if the key does not escape
		byString.Get(string(buffer))
		byString.Delete(string(buffer))
		testkit.Check(t, byStruct.Set(padded{}, [2]int{}))
		byStruct.Get(padded{})
		byStruct.Delete(padded{})
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAClosedMapIsEmptyAndRefusesSet(t *testing.T) {
	heap := newHeap(t)
	var m *Map[float64, int]
	for _, key := range []float64{1, math.NaN()} { // entries in the index, and then in the list
		m = newMap[float64, int](t, quarrytest.NoLeaks(t, heap))
		for i := range 100 {
			testkit.Check(t, m.Set(key+float64(i), i))
		}
		yields := 0
		for range m.All() {
			yields++
			m.Close()
		}
		if yields != 1 {
			t.Errorf("All yielded %d entries, though the first closed the map", yields)
		}
	}
	m.Close()
	m.Delete(1)
	if _, ok := m.Get(1); ok || m.Len() != 0 || !errors.Is(m.Set(1, 1), quarry.ErrClosed) {
		t.Errorf("found=%t, Len %d, and Set gives %v", ok, m.Len(), m.Set(1, 1))
	}
}

func TestClosingTheAllocatorFirstIsHarmless(t *testing.T) {
	heap, err := tlsf.New(tlsf.Options{Size: 1 << 20})
	testkit.Check(t, err)
	m := newMap[string, int](t, heap)
	testkit.Check(t, m.Set("key", 1))
	if heap.Close() == nil {
		t.Error("the heap did not count the map's blocks as live")
	}
	m.Close()
}

// reentrant calls into the map from the middle of a Set, as a second goroutine would.
type reentrant struct {
	quarry.Allocator
	during func()
}

func (r *reentrant) AllocUninit(size, align int) ([]byte, error) {
	r.during()
	return r.Allocator.AllocUninit(size, align)
}

func TestMisuseIsNamed(t *testing.T) {
	var zero Map[string, int]
	if err := zero.Set("", 0); err == nil || !strings.Contains(err.Error(), "not made by New") {
		t.Errorf("Set on a zero Map: %v", err)
	}
	if got := testkit.PanicOf(func() { _ = errorOf[int, int](nil) }); !strings.Contains(got, "nil Allocator") {
		t.Errorf("New(nil) panics with %q", got)
	}
	a := &reentrant{newHeap(t), func() {}}
	m := newMap[int, int](t, a)
	testkit.Check(t, m.Set(0, 0))
	var got []string
	a.during = func() {
		got = []string{
			testkit.PanicOf(func() { m.Get(0) }), testkit.PanicOf(func() { _ = m.Set(0, 0) }),
			testkit.PanicOf(func() { _ = m.Update(0, nil) }),
			testkit.PanicOf(func() { m.Delete(0) }), testkit.PanicOf(func() { _ = maps.Collect(m.All()) }),
		}
	}
	for i := 1; got == nil; i++ {
		testkit.Check(t, m.Set(i, i))
	}
	a.during = func() {}
	for _, message := range got {
		if !strings.Contains(message, "concurrent") {
			t.Errorf("a call during Set panics with %q", message)
		}
	}
}

func TestManyGoroutinesMayRead(t *testing.T) {
	m := newMap[string, int](t, newHeap(t))
	for i := range 1000 {
		testkit.Check(t, m.Set(strconv.Itoa(i), i))
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for k, v := range m.All() {
				if got, _ := m.Get(k); got != v || strconv.Itoa(v) != k {
					t.Errorf("key %s has %d and %d", k, v, got)
				}
			}
		})
	}
	wg.Wait()
}

func TestALoopEndsThoughItsBodyAddsARecordEachTime(t *testing.T) {
	texts, floats := newMap[string, int](t, newHeap(t)), newMap[float64, int](t, newHeap(t))
	const n = 3000
	for i := range n {
		testkit.Check(t, errors.Join(texts.Set(stringKey(i), i), floats.Set(math.NaN(), i)))
	}
	sum := 0
	for _, v := range texts.All() {
		sum += v
		testkit.Check(t, texts.Set(stringKey(texts.Len()), n))
	}
	for _, v := range floats.All() {
		sum += v
		testkit.Check(t, floats.Set(math.NaN(), n))
	}
	if sum != n*(n-1) {
		t.Errorf("the values add up to %d", sum)
	}
}

// A caller that locks around each step need not lock to stop.
func TestALoopMayBeStoppedBesideAChange(t *testing.T) {
	m := newMap[string, int](t, newHeap(t))
	for i := range 1000 {
		testkit.Check(t, m.Set(stringKey(i), i))
	}
	next, stop := iter.Pull2(m.All())
	next()
	var wg sync.WaitGroup
	wg.Go(stop)
	for i := range 1000 {
		m.Delete(stringKey(i))
	}
	m.Close()
	wg.Wait()
}

// zeroing clears freed blocks, in which records would then seem to be live.
type zeroing struct{ quarry.Allocator }

func (zeroing) Free(b []byte) { clear(b) }

// The large key has a chunk to itself, and so the loop goes on after the others' is freed.
func TestALoopLeavesAChunkThatIsFreed(t *testing.T) {
	heap, err := tlsf.Over(make([]byte, 4<<20))
	testkit.Check(t, err)
	m, long := newMap[string, int](t, zeroing{heap}), padding[:1000]
	testkit.Check(t, errors.Join(m.Set(padding, 0), m.Set(long+"a", 1), m.Set(long+"b", 1)))
	yields := 0
	for _, v := range m.All() {
		if yields++; v == 1 {
			m.Delete(long + "a")
			m.Delete(long + "b")
		}
	}
	if yields != 2 {
		t.Errorf("All yielded %d entries", yields)
	}
}
