package offcache

import (
	stdlist "container/list"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
)

// charged returns the bytes of a cache's entries, with their overhead.
func charged(c *Cache) int64 {
	st := c.Stats()
	return st.Bytes + overhead*st.Entries
}

func TestShiftingSizesKeepTheCacheFullAndEvictInProportion(t *testing.T) {
	t.Parallel()
	limit := scaled(4 << 20)
	c, rng := open(t, limit), rand.New(rand.NewPCG(1, 2))
	// The cache is made of whole pages, and WebAssembly's are a sixteenth of a light run's limit.
	room := limit - int64(osmem.PageSize()-4<<10)
	n, largest, lowest := 0, 0, 1.0
	for _, phase := range [][2]int{{150, 250}, {20_000, 60_000}, {150, 250}, {0, 8}, {3000, 5000}, {0, 30_000}, {20, 100}} {
		for written := 0; written < int(limit)*3/2; n++ {
			size := phase[0] + rng.IntN(phase[1]-phase[0])
			written, largest = written+len(key(n))+size+overhead, max(largest, size)
			// Reads give the old sizes a claim to stay, and deletions leave holes.
			c.Get(nil, key(n-rng.IntN(min(n+1, 5000))))
			if n%10 == 0 {
				c.Delete(key(n - rng.IntN(min(n+1, 500))))
			}
			before := c.Stats()
			testkit.Check(t, c.Set(key(n), value(n, size), 0))
			after := c.Stats()
			// Entries go whole, and memory is freed by the block.
			evicted := before.Bytes + int64(len(key(n))+size) - after.Bytes
			if evicted > int64(2*size+largest+8*c.state.blockSize) {
				t.Fatalf("a Set of %d bytes evicted %d", size, evicted)
			}
			if after.Evictions > 0 {
				lowest = min(lowest, float64(charged(c))/float64(room))
			}
		}
	}
	if t.Logf("the lowest fill was %.3f", lowest); lowest < 0.75 || lowest == 1 {
		t.Fail()
	}
}

// A segment is not cleaned until an eighth of it is garbage, so this is the worst case.
func TestThinlySpreadGarbageKeepsTheCacheFull(t *testing.T) {
	t.Parallel()
	limit := scaled(4 << 20)
	c := open(t, limit)
	for i := range 3 * capacity(limit, 200) {
		if setRange(t, c, i, i+1, 200, 0); i%9 == 0 {
			c.Delete(key(i))
		}
		if i > 2*capacity(limit, 200) && charged(c) < limit*3/4 {
			t.Fatalf("only %d bytes are in use", charged(c))
		}
	}
}

func TestOneSetMovesLittleWhenEveryEntryWasUsed(t *testing.T) {
	t.Parallel()
	limit := scaled(16 << 20)
	c, n := open(t, limit), capacity(limit, 1000)*11/10
	setRange(t, c, 0, n, 1000, 0)
	countRange(t, c, 0, n, 1000)
	for i := n; i < n+20; i++ {
		before := c.state.queueBlocks[mainQueue]
		setRange(t, c, i, i+1, 1000, 0)
		if moved := c.state.queueBlocks[mainQueue] - before; moved > 400 {
			t.Fatalf("one Set moved %d of %d blocks", moved, c.state.blockCount)
		}
	}
	if c.state.queueBlocks[mainQueue] == 0 {
		t.Error("nothing was moved")
	}
}

// An exactLRU has the keys that a perfect LRU cache would.
type exactLRU struct {
	room  int64
	order stdlist.List // of lruItem, the newest first
	byKey map[int]*stdlist.Element
}

func newLRU(room int64) exactLRU { return exactLRU{room: room, byKey: map[int]*stdlist.Element{}} }

type lruItem struct{ key, size int }

// request reports whether the key was there, and puts it there if not.
func (l *exactLRU) request(key, size int) bool {
	if e := l.byKey[key]; e != nil {
		l.order.MoveToFront(e)
		return true
	}
	l.byKey[key] = l.order.PushFront(lruItem{key, size})
	for l.room -= int64(size); l.room < 0; {
		old := l.order.Remove(l.order.Back()).(lruItem)
		delete(l.byKey, old.key)
		l.room += int64(old.size)
	}
	return false
}

