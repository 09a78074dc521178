package main

import (
	"encoding/binary"
	"errors"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offcache"
)

// A blockCache keeps blocks of data by their number.
type blockCache struct{ *offcache.Cache }

func openCache(limit int64) (blockCache, error) {
	c, err := offcache.New(offcache.Options{Limit: limit})
	return blockCache{c}, err
}

const keyLen = 8

// key encodes a block's number. The cache keeps no reference to a key, so a
// short one that is converted to a string in the call stays off the heap.
func key(block uint64) (k [keyLen]byte) {
	binary.LittleEndian.PutUint64(k[:], block)
	return k
}

// Get appends a block to dst, and reports whether it was cached.
func (c blockCache) Get(dst []byte, block uint64) ([]byte, bool) {
	k := key(block)
	return c.Cache.Get(dst, string(k[:]))
}

// Set caches a copy of a block.
func (c blockCache) Set(block uint64, data []byte) error {
	k := key(block)
	err := c.Cache.Set(string(k[:]), data, 0)
	if errors.Is(err, quarry.ErrSize) {
		return nil // a block over a quarter of the limit is served uncached
	}
	return err
}

// Bytes returns the total size of the cached blocks.
func (c blockCache) Bytes() int64 {
	s := c.Stats()
	return s.Bytes - keyLen*s.Entries
}
