package offcache

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offcache/internal/blocks"
)

var errRefused = errors.New("refused by the test")

// A testSystem counts mappings, and may refuse them.
type testSystem struct {
	mu     sync.Mutex
	refuse func() bool // nil for never
	mapped int64
}

func (s *testSystem) system() blocks.System {
	return blocks.System{
		Map: func(size, hugePage int) ([]byte, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.refuse != nil && s.refuse() {
				return nil, errRefused
			}
			b, err := blocks.Map(size, hugePage)
			s.mapped += int64(len(b))
			return b, err
		},
		Unmap: func(b []byte) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.mapped -= int64(len(b))
			return osmem.Unmap(b)
		},
	}
}

// open returns a cache that is verified and closed when the test ends.
func (s *testSystem) open(t testing.TB, g geometry) *Cache {
	c := &Cache{state: newCache(g, s.system())}
	t.Cleanup(func() {
		if t.Failed() {
			return // a lock may still be held
		}
		testkit.Check(t, c.state.verify())
		if testkit.Check(t, c.Close()); s.mapped != 0 {
			t.Errorf("%d bytes are still mapped after Close", s.mapped)
		}
	})
	return c
}

func open(t testing.TB, limit int64) *Cache { return new(testSystem).open(t, plan(limit)) }

// key returns the nth key, of 16 bytes.
func key(n int) string {
	b := []byte("key:000000000000")
	for i := len(b) - 1; n > 0; i, n = i-1, n/10 {
		b[i] = byte('0' + n%10)
	}
	return string(b)
}

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 4<<20+1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// value returns up to 4 MiB of random bytes, which differ with the version.
func value(version, size int) []byte { return noise()[uint16(version):][:size] }

// light reports whether tests should do less: the race detector and emulators are slow.
func light() bool { return testing.Short() || osmem.OnGoHeap }

// scaled returns a limit, or a smaller one for a light run.
func scaled(limit int64) int64 {
	if light() {
		return limit / 4
	}
	return limit
}

func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}

// has is Get with no effect on the cache.
func (c *cache) has(key string) bool {
	s, hash := c.shardFor(key)
	slot, _ := c.find(s, new(cursor), hash, key)
	return slot != nil
}

// setRange sets the keys from lo up to hi, each with its number as the version.
func setRange(t testing.TB, c *Cache, lo, hi, size int, ttl time.Duration) {
	t.Helper()
	for i := lo; i < hi; i++ {
		testkit.Check(t, c.Set(key(i), value(i, size), ttl))
	}
}

// countRange returns how many of the values of setRange are there.
func countRange(t testing.TB, c *Cache, lo, hi, size int) (n int) {
	t.Helper()
	buf := make([]byte, size)
	for i := lo; i < hi; i++ {
		got, ok := c.Get(buf[:0], key(i))
		if ok && !bytes.Equal(got, value(i, size)) {
			t.Fatalf("key %d has the wrong value", i)
		}
		n += b2i(ok)
	}
	return n
}

// overhead is what the documentation says that an entry with no expiry costs.
const overhead = 24

// capacity returns about how many entries fit, for values of some size.
func capacity(limit int64, size int) int { return int(limit) / (len(key(0)) + size + overhead) }
