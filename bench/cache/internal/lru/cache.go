package lru

import (
	"errors"
	"math/rand/v2"

	"github.com/quarry/quarry"
)

const (
	shardBits = 5
	shards    = 1 << shardBits

	// A refusal costs far more than an eviction, as the allocator drains its
	// caches first. So each is answered with a batch: 0.1% of the cache, up to
	// this many bytes.
	maxBatch = 64 << 10

	// Other writers can take the room that a Set has made, so it may empty the
	// cache this many times. Without a bound they could keep it going for ever.
	maxEmptyings = 16
)

// An Allocator is the part of [quarry.Allocator] that a cache uses. Free is
// given whole blocks.
type Allocator interface {
	AllocUninit(size, align int) ([]byte, error)
	Free(b []byte)
}

// A Cache maps keys to values. It is safe for concurrent use if its allocator is.
type Cache struct {
	alloc  Allocator
	shards [shards]shard
}

// New returns an empty cache that grows until a returns [quarry.ErrLimit].
// Call Clear before dropping it.
func New(a Allocator) *Cache { return &Cache{alloc: a} }

func (c *Cache) shard(key uint64) *shard { return &c.shards[hash(key)>>(64-shardBits)] }

// Get appends the value for key to dst, and reports whether there was one.
func (c *Cache) Get(dst []byte, key uint64) ([]byte, bool) { return c.shard(key).get(dst, key) }

// Set stores a copy of value, evicting as much as it must. It returns
// [quarry.ErrSize] as soon as the allocator says that it could never fit, and
// [quarry.ErrLimit] if it does not fit in an empty cache because others hold
// the memory.
func (c *Cache) Set(key uint64, value []byte) error {
	e, err := newEntry(c.alloc, key, value)
	// The try after the cache ran empty is for room that others have made.
	for emptyings := 0; emptyings < maxEmptyings && errors.Is(err, quarry.ErrLimit); {
		if !c.evict(max(int64(entrySize+len(value)), min(c.Bytes()>>10, maxBatch))) {
			emptyings++
		}
		e, err = newEntry(c.alloc, key, value)
	}
	if err != nil {
		return err
	}
	if old := c.shard(key).put(e); old != nil {
		c.alloc.Free(old.block())
	}
	return nil
}

// evict drops old entries of at least so many bytes, and reports whether there were enough.
func (c *Cache) evict(bytes int64) bool {
	for bytes > 0 {
		e := c.victim()
		if e == nil {
			return false
		}
		bytes -= int64(len(e.block()))
		c.alloc.Free(e.block())
	}
	return true
}

// victim takes the oldest entry of the fuller of two shards, which keeps the
// shards level, and so their oldest entries of about one age.
func (c *Cache) victim() *entry {
	i, j := rand.N(shards), rand.N(shards)
	if c.shards[j].entries.Load() > c.shards[i].entries.Load() {
		i = j
	}
	for n := range shards {
		if e := c.shards[(i+n)%shards].takeOldest(); e != nil {
			return e
		}
	}
	return nil
}

// Clear evicts everything.
func (c *Cache) Clear() {
	for i := range c.shards {
		s := &c.shards[i]
		for e := s.takeOldest(); e != nil; e = s.takeOldest() {
			c.alloc.Free(e.block())
		}
	}
}

// Bytes returns the total length of the cached values.
func (c *Cache) Bytes() int64 {
	var n int64
	for i := range c.shards {
		n += c.shards[i].bytes.Load()
	}
	return n
}