// request is a Get, and a Set if it misses.
func request(t *testing.T, c *Cache, buf []byte, n, size int) bool {
	_, hit := c.Get(buf[:0], key(n))
	if !hit {
		testkit.Check(t, c.Set(key(n), value(n, size), 0))
	}
	return hit
}

// zipf draws a rank below n, whose frequency falls as a power of it. Unlike
// [rand.Zipf] it takes a skew under 1, as the traffic of most caches has.
func zipf(rng *rand.Rand, n int, skew float64) int {
	span := math.Pow(float64(n+1), 1-skew) - 1
	return clamp(int(math.Pow(1+rng.Float64()*span, 1/(1-skew))), 1, n) - 1
}

// spread returns the size of value n, from lo to hi, with each doubling equally likely.
func spread(n, lo, hi int) int {
	_, fraction := math.Modf(float64(n) * math.Phi)
	return int(float64(lo) * math.Pow(float64(hi)/float64(lo), fraction))
}

func TestNoMoreMissesThanExactLRU(t *testing.T) {
	t.Parallel()
	loads := []struct {
		limit  int64
		lo, hi int
		skew   float64
	}{
		{scaled(32 << 20), 1000, 200_000, 0.9},
		{4 << 20, 100, 8000, 0.7},
		{4 << 20, 100, 8000, 1.1},
		{1 << 20, 100, 100, 0.9},
	}
	if light() {
		loads = loads[:2]
	}
	for _, load := range loads {
		for _, scans := range []bool{false, true} {
			t.Run(fmt.Sprintf("%v,scans=%v", load, scans), func(t *testing.T) {
				total := 0
				for n := range 1000 {
					total += spread(n, load.lo, load.hi)
				}
				lap := capacity(load.limit, total/1000)
				rng, scanned := rand.New(rand.NewPCG(1, 2)), 20*lap
				c, buf := open(t, load.limit), make([]byte, load.hi)
				// The LRU gets the whole limit for keys and values, as if its index were free.
				lru := newLRU(load.limit)
				both := func(n int) (ours, its int) {
					size := spread(n, load.lo, load.hi)
					return b2i(!request(t, c, buf, n, size)), b2i(!lru.request(n, len(key(n))+size))
				}
				var misses, lruMisses int
				for round := range 12 {
					for range lap {
						ours, its := both(zipf(rng, 20*lap, load.skew))
						misses, lruMisses = misses+ours, lruMisses+its
					}
					for end := scanned + lap; scans && round%3 == 1 && scanned < end; scanned++ {
						both(scanned)
					}
				}
				if t.Logf("%d misses, and %d with LRU", misses, lruMisses); misses > lruMisses {
					t.Fail()
				}
			})
		}
	}
}

func TestScanSparesTheKeysInUse(t *testing.T) {
	t.Parallel()
	limit := scaled(4 << 20)
	for _, size := range []int{200, int(limit / 100)} {
		c, lap := open(t, limit), capacity(limit, size)
		setRange(t, c, 0, lap/2, size, 0)
		countRange(t, c, 0, lap/2, size)
		setRange(t, c, lap, 4*lap, size, 0)
		if n := countRange(t, c, 0, lap/2, size); n < lap/2*9/10 {
			t.Errorf("%d of %d values of %d bytes outlived the scan", n, lap/2, size)
		}
	}
}

func TestNewKeysDisplaceThoseThatWerePopularOnce(t *testing.T) {
	t.Parallel()
	const limit, size = 1 << 20, 200
	c, buf, n := open(t, limit), make([]byte, size), capacity(limit, size)*7/10
	for first := 0; first < 3*n; first += n {
		for range 5 {
			for i := range n {
				request(t, c, buf, first+i, size)
			}
		}
		if got := countRange(t, c, first, first+n, size); got < n*9/10 {
			t.Errorf("%d of the %d keys from %d are cached", got, n, first)
		}
	}
}
