package offmap

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/quarrytest"
)

// stringKey has 24 bytes, so that its record has 36.
func stringKey(i int) string { return "customer/order/" + strconv.Itoa(100_000_000+i) }
func intKey(i int) int       { return i }

func manyKeys() int {
	if testing.Short() || osmem.OnGoHeap {
		return 50_000
	}
	return 500_000
}

// watched records the most that one call has taken from an allocator.
type watched struct {
	quarry.Allocator
	taken int
}

func (w *watched) Alloc(size, align int) ([]byte, error) {
	w.taken += size
	return w.Allocator.Alloc(size, align)
}

func (w *watched) AllocUninit(size, align int) ([]byte, error) {
	w.taken += size
	return w.Allocator.AllocUninit(size, align)
}

func TestGrowsInPiecesAndGivesMemoryBack(t *testing.T) {
	t.Run("strings", func(t *testing.T) { growAndDelete(t, stringKey, 36+24) })
	t.Run("integers", func(t *testing.T) { growAndDelete(t, intKey, 44) })
}

func growAndDelete[K comparable](t *testing.T, key func(int) K, bytesEach int64) {
	n, heap := manyKeys(), newHeap(t)
	a := &watched{Allocator: heap}
	m := newMap[K, uint64](t, a)
	for i := range n {
		a.taken = 0
		testkit.Check(t, m.Set(key(i), uint64(i)))
		if a.taken > 256<<10 {
			t.Fatalf("Set %d took %d bytes", i, a.taken)
		}
	}
	full := heap.Stats()
	if full.InUse > bytesEach*int64(n) {
		t.Errorf("%d entries take %d bytes, want at most %d each", n, full.InUse, bytesEach)
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(n)
	for _, i := range order[n/10:] {
		m.Delete(key(i))
	}
	heap.Trim()
	sparse := heap.Stats()
	t.Logf("%d entries: %+v; a tenth of them: %+v", n, full, sparse)
	if sparse.InUse > full.InUse/3 || sparse.Held > full.Held/2 {
		t.Errorf("deleting 90%% of the keys took %+v only to %+v", full, sparse)
	}
	for _, i := range order[:n/10] {
		if v, _ := m.Get(key(i)); v != uint64(i) {
			t.Fatalf("key %d has %d", i, v)
		}
		m.Delete(key(i))
	}
	if left := heap.Stats().InUse; left > 32<<10 {
		t.Errorf("the empty map takes %d bytes", left)
	}
}

func TestDeletingFreesMemoryWhenNoneCanBeHad(t *testing.T) {
	const n = 50_000
	a := &flaky{Allocator: newHeap(t), rng: rand.New(rand.NewPCG(1, 1))}
	m := newMap[string, uint64](t, a)
	for i := range n {
		testkit.Check(t, m.Set(stringKey(i), 0))
	}
	full := a.Stats().InUse
	a.oneIn = 1
	for _, i := range a.rng.Perm(n)[n/10:] {
		m.Delete(stringKey(i))
	}
	if left := a.Stats().InUse; left > full/3 {
		t.Errorf("a tenth of the keys take %d of %d bytes", left, full)
	}
}

// A map that lives at its limit evicts a key whenever Set is refused.
func TestAMapAtItsLimitReusesTheRoomOfDeletedKeys(t *testing.T) {
	m := newMap[string, uint64](t, quarry.Budget(newHeap(t), 1<<20))
	rng := rand.New(rand.NewPCG(1, 1))
	var live []int
	most := 0
	for i := range manyKeys() / 5 * 3 {
		for err := m.Set(stringKey(i), 0); err != nil; err = m.Set(stringKey(i), 0) {
			if !errors.Is(err, quarry.ErrLimit) || m.Len() < most*3/4 {
				t.Fatalf("refused with %d entries, having held %d: %v", m.Len(), most, err)
			}
			j := rng.IntN(len(live))
			m.Delete(stringKey(live[j]))
			live[j], live = live[len(live)-1], live[:len(live)-1]
		}
		live, most = append(live, i), max(most, m.Len())
	}
	if m.Len() != len(live) || most < 15_000 {
		t.Errorf("Len is %d, want %d; the most was %d", m.Len(), len(live), most)
	}
}

// A small allocator calls the next size of table impossible. To the map's caller
// that is still ErrLimit, because deleting a key makes room.
func TestAFullMapGivesErrLimitHoweverSmallItsAllocator(t *testing.T) {
	heap := newHeap(t)
	for limit := int64(1000); limit < 200_000; limit += limit / 4 {
		fillAndEvict(t, newMap[int, int](t, quarry.Budget(heap, limit)), intKey)
		fillAndEvict(t, newMap[string, int](t, quarry.Budget(heap, limit)), stringKey)
	}
}

func fillAndEvict[K comparable](t *testing.T, m *Map[K, int], key func(int) K) {
	n := 0
	for m.Set(key(n), 0) == nil {
		n++
	}
	for evicted := 0; ; evicted++ {
		err := m.Set(key(n), 0)
		if err == nil {
			return
		}
		if !errors.Is(err, quarry.ErrLimit) || evicted == n {
			t.Fatalf("with %d of %d keys deleted: %v", evicted, n, err)
		}
		m.Delete(key(evicted))
	}
}

func TestChurnDoesNotGrowAMap(t *testing.T) {
	const n = 2000
	heap := newHeap(t)
	m := newMap[string, uint64](t, heap)
	for i := range manyKeys() {
		testkit.Check(t, m.Set(stringKey(i), 0))
		if i%100 != 0 || i >= 100*n { // the keys that stay are scattered over the chunks
			m.Delete(stringKey(i))
		}
	}
	if used := heap.Stats().InUse; used > int64(m.Len())*(2*36+24)+64<<10 {
		t.Errorf("%d entries take %d bytes", m.Len(), used)
	}
}

func TestEveryAllocationMayBeTheFirstToFail(t *testing.T) {
	heap := newHeap(t)
	for allowed := 0; ; allowed++ {
		m := newMap[int, [100]int](t, quarrytest.FailAfter(heap, allowed))
		n := 0
		for n < 500 && m.Set(n, [100]int{99: n}) == nil {
			n++
		}
		for i := range n + 1 {
			if v, ok := m.Get(i); ok != (i < n) || ok && v[99] != i || m.Len() != n {
				t.Fatalf("after %d allocations, key %d of %d has %d, %t", allowed, i, n, v[99], ok)
			}
		}
		if m.Close(); heap.Stats().Blocks != 0 {
			t.Fatalf("after %d allocations, Close leaves %+v", allowed, heap.Stats())
		}
		if n == 500 {
			return
		}
	}
}

func TestAMapKeepsNothingOnTheGoHeap(t *testing.T) {
	if osmem.OnGoHeap {
		t.Skip("the allocator's own memory is on the Go heap")
	}
	live := func() int64 {
		var s runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&s)
		return int64(s.HeapAlloc)
	}
	m := newMap[string, uint64](t, newHeap(t))
	testkit.Check(t, m.Set("", 0))
	before := live()
	for i := range manyKeys() {
		testkit.Check(t, m.Set(stringKey(i), 0))
	}
	if grown := live() - before; grown > 256<<10 {
		t.Errorf("the Go heap grew by %d bytes", grown)
	}
}

