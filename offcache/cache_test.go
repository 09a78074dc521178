package offcache

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/preempt"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offcache/internal/blocks"
)

func TestLimitOutOfRangeIsRefused(t *testing.T) {
	for _, limit := range []int64{math.MinInt64, -1, 0, minLimit - 1, maxLimit + 1, math.MaxInt64} {
		c, err := New(Options{Limit: limit})
		if c != nil || !errors.Is(err, quarry.ErrSize) || !strings.Contains(err.Error(), fmt.Sprint("Limit is ", limit)) {
			t.Errorf("limit %d: got %v", limit, err)
		}
	}
}

func TestCacheNotFromNewPanics(t *testing.T) {
	for _, c := range []*Cache{nil, {}} {
		func() {
			defer func() {
				if r := fmt.Sprint(recover()); !strings.Contains(r, "New did not return") {
					t.Errorf("got %s", r)
				}
			}()
			c.Get(nil, "key")
		}()
	}
}

func TestValuesAreCopiedInAndOut(t *testing.T) {
	c, v := open(t, minLimit), []byte("value")
	testkit.Check(t, c.Set("key", v, 0))
	clear(v)
	for range 2 {
		got, ok := c.Get([]byte("the "), "key")
		if string(got) != "the value" || !ok {
			t.Fatalf("got %q, %v", got, ok)
		}
		clear(got)
	}
}

func TestEmptyValueIsAHit(t *testing.T) {
	c := open(t, minLimit)
	testkit.Check(t, c.Set("", nil, 0))
	if got, ok := c.Get(nil, ""); len(got) != 0 || !ok {
		t.Errorf("got %q, %v", got, ok)
	}
}

func TestLengthsAroundTheShortHeadersBounds(t *testing.T) {
	c := open(t, 16<<20)
	for _, keyLen := range []int{0, maxShortKey, maxShortKey + 1, 70_000} {
		for _, size := range []int{0, maxShortValue, maxShortValue + 1} {
			for _, ttl := range []time.Duration{0, time.Hour} {
				k, v := string(value(1, keyLen)), value(keyLen+int(ttl/time.Hour), size)
				testkit.Check(t, c.Set(k, v, ttl))
				if got, ok := c.Get(nil, k); !ok || !bytes.Equal(got, v) {
					t.Errorf("a key of %d bytes and a value of %d: got %d, %v", keyLen, size, len(got), ok)
				}
			}
		}
	}
}

func TestAQuarterOfTheLimitIsAccepted(t *testing.T) {
	for _, limit := range []int64{minLimit, minLimit + 1, 2*minLimit - 1, 1_000_003, scaled(8 << 20)} {
		c, quarter := open(t, limit), int(limit/4)
		n := capacity(limit, 50)
		setRange(t, c, 0, n, 50, 0)
		countRange(t, c, 0, n, 50) // entries that were used resist eviction
		for i := range 6 {
			k := string(value(i, []int{8, quarter}[i%2]))
			testkit.Check(t, c.Set(k, value(i+9, quarter), time.Hour))
			if got, ok := c.Get(nil, k); !ok || !bytes.Equal(got, value(i+9, quarter)) {
				t.Errorf("limit %d, Set %d: got %d bytes, %v", limit, i, len(got), ok)
			}
		}
	}
}

func TestTooLargeRemovesItsKeyAndNoOther(t *testing.T) {
	const limit = 1 << 20
	c, n := open(t, limit), 2*capacity(limit, 100)
	setRange(t, c, 0, n, 100, 0)
	want, tooLarge := c.Stats(), value(0, limit/4+1)
	for range 3 {
		for what, err := range map[string]error{"value": c.Set(key(n-1), tooLarge, 0), "key": c.Set(string(tooLarge), nil, 0)} {
			if !errors.Is(err, quarry.ErrSize) || !strings.Contains(err.Error(), what+" of 262145 bytes") {
				t.Errorf("a large %s: got %v", what, err)
			}
		}
	}
	want.Entries, want.Bytes = want.Entries-1, want.Bytes-116
	if got := c.Stats(); got != want || c.state.has(key(n-1)) {
		t.Errorf("got %+v, want %+v and the old value gone", got, want)
	}
}

func TestSetThatTheSystemRefusesLeavesNoOldValue(t *testing.T) {
	var sys testSystem
	c := sys.open(t, plan(16<<20))
	setRange(t, c, 0, 100, 100, 0)
	sys.refuse = func() bool { return true }
	if err := c.Set(key(0), value(0, 4<<20), 0); !errors.Is(err, quarry.ErrLimit) || !errors.Is(err, errRefused) {
		t.Errorf("got %v", err)
	}
	if n := countRange(t, c, 0, 100, 100); n != 99 || c.state.has(key(0)) {
		t.Errorf("%d keys are left, want all but the refused one", n)
	}
}

func TestCacheMakesDoWithWhatTheSystemGave(t *testing.T) {
	var sys testSystem
	refusals := 0
	sys.refuse = func() bool {
		refusals += b2i(sys.mapped > 2<<20)
		return sys.mapped > 2<<20
	}
	c := sys.open(t, plan(16<<20))
	setRange(t, c, 0, 10_000, 1000, 0)
	if n := countRange(t, c, 0, 10_000, 1000); n < 1500 || n > 2500 {
		t.Errorf("2 MiB hold %d values of 1000 bytes", n)
	}
	if refusals > 20 {
		t.Errorf("the system was asked in vain %d times", refusals)
	}
	sys.refuse = nil
	setRange(t, c, 10_000, 20_000, 1000, 0)
	if n := countRange(t, c, 10_000, 20_000, 1000); n < 9000 {
		t.Errorf("once the system had memory again, the cache kept %d values", n)
	}
}

