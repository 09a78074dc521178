package offcache

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

func TestEntryExpiresExactlyAtItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, minLimit)
		time.Sleep(time.Hour) // so that now plus the longest ttl overflows
		setRange(t, c, 0, 5, 10, time.Minute)
		// The last Set of a key decides.
		for i, ttl := range []time.Duration{0, math.MaxInt64, time.Second, -1, math.MinInt64} {
			setRange(t, c, i, i+1, 10, ttl)
		}
		for _, step := range []struct {
			sleep time.Duration
			live  int
		}{{0, 3}, {time.Second - 1, 3}, {1, 2}, {100 * 365 * 24 * time.Hour, 2}} {
			time.Sleep(step.sleep)
			if n := countRange(t, c, 0, step.live, 10); n != step.live || countRange(t, c, step.live, 5, 10) != 0 {
				t.Errorf("after %v more, the keys are not just the first %d", step.sleep, step.live)
			}
		}
	})
}

func TestCacheFromOutsideABubbleExpiresInside(t *testing.T) {
	c := open(t, minLimit)
	synctest.Test(t, func(t *testing.T) {
		setRange(t, c, 0, 1, 10, time.Minute)
		setRange(t, c, 1, 2, 10, math.MaxInt64)
		time.Sleep(time.Minute - 1)
		if ttl, ok := c.TTL(key(0)); ttl != 1 || !ok {
			t.Errorf("got %v, %v", ttl, ok)
		}
		if time.Sleep(time.Nanosecond); countRange(t, c, 0, 1, 10) != 0 || countRange(t, c, 1, 2, 10) != 1 {
			t.Error("want the first key expired, and the second not")
		}
	})
}

// A test cannot set the wall clock. But time.Since ignores it if the start has a
// monotonic reading, which Time.String shows.
func TestTimeIsMonotonic(t *testing.T) {
	if !strings.Contains(start.String(), " m=") {
		t.Errorf("the start, %v, has no monotonic reading", start)
	}
}

func TestExpiredEntriesMakeRoomFirst(t *testing.T) {
	t.Parallel()
	const limit int64 = 4 << 20 // where pages are large, they take too much of a smaller one
	for _, size := range []int{100, 3000, int(limit / 50)} {
		n := capacity(limit, size+8) * 85 / 100
		// Eviction would take the oldest keys, which here outlive the others.
		for name, brief := range map[string]func(i int) bool{
			"apart": func(i int) bool { return i >= n/2 },
			"mixed": func(i int) bool { return i%2 == 1 },
		} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					c := open(t, limit)
					for i := range n {
						ttl := time.Hour
						if brief(i) {
							ttl = time.Duration(1+i%50) * time.Second
						}
						setRange(t, c, i, i+1, size, ttl)
					}
					time.Sleep(time.Minute)
					setRange(t, c, n, n+n*4/10, size, time.Hour)
					if st := c.Stats(); st.Evictions != 0 || st.Entries >= int64(n+n*4/10) {
						t.Errorf("got %+v, after %d Sets", st, n+n*4/10)
					}
				})
			})
		}
	}
}

func TestSteadyExpiryEvictsNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		limit := scaled(4 << 20)
		c, lap := open(t, limit), capacity(limit, 208)
		// A lap takes 100 s and the mean life is 60 s, so 60% of the limit is live.
		for i := range 4 * lap {
			setRange(t, c, i, i+1, 200, time.Duration(1+i*37%120)*time.Second)
			if i%(lap/100) == 0 {
				time.Sleep(time.Second)
			}
		}
		if st := c.Stats(); st.Evictions != 0 {
			t.Errorf("got %+v", st)
		}
	})
}

func TestRenewedEntriesOutliveTheirFirstExpiry(t *testing.T) {
	const limit = 1 << 20
	for _, size := range []int{500, limit / 50} {
		synctest.Test(t, func(t *testing.T) {
			c, n := open(t, limit), capacity(limit, size)*4/10
			setRange(t, c, 0, n, size, time.Second)
			setRange(t, c, 0, n, size, time.Hour) // in place, as the size is the same
			setRange(t, c, n, 2*n, size, 2*time.Second)
			time.Sleep(time.Minute)
			setRange(t, c, 2*n, 3*n, size, 0)
			if got := countRange(t, c, 0, n, size); got != n {
				t.Errorf("%d of %d values of %d bytes are left", got, n, size)
			}
		})
	}
}

func TestExpiredEntriesMakeRoomBeforeTheCacheGrows(t *testing.T) {
	t.Parallel()
	const limit, live = 256 << 20, 5 << 20
	for _, size := range []int{2000, 20_000, 1 << 20} {
		for _, spread := range []int{1, 19} { // of the ttls, whose mean is 10 s
			synctest.Test(t, func(t *testing.T) {
				c, n := open(t, limit), capacity(live, size)
				for i := range int(scaled(12)+4) * n {
					setRange(t, c, i, i+1, size, time.Duration(10-spread/2+i%spread)*time.Second)
					if step := n/100 + 1; i%step == 0 {
						time.Sleep(10 * time.Second * time.Duration(step) / time.Duration(n))
					}
				}
				st := c.Stats()
				if t.Logf("values of %d bytes, with %d ttls: %+v", size, spread, st); st.Held > 4*live || st.Evictions != 0 {
					t.Fail()
				}
			})
		}
	}
}

// Most segments are due first and have next to nothing to give, and there are more
// of those than one Set sweeps.
func TestNothingIsEvictedWhileAnEighthHasExpired(t *testing.T) {
	t.Parallel()
	const limit, size = 8 << 20, 300
	for name, brief := range map[string]func(i, n int) bool{
		"together": func(i, n int) bool { return i > n*85/100 },
		"spread":   func(i, _ int) bool { return i%100 < 15 },
	} {
		synctest.Test(t, func(t *testing.T) {
			g := plan(limit)
			g.segmentBlocks, g.largeAbove, g.segmentCount = 8, 4*g.blockSize, 4*g.segmentCount
			g.tableBytes += g.segmentCount * 2 * blocks.SizeOf[segment]()
			g.limit *= 2 // to cover the larger tables
			g.slack = 0  // so that the first Set that lacks room must find it
			c, n := new(testSystem).open(t, g), capacity(limit, size+8)*88/100
			setRange(t, c, 0, n, size, time.Second)
			for i := range n {
				if setRange(t, c, i, i+1, size, time.Hour); brief(i, n) {
					setRange(t, c, i, i+1, size, 2*time.Second)
				}
			}
			for i := n; c.state.mem.Used() < g.blockCount-g.reserve-8; i++ {
				setRange(t, c, i, i+1, size, 0)
			}
			time.Sleep(time.Minute)
			before := c.Stats()
			setRange(t, c, 2*n, 2*n+n/100, size, 0)
			if st := c.Stats(); st.Evictions != 0 || st.Entries >= before.Entries+int64(n/100) {
				t.Errorf("%s: got %+v after %+v", name, st, before)
			}
		})
	}
}
