package offcache

import (
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offcache/internal/blocks"
)

const (
	minLimit = 64 << 10
	maxLimit = 1 << (31 + 9*(bits.UintSize/64))
)

// Options configures a [Cache].
type Options struct {
	// Limit bounds all the memory of the cache, in bytes: keys, values, the index
	// and bookkeeping. It must be from 64 KiB to 1 TiB, or to 2 GiB on 32-bit
	// systems. Memory is taken as entries need it, not in advance.
	Limit int64

	_ struct{}
}

// Stats describes a [Cache]. Entries and Bytes include entries that have expired
// and are not yet removed. The counters run from [New], through Clear and Close.
type Stats struct {
	Entries   int64
	Bytes     int64 // of keys and values
	Held      int64 // an estimate of the physical memory in use, at most the limit
	Hits      int64 // calls of Get that found a value
	Misses    int64 // calls of Get that did not
	Evictions int64 // entries removed for room before they had expired

	_ struct{}
}

// A Cache maps strings to byte values, and evicts entries to stay within its
// limit. It is safe for concurrent use, and must be made by [New].
//
// The GC releases the memory of a Cache that is dropped. But that memory does
// not count toward starting a GC cycle, so call [Cache.Close] when you can.
type Cache struct {
	// The state is an object of its own, so that the cleanup can refer to it
	// without keeping the Cache alive.
	state *cache

	_ [0]sync.Mutex // makes go vet report a copy, which the cleanup would close
}

// New returns an empty cache. A limit out of range gives an error that matches
// [quarry.ErrSize].
func New(o Options) (*Cache, error) {
	if o.Limit < minLimit || o.Limit > maxLimit {
		return nil, fmt.Errorf("%w: offcache: Limit is %d, and must be from %d to %d bytes",
			quarry.ErrSize, o.Limit, minLimit, int64(maxLimit))
	}
	c := &Cache{state: newCache(plan(o.Limit), blocks.OS())}
	// A cleanup has nobody to report an error to.
	runtime.AddCleanup(c, func(state *cache) { _ = state.close() }, c.state)
	return c, nil
}

func (c *Cache) use() *cache {
	if c == nil || c.state == nil {
		panic("offcache: use of a Cache that New did not return")
	}
	return c.state
}

// Set stores a copy of value under key, evicting other entries if it must. The
// entry expires after ttl, by the monotonic clock. A ttl of 0 means never, and a
// negative one has passed already, so that Set only deletes the key.
//
// A key or value longer than a quarter of the limit gives an error that matches
// [quarry.ErrSize], and evicts nothing. If the system refuses memory the cache
// makes do with what it has, and where that is too little the error matches
// [quarry.ErrLimit]. After Close the error is [quarry.ErrClosed]. After any
// error the key's old value is gone.
func (c *Cache) Set(key string, value []byte, ttl time.Duration) error {
	err := c.use().set(key, value, ttl)
	runtime.KeepAlive(c)
	return err
}

// Get appends the value that was last set for key to dst, and returns the result
// and true. If the key is absent or has expired it returns dst and false. It
// allocates only if dst lacks room.
func (c *Cache) Get(dst []byte, key string) ([]byte, bool) {
	dst, ok := c.use().get(dst, key)
	runtime.KeepAlive(c)
	return dst, ok
}

// Delete removes key, if it is there.
func (c *Cache) Delete(key string) {
	c.use().delete(key)
	runtime.KeepAlive(c)
}

// Clear removes all entries, and returns their memory to the system.
func (c *Cache) Clear() {
	c.use().clear()
	runtime.KeepAlive(c)
}

// Stats returns the cache's figures. It takes each of the cache's locks in turn,
// so it is not for hot paths, and during other calls the figures are not all of
// one instant.
func (c *Cache) Stats() Stats {
	s := c.use().stats()
	runtime.KeepAlive(c)
	return s
}

// Close removes all entries and returns all memory to the system. It may be
// called while other goroutines use the cache, and more than once. From then on
// Get misses, and Set gives [quarry.ErrClosed].
func (c *Cache) Close() error {
	err := c.use().close()
	runtime.KeepAlive(c)
	return err
}