func TestGetAndSetMakeNoHeapAllocation(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && strings.Contains(info.String(), "-N -l") {
		t.Skip("an iterator allocates unless it is inlined")
	}
	const limit = 1 << 20
	c, buf := open(t, limit), make([]byte, limit/4)
	sizes := []int{0, 10, 100, 100, 3000, 20_000, limit / 4}
	i := 0
	// AllocsPerRun rounds down, so one run does all. Its first, uncounted run fills the cache.
	allocs := testing.AllocsPerRun(1, func() {
		for range 2000 {
			i++
			k := [2]byte{byte(i), byte(i >> 8 & 3)} // converting it allocates if the key escapes
			size := sizes[bits.TrailingZeros(uint(i)|64)]
			testkit.Check(t, c.Set(string(k[:]), buf[:size], []time.Duration{0, 1, time.Hour}[i%3]))
			c.Get(buf[:0], string(k[:]))
			k[0] -= 9
			c.Get(buf[:0], string(k[:]))
			if i%5 == 0 {
				c.Delete(string(k[:]))
			}
		}
	})
	if st := c.Stats(); allocs != 0 || st.Evictions == 0 || st.Hits == 0 || st.Misses == 0 {
		t.Errorf("%v allocations, with %+v", allocs, st)
	}
}

func TestKeysInBytesAreNeitherCopiedNorKept(t *testing.T) {
	c, buf := open(t, 1<<20), make([]byte, 8)
	for _, size := range []int{0, 33, 5000, 200_000} {
		want := string(value(1, size))
		k := []byte(want)
		testkit.Check(t, c.SetBytes(k, []byte("value"), 0))
		clear(k)
		runtime.GC()
		if got, _ := c.Get(nil, want); string(got) != "value" {
			t.Errorf("a key of %d bytes: got %q", size, got)
		}
		allocs := testing.AllocsPerRun(10, func() {
			var onStack [100]byte
			for _, k := range [...][]byte{k, onStack[:]} {
				testkit.Check(t, c.SetBytes(k, buf, 0))
				_, before := c.GetBytes(buf[:0], k)
				c.DeleteBytes(k)
				if _, after := c.GetBytes(buf[:0], k); !before || after {
					t.Errorf("got %v before DeleteBytes, and %v after", before, after)
				}
			}
		})
		if allocs != 0 {
			t.Errorf("a key of %d bytes: %v allocations", size, allocs)
		}
	}
}

func TestReadersDoNotExcludeEachOther(t *testing.T) {
	c := open(t, minLimit)
	setRange(t, c, 0, 10, 100, time.Hour)
	s, hash := c.state.shardFor(key(0))
	defer s.rlock(s.mu.lane(), hash).RUnlock() // a Get that needed the shard to itself would hang
	if _, ok := c.TTL(key(0)); !ok || countRange(t, c, 0, 20, 100) != 10 {
		t.Error("keys are missing")
	}
}

func TestLongCopiesCanBePreempted(t *testing.T) {
	c, buf := open(t, 4*preempt.Size), make([]byte, preempt.Size)
	testkit.Check(t, c.Set("key", buf, 0))
	preempt.Check(t, "blocks.Write[...]", func() { testkit.Check(t, c.Set("key", buf, 0)) })
	preempt.Check(t, "blocks.(*Pool).Read", func() { c.Get(buf[:0], "key") })
}

func TestClearKeepsTheCountersAndTheCacheUsable(t *testing.T) {
	c := open(t, minLimit)
	setRange(t, c, 0, 1000, 100, 0)
	countRange(t, c, 0, 1000, 100)
	before := c.Stats()
	if before.Entries != before.Hits || before.Bytes != 116*before.Hits || before.Evictions != before.Misses || before.Misses == 0 {
		t.Errorf("got %+v", before)
	}
	c.Clear()
	after := c.Stats()
	if after != (Stats{Held: after.Held, Hits: before.Hits, Misses: before.Misses, Evictions: before.Evictions}) {
		t.Errorf("got %+v after %+v", after, before)
	}
	setRange(t, c, 0, 10, 100, 0)
	if n := countRange(t, c, 0, 1000, 100); n != 10 {
		t.Errorf("got %d keys, want 10", n)
	}
}

func TestClosedCacheMissesAndRefuses(t *testing.T) {
	c := open(t, minLimit)
	setRange(t, c, 0, 10, 100, 0)
	for range 2 {
		testkit.Check(t, c.Close())
		c.Delete(key(0))
		c.Clear()
		for _, err := range []error{c.Set(key(1), nil, 0), c.Set(key(1), nil, -1), c.Set(key(1), value(0, minLimit), 0)} {
			if !errors.Is(err, quarry.ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
		if n := countRange(t, c, 0, 10, 100); n != 0 {
			t.Errorf("got %d hits", n)
		}
	}
}

func TestShardsShareNoCacheLine(t *testing.T) {
	if size := blocks.SizeOf[shard](); bits.UintSize == 64 && size != 3*cacheLine {
		t.Errorf("a shard has %d bytes", size)
	}
}
