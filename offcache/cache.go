package offcache

import (
	"fmt"
	"iter"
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
	runtime.AddCleanup(c, func(state *cache) { _ = state.clear(true) }, c.state)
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
	defer runtime.KeepAlive(c)
	s, hash := c.use().shardFor(key)
	if ttl >= 0 && int64(max(len(key), len(value))) <= c.state.limit/4 {
		c.state.freeSlack() // a Set that stores nothing must evict nothing
	}
	s.writer.Lock()
	defer s.writer.Unlock()
	return c.state.put(s, hash, key, value, expiryAfter(ttl))
}

// Get appends the value that was last set for key to dst, and returns the result
// and true. If the key is absent or has expired it returns dst and false. It
// allocates only if dst lacks room.
func (c *Cache) Get(dst []byte, key string) ([]byte, bool) {
	s, hash := c.use().shardFor(key)
	lane := s.mu.lane()
	dst, _, ok := c.state.read(s, lane, hash, dst, key)
	s.mu.countGet(lane, ok)
	runtime.KeepAlive(c)
	return dst, ok
}

// Delete removes key, if it is there.
func (c *Cache) Delete(key string) {
	_ = c.Set(key, nil, -1) // after any error the key is gone too
}

// SetBytes is [Cache.Set] with a key in a []byte, which it does not keep.
func (c *Cache) SetBytes(key, value []byte, ttl time.Duration) error {
	return c.Set(blocks.Borrow(key), value, ttl)
}

// GetBytes is [Cache.Get] with a key in a []byte, which it does not keep.
func (c *Cache) GetBytes(dst, key []byte) ([]byte, bool) { return c.Get(dst, blocks.Borrow(key)) }

// DeleteBytes is [Cache.Delete] with a key in a []byte, which it does not keep.
func (c *Cache) DeleteBytes(key []byte) { c.Delete(blocks.Borrow(key)) }

// TTL returns the time that key has left, or 0 if it never expires, and whether
// it is there. It does not count as a use of the key.
func (c *Cache) TTL(key string) (time.Duration, bool) {
	defer runtime.KeepAlive(c)
	s, hash := c.use().shardFor(key)
	defer s.rlock(s.mu.lane(), hash).RUnlock()
	var e cursor
	if slot, _ := c.state.find(s, &e, hash, key); slot == nil || e.expired() {
		return 0, false
	}
	return timeLeft(e.expiry), true
}

// Update reads and changes key in one atomic step. It calls f once, with a copy
// of the value, which f may change or keep, and the time that it has left; or
// with nil, 0 and false. If f returns true, Update does what [Cache.Set] does with
// value and newTTL, errors included. Returning ttl keeps the expiry exactly, and
// gives a new key none. If f returns false or panics, the entry stays as it was.
//
// While f runs, changes to some other keys wait too. So f should be quick, and it
// must not call the cache or wait for anything that does: that can deadlock. After
// Close, Update gives [quarry.ErrClosed] and does not call f.
func (c *Cache) Update(key string, f func(old []byte, ttl time.Duration, found bool) (value []byte, newTTL time.Duration, store bool)) error {
	defer runtime.KeepAlive(c)
	s, hash := c.use().shardFor(key)
	s.writer.Lock()
	defer s.writer.Unlock()
	if c.state.closed {
		return quarry.ErrClosed
	}
	old, expiry, found := c.state.read(s, s.mu.lane(), hash, nil, key)
	ttl := timeLeft(expiry)
	value, newTTL, store := f(old, ttl, found)
	if !store {
		return nil
	}
	// Counting the same ttl from now would put off the expiry a little each time.
	if newTTL != ttl {
		expiry = expiryAfter(newTTL)
	}
	return c.state.put(s, hash, key, value, expiry)
}

// An Entry is a copy of a key and its value, from [Cache.All].
type Entry struct {
	Key   string
	Value []byte
	TTL   time.Duration // what is left; 0 is for ever
}

// All returns an iterator over the entries that have not expired, in no particular
// order. It copies them as it goes, and does not count as a use of them.
//
// No lock is held while the loop's body runs, so the body may use the cache. A key
// that is there throughout is yielded exactly once, even if its value changes. One
// that is added or removed meanwhile is yielded at most once.
func (c *Cache) All() iter.Seq[Entry] {
	state := c.use()
	return func(yield func(Entry) bool) {
		state.all(yield)
		runtime.KeepAlive(c)
	}
}

// Clear removes all entries, and returns their memory to the system.
func (c *Cache) Clear() {
	_ = c.use().clear(false) // the entries are gone even if the system keeps a mapping
	runtime.KeepAlive(c)
}

// Stats returns the cache's figures. It takes each of the cache's locks in turn,
// so it is not for hot paths, and during other calls the figures are not all of
// one instant.
func (c *Cache) Stats() Stats {
	defer runtime.KeepAlive(c)
	return c.use().stats()
}

// Close removes all entries and returns all memory to the system. It may be
// called while other goroutines use the cache, and more than once. From then on
// Get misses, and Set gives [quarry.ErrClosed].
func (c *Cache) Close() error {
	defer runtime.KeepAlive(c)
	return c.use().clear(true)
}