func TestAnIndexThatCannotSplitRefuses(t *testing.T) {
	m := newMap[string, struct{}](t, newHeap(t))
	m.links.HashBits = 11 // enough for two tables
	var err error
	for i := 0; err == nil && i < 20_000; i++ {
		err = m.Set(strconv.Itoa(i), struct{}{})
	}
	if !errors.Is(err, quarry.ErrLimit) || m.Len() < 10_000 {
		t.Errorf("got %v with %d entries", err, m.Len())
	}
	testkit.Check(t, m.verify())
}

// Each round fills the chunk that takes new keys, deletes all of those but one,
// and then makes an older chunk's keys move, which find no room there.
func TestAChunkOfDeletedKeysIsNotKeptForOneThatStays(t *testing.T) {
	const perChunk, rounds = 64, 200
	padding := strings.Repeat("k", 1024-4-len(stringKey(0))) // 64 records fill a chunk
	heap := newHeap(t)
	m := newMap[string, struct{}](t, heap)
	next := 0
	// add sets keys until one of them is the last of a whole chunk.
	add := func() (keys []string) {
		for {
			key := stringKey(next) + padding
			next++
			testkit.Check(t, m.Set(key, struct{}{}))
			keys = append(keys, key)
			if _, l, _ := m.findPacked(key); l.place()%(1<<14) == (perChunk-1)*1024/4 {
				return keys
			}
		}
	}
	add() // these stay, and make the map large enough for whole chunks
	for range rounds {
		older, newer := add(), add()
		for _, key := range slices.Concat(newer[1:], older) {
			m.Delete(key)
		}
	}
	if used := heap.Stats().InUse; used > int64(m.Len())*(2*1024+24)+128<<10 {
		t.Errorf("%d entries of 1 KiB take %d bytes", m.Len(), used)
	}
}

func TestALoopHoldsOnlyTheKeysOfRecordsThatMove(t *testing.T) {
	if osmem.OnGoHeap {
		t.Skip("the allocator's own memory is on the Go heap")
	}
	const n = 3000
	m := newMap[string, [4000]byte](t, newHeap(t))
	for i := range n {
		testkit.Check(t, m.Set(stringKey(i), [4000]byte{}))
	}
	allocated := testkit.Allocated(func() {
		for range m.All() {
			for i := 0; i < n && m.Len() > n/3; i++ {
				if i%3 != 0 {
					m.Delete(stringKey(i))
				}
			}
		}
	})
	if allocated > n*200 {
		t.Errorf("the loop took %d bytes of the Go heap", allocated)
	}
}
