package lru_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/bench/cache/internal/lru"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/quarrytest"
)

// newCache returns a cache whose freed values are poisoned, and that must not leak.
func newCache(t *testing.T, limit int64) (*lru.Cache, quarry.Allocator) {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := heap.Close(); err != nil {
			t.Error(err)
		}
	})
	a := quarry.Budget(quarrytest.NoLeaks(t, heap), limit)
	c := lru.New(a)
	t.Cleanup(c.Clear)
	return c, a
}

func value(key uint64, size int) []byte { return bytes.Repeat([]byte{byte(key % 199)}, size) }

func set(t *testing.T, c *lru.Cache, key uint64, v []byte) {
	t.Helper()
	if err := c.Set(key, v); err != nil {
		t.Fatal(err)
	}
}

func has(c *lru.Cache, key uint64) bool {
	_, ok := c.Get(nil, key)
	return ok
}

func TestWithRoomItIsAMap(t *testing.T) {
	c, _ := newCache(t, 64<<20)
	want := map[uint64][]byte{}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range uint64(30_000) { // more than one page of ids in each shard
		key := rng.Uint64N(30_000)
		old, present := want[key]
		if got, hit := c.Get(nil, key); hit != present || !bytes.Equal(got, old) {
			t.Fatalf("key %d: got %v, %v; want %v, %v", key, got, hit, old, present)
		}
		want[key] = value(i, rng.IntN(20))
		set(t, c, key, want[key])
	}
	var total int64
	for _, v := range want {
		total += int64(len(v))
	}
	if c.Bytes() != total {
		t.Errorf("Bytes is %d, want %d", c.Bytes(), total)
	}
}

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	const limit, hot, keys = 1 << 20, 0, 4000
	c, a := newCache(t, limit)
	for key := range uint64(keys) {
		set(t, c, key, value(key, 900))
		if !has(c, hot) {
			t.Fatalf("the hot key was evicted for key %d", key)
		}
	}
	for n := range uint64(200) {
		if has(c, 1+n) || !has(c, keys-1-n) {
			t.Fatalf("key %d stayed, or key %d went", 1+n, keys-1-n)
		}
	}
	if inUse := a.Stats().InUse; inUse < limit*99/100 {
		t.Errorf("only %d bytes are in use", inUse)
	}
}

func TestSetFailsWhenEvictingCannotHelp(t *testing.T) {
	c, _ := newCache(t, 64<<10)
	set(t, c, 1, value(1, 40<<10))
	if err := c.Set(2, value(2, 65<<10)); !errors.Is(err, quarry.ErrSize) || !has(c, 1) {
		t.Errorf("a value over the limit: got %v, and key 1 stayed: %v", err, has(c, 1))
	}
	set(t, c, 2, value(2, 40<<10))
}

func TestGoroutinesReadWhileOthersEvict(t *testing.T) {
	c, _ := newCache(t, 64<<10)
	var wg sync.WaitGroup
	for w := range uint64(16) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(2, w))
			for range 1000 {
				key := rng.Uint64N(400)
				want := value(key, int(key))
				got, hit := c.Get(nil, key)
				if hit && !bytes.Equal(got, want) {
					t.Errorf("key %d has %x", key, got)
				}
				if !hit || rng.IntN(4) == 0 {
					if err := c.Set(key, want); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	for range 5 {
		runtime.GC()
	}
	wg.Wait()
}

// crowded has no room for large blocks, and calls onRefusal for each.
type crowded struct{ onRefusal func() }

func (*crowded) Free([]byte) {}

func (a *crowded) AllocUninit(size, _ int) ([]byte, error) {
	if size < 1000 {
		return make([]byte, size), nil
	}
	a.onRefusal()
	return nil, quarry.ErrLimit
}

func TestSetGivesUpWhileOthersKeepRefilling(t *testing.T) {
	a := new(crowded)
	c := lru.New(a)
	refusals := 0
	a.onRefusal = func() {
		if refusals++; refusals > 1000 {
			t.Fatal("Set goes on evicting for a value that does not fit in the empty cache")
		}
		if err := c.Set(1, make([]byte, 8)); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Set(2, make([]byte, 1000)); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("got %v, want ErrLimit", err)
	}
}
