package cache

import (
	"io"

	"github.com/quarry/quarry/bench/cache/internal/lru"
)

// LRU returns an [lru.Cache] on a. Its Clear and Close also call the Trim and
// Close of a, if it has them.
func LRU(a lru.Allocator) Cache { return lruCache{lru.New(a), a} }

type lruCache struct {
	*lru.Cache
	alloc lru.Allocator
}

func (c lruCache) Clear() {
	c.Cache.Clear()
	if trimmer, ok := c.alloc.(interface{ Trim() }); ok {
		trimmer.Trim()
	}
}

func (c lruCache) Close() error {
	if closer, ok := c.alloc.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
