package offcache

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// keyNumber is the inverse of key.
func keyNumber(key string) (n int) {
	for _, digit := range key[len("key:"):] {
		n = 10*n + int(digit-'0')
	}
	return n
}

// checkOnce ranges over c, and checks that each key below n is yielded once, and no other twice.
func checkOnce(t *testing.T, c *Cache, n int, body func(Entry)) {
	t.Helper()
	seen := map[int]bool{}
	for e := range c.All() {
		if i := keyNumber(e.Key); seen[i] {
			t.Fatalf("key %d was yielded twice", i)
		} else if seen[i] = true; i < n && !bytes.Equal(e.Value, value(i, len(e.Value))) {
			t.Fatalf("key %d has the wrong value", i)
		}
		body(e)
	}
	for i := range n {
		if !seen[i] {
			t.Fatalf("key %d was not yielded, with %+v", i, c.Stats())
		}
	}
}

func TestAllYieldsEachKeyOnceWhileTheBodyReshapesTheCache(t *testing.T) {
	const n, extra = 600, 4000
	c, step := open(t, 2<<20), 0
	setRange(t, c, 0, n, 20, 0)
	checkOnce(t, c, n, func(Entry) {
		// Pages split and merge, and entries are replaced and moved.
		switch step++; step % 200 {
		case 50:
			setRange(t, c, n, n+extra, 1, 0)
		case 100:
			setRange(t, c, 0, n, step%64, 0)
		case 150:
			for i := range extra {
				c.Delete(key(n + i))
			}
		}
	})
}

func TestAllYieldsKeysThatOthersKeepReplacing(t *testing.T) {
	const n = 12
	c := open(t, 1<<20)
	setRange(t, c, 0, n, 1, 0)
	var wg sync.WaitGroup
	var done atomic.Bool
	defer wg.Wait()
	defer done.Store(true)
	var sets atomic.Int64
	for g := range 3 {
		wg.Go(func() {
			for i := g; !done.Load(); i += 7 {
				if err := c.Set(key(i%n), value(i%n, i%9000), 0); err != nil {
					t.Error(err)
				}
				sets.Add(1)
				runtime.Gosched() // WebAssembly has no preemption
			}
		})
	}
	for sets.Load() < 5000 {
		checkOnce(t, c, n, func(Entry) { runtime.Gosched() })
	}
}

func TestAllEndsWhenTheBodyEmptiesTheCache(t *testing.T) {
	for name, empty := range map[string]func(*Cache){"Clear": (*Cache).Clear, "Close": func(c *Cache) { testkit.Check(t, c.Close()) }} {
		c, yields := open(t, 1<<20), 0
		setRange(t, c, 0, 100, 10, 0)
		for range c.All() {
			break
		}
		for range c.All() {
			yields++
			empty(c)
		}
		if yields != 1 {
			t.Errorf("%d entries were yielded after %s", yields-1, name)
		}
	}
}

func TestAllCopiesOneEntryAtATime(t *testing.T) {
	const size = 100_000
	c := open(t, 8<<20)
	setRange(t, c, 0, 60, size, 0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range c.All() {
		break
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 3*size {
		t.Errorf("the first entry took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestAllAndTTLAreNotUses(t *testing.T) {
	const limit, size = 1 << 20, 200
	c, lap := open(t, limit), capacity(limit, size)
	setRange(t, c, 0, lap/2, size, 0)
	for _, e := range slices.Collect(c.All()) {
		if _, ok := c.TTL(e.Key); !ok {
			t.Fatalf("%s has no TTL", e.Key)
		}
	}
	if st := c.Stats(); st.Hits+st.Misses != 0 {
		t.Errorf("got %+v", st)
	}
	setRange(t, c, lap, 3*lap, size, 0)
	if n := countRange(t, c, 0, lap/2, size); n != 0 {
		t.Errorf("%d keys outlived a scan", n)
	}
}
