package offcache

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/procstat"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
)

func TestEveryLimitCoversItsParts(t *testing.T) {
	for limit := int64(minLimit); limit <= maxLimit; limit *= 2 {
		for _, limit := range []int64{max(limit-1, minLimit), limit, min(limit+limit/3, maxLimit)} {
			g := plan(limit)
			inBlocks := int64(g.blockCount) << g.blockShift
			usable := int64(g.blockCount-1-g.reserve-g.slack) << g.blockShift
			rounding := 2 * int64(osmem.PageSize()-4096) // each of two mappings ends on a whole page
			if inBlocks+int64(g.heapBytes+g.tableBytes) > limit || usable < limit/100*72 || limit >= 1<<20 && usable+rounding < limit/100*92 {
				t.Errorf("limit %d: %d bytes are usable with %+v", limit, usable, g)
			}
		}
	}
}

// rssMeter returns a function that tells how far RSS has risen since this call.
// The tests that use it must not be parallel.
func rssMeter(t *testing.T) func() int64 {
	if _, ok := procstat.RSS(); !ok || light() {
		t.Skip("this needs a full run, and the RSS of mapped memory")
	}
	noise()
	debug.FreeOSMemory()
	start, _ := procstat.RSS()
	return func() int64 {
		now, _ := procstat.RSS()
		return now - start
	}
}

func TestRSSStaysWithinTheLimit(t *testing.T) {
	const limit = 60 << 20
	rss := rssMeter(t)
	c, err := New(Options{Limit: limit})
	testkit.Check(t, err)
	var n uint32
	for _, phase := range []struct{ size, sets int }{{1, 2_600_000}, {50_000, 3000}, {200, 300_000}, {3 << 20, 40}, {0, 300_000}} {
		for range 10 {
			for range phase.sets / 10 {
				var k [4]byte
				n++
				binary.LittleEndian.PutUint32(k[:], n)
				testkit.Check(t, c.Set(string(k[:]), value(0, phase.size), 0))
			}
			if got, held := rss(), c.Stats().Held; got > limit+limit/20 || got > held+limit/20 || got < held-limit/20 {
				t.Fatalf("with values of %d bytes RSS rose by %d, and Held is %d", phase.size, got, held)
			}
		}
		if st := c.Stats(); phase.size == 1 && (st.Entries < 2_000_000 || st.Evictions == 0) {
			t.Errorf("the cache is not full of millions of entries: %+v", st)
		}
	}
	if testkit.Check(t, c.Close()); rss() > limit/20 {
		t.Errorf("%d bytes are resident after Close", rss())
	}
}

func TestLargeLimitCostsLittleUntilItIsUsed(t *testing.T) {
	rss := rssMeter(t)
	var sys testSystem
	c := sys.open(t, plan(2<<30))
	if st := c.Stats(); sys.mapped != 0 || st.Held > 64<<10 {
		t.Errorf("a new cache has mapped %d bytes: %+v", sys.mapped, st)
	}
	setRange(t, c, 0, 10, 100, 0)
	if sys.mapped > 64<<20 || rss() > 2<<20 {
		t.Errorf("ten entries have mapped %d bytes, of which %d are resident", sys.mapped, rss())
	}
}

func TestEmptiedCacheHoldsLittle(t *testing.T) {
	const n = 4000
	for name, empty := range map[string]func(*testing.T, *Cache){
		"Clear": func(_ *testing.T, c *Cache) { c.Clear() },
		"Delete": func(_ *testing.T, c *Cache) {
			for i := range n {
				c.Delete(key(i))
			}
		},
		"expiry": func(t *testing.T, c *Cache) {
			time.Sleep(time.Hour)
			countRange(t, c, 0, n, 1000)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var sys testSystem
				c := sys.open(t, plan(8<<20))
				setRange(t, c, 0, n, 1000, time.Hour)
				full := c.Stats()
				empty(t, c)
				if st := c.Stats(); full.Held < n*1000 || st.Held > 16<<10 || sys.mapped != 0 {
					t.Errorf("Held went from %d to %d, and %d bytes are mapped", full.Held, st.Held, sys.mapped)
				}
			})
		})
	}
}

func TestDroppedCachesAreReleased(t *testing.T) {
	var states []*cache
	for i := range 100 {
		c, err := New(Options{Limit: 1 << 20})
		testkit.Check(t, err)
		setRange(t, c, 0, i%2*50, 1000, 0) // half stay empty
		states = append(states, c.state)
	}
	kept, err := New(Options{Limit: 1 << 20})
	testkit.Check(t, err)
	setRange(t, kept, 0, 50, 1000, 0)
	deadline := time.Now().Add(time.Minute)
	for _, s := range states {
		for !errors.Is((&Cache{state: s}).Set("", nil, -1), quarry.ErrClosed) {
			if time.Now().After(deadline) {
				t.Fatal("a dropped cache was never closed")
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
		if held := s.stats().Held; held != int64(s.heapBytes) {
			t.Errorf("a dropped cache holds %d bytes", held)
		}
	}
	if n := countRange(t, kept, 0, 50, 1000); n != 50 {
		t.Errorf("the cache in use has %d of its 50 keys", n)
	}
}

func TestOverwritingEvictsNothingAndMemoryIsFlat(t *testing.T) {
	t.Parallel()
	limit := scaled(8 << 20)
	for _, share := range []int{10, 70} { // of the limit, in percent
		c, rng := open(t, limit), rand.New(rand.NewPCG(1, 2))
		n := capacity(limit, 500) * share / 100
		setRange(t, c, 0, n, 500, 0)
		start := c.Stats().Held
		for range 8 * capacity(limit, 500) {
			testkit.Check(t, c.Set(key(2*rng.IntN(n/2)), value(0, 400+rng.IntN(200)), 0))
		}
		// Up to half of a segment may be garbage while there is room.
		if st := c.Stats(); st.Evictions != 0 || st.Entries != int64(n) || st.Held > 2*start+limit/16 {
			t.Errorf("%d keys held %d bytes, and then: %+v", n, start, st)
		}
	}
}

func TestAFewHundredLargeValuesFillTheCache(t *testing.T) {
	t.Parallel()
	limit := scaled(32 << 20)
	for _, parts := range []int64{50, 200, 500} {
		c, size := open(t, limit), int(limit/parts)+1
		n := int(parts * 88 / 100)
		setRange(t, c, 0, n, size, 0)
		if got := countRange(t, c, 0, n, size); got != n {
			t.Errorf("%d of %d values of %d bytes are there", got, n, size)
		}
	}
}
