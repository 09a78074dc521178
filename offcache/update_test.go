package offcache

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// Each new value has a new size, so the old one is removed before it is stored.
func TestUpdatesLoseNoCountAndHideNoKey(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8)))
	const goroutines, each = 8, 1000
	c := open(t, 4<<20)
	testkit.Check(t, c.Set("count", make([]byte, 4), 0))
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range each {
				err := c.Update("count", func(old []byte, _ time.Duration, _ bool) ([]byte, time.Duration, bool) {
					n := binary.LittleEndian.Uint32(old) + 1
					return append(binary.LittleEndian.AppendUint32(nil, n), value(0, int(n*997%8000))...), 0, true
				})
				_, got := c.Get(nil, "count")
				if _, timed := c.TTL("count"); err != nil || !got || !timed {
					t.Errorf("Update gave %v, Get %v and TTL %v", err, got, timed)
					return
				}
			}
		})
	}
	wg.Wait()
	if got, _ := c.Get(nil, "count"); binary.LittleEndian.Uint32(got) != goroutines*each {
		t.Errorf("counted to %d", binary.LittleEndian.Uint32(got))
	}
}

func TestReadersWaitForAKeyThatIsBetweenTwoValues(t *testing.T) {
	var sys testSystem
	c := sys.open(t, plan(1<<20))
	setRange(t, c, 0, 100, 10, 0)
	var wg sync.WaitGroup
	var found atomic.Int32
	// The system is asked for memory once the old value is gone.
	sys.refuse = sync.OnceValue(func() bool {
		wg.Go(func() {
			_, ok := c.Get(nil, key(0))
			found.Add(int32(b2i(ok)))
		})
		wg.Go(func() {
			_, ok := c.TTL(key(0))
			found.Add(int32(b2i(ok)))
		})
		wg.Go(func() {
			for e := range c.All() {
				found.Add(int32(b2i(e.Key == key(0))))
			}
		})
		time.Sleep(20 * time.Millisecond)
		return false
	})
	setRange(t, c, 0, 1, 200_000, 0)
	if wg.Wait(); found.Load() != 3 {
		t.Errorf("%d of Get, TTL and All found the key", found.Load())
	}
}

func TestChangesWaitForAnUpdate(t *testing.T) {
	for name, change := range map[string]func(*Cache){
		"Set":    func(c *Cache) { _ = c.Set("key", []byte("set"), 0) },
		"Delete": func(c *Cache) { c.Delete("key") },
		"Clear":  (*Cache).Clear,
		"Close":  func(c *Cache) { _ = c.Close() },
	} {
		c := open(t, minLimit)
		var wg sync.WaitGroup
		testkit.Check(t, c.Update("key", func([]byte, time.Duration, bool) ([]byte, time.Duration, bool) {
			wg.Go(func() { change(c) })
			time.Sleep(5 * time.Millisecond) // for the change to overtake, if it can
			return []byte("updated"), 0, true
		}))
		wg.Wait()
		if got, _ := c.Get(nil, "key"); string(got) == "updated" {
			t.Errorf("an Update undid a %s that began after it", name)
		}
	}
}

func TestUpdateThatStoresNothingLeavesTheEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, minLimit)
		for name, end := range map[string]func(){"return": func() {}, "panic": func() { panic("f") }, "Goexit": runtime.Goexit} {
			testkit.Check(t, c.Set("key", []byte("old"), time.Hour))
			go func() {
				defer func() {
					if r := recover(); (r == "f") != (name == "panic") {
						t.Errorf("%s: recovered %v", name, r)
					}
				}()
				_ = c.Update("key", func(old []byte, _ time.Duration, _ bool) ([]byte, time.Duration, bool) {
					clear(old)
					end()
					return old, -1, false
				})
			}()
			synctest.Wait()
			got, _ := c.Get(nil, "key")
			if ttl, _ := c.TTL("key"); string(got) != "old" || ttl != time.Hour {
				t.Errorf("%s: got %q for %v", name, got, ttl)
			}
		}
	})
}

func TestUpdateKeepsTheExpiryOrCountsFromItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, minLimit)
		testkit.Check(t, c.Set("key", nil, time.Minute))
		for _, step := range []struct{ add, want time.Duration }{{0, 59 * time.Second}, {time.Second, time.Minute}} {
			testkit.Check(t, c.Update("key", func(old []byte, ttl time.Duration, _ bool) ([]byte, time.Duration, bool) {
				time.Sleep(time.Second)
				return append(old, 1), ttl + step.add, true
			}))
			if ttl, _ := c.TTL("key"); ttl != step.want {
				t.Errorf("got %v, want %v", ttl, step.want)
			}
		}
	})
}

func TestUpdateOfAClosedCacheCallsNothing(t *testing.T) {
	c := open(t, minLimit)
	if testkit.Check(t, c.Close()); !errors.Is(c.Update("key", nil), quarry.ErrClosed) {
		t.Error("want ErrClosed")
	}
}
