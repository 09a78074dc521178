package offcache

import (
	"bytes"
	"context"
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/VictoriaMetrics/fastcache"
	"github.com/allegro/bigcache/v3"
	"github.com/coocood/freecache"
	"github.com/maypok86/otter/v2"

	"github.com/quarry/quarry/offcache"
)

// A cache copies keys and values in, and values out. It may refuse a value.
type cache struct {
	// get copies into buf, which has room, if the cache has a way to. size is
	// what the value's would be.
	get    func(buf, key []byte, size int) ([]byte, bool)
	set    func(key, value []byte)
	settle func() // finishes any work in the background; nil if there is none
}

// An impl opens a cache whose own measure of its size stays within limit. It may
// size its tables for the mean size of a value.
type impl struct {
	name string
	open func(limit int64, mean float64) (cache, error)
}

var impls = []impl{
	{"offcache", openOffcache},
	{"freecache", openFreecache},
	{"fastcache", openFastcache},
	{"bigcache", openBigcache},
	{"otter", openOtter},
}

// tightGC keeps garbage from doubling the RSS of a cache on the Go heap. It
// costs next to nothing where the heap has few pointers.
func tightGC() { debug.SetGCPercent(10) }

// borrowed returns key as a string for one call, so that the caches that take
// strings pay for no conversion. None of those that it is given to keeps it.
func borrowed(key []byte) string { return unsafe.String(&key[0], len(key)) }

func openOffcache(limit int64, _ float64) (cache, error) {
	c, err := offcache.New(offcache.Options{Limit: limit})
	return cache{
		get: func(buf, key []byte, _ int) ([]byte, bool) { return c.GetBytes(buf[:0], key) },
		set: func(key, value []byte) { _ = c.SetBytes(key, value, 0) },
	}, err
}

// freecache refuses a value over 1/1024 of its size.
func openFreecache(limit int64, _ float64) (cache, error) {
	tightGC()
	c := freecache.NewCache(int(limit))
	return cache{
		get: func(buf, key []byte, _ int) ([]byte, bool) {
			value, err := c.GetWithBuf(key, buf)
			return value, err == nil
		},
		set: func(key, value []byte) { _ = c.Set(key, value, 0) },
	}, nil
}

// fastcache has slower methods for entries of 64 KiB and more. It is told which
// a Get needs, which a real caller would have to find out.
func openFastcache(limit int64, _ float64) (cache, error) {
	const big = 64<<10 - 4 - keyLen
	tightGC()
	c := fastcache.New(int(limit))
	return cache{
		get: func(buf, key []byte, size int) ([]byte, bool) {
			if size < big {
				return c.HasGet(buf[:0], key)
			}
			value := c.GetBig(buf[:0], key)
			return value, len(value) > 0
		},
		set: func(key, value []byte) {
			if len(value) < big {
				c.Set(key, value)
			} else {
				c.SetBig(key, value)
			}
		},
	}, nil
}

// bigcache gets few shards, so that large values fit, and its queues at their
// full size from the start. Its Get has no way to use a buffer.
func openBigcache(limit int64, mean float64) (cache, error) {
	const header = 20
	tightGC()
	entry := int(mean) + keyLen + header
	c, err := bigcache.New(context.Background(), bigcache.Config{
		Shards:             64,
		LifeWindow:         24 * time.Hour,
		CleanWindow:        24 * time.Hour, // spares each Set a look at the oldest entry
		MaxEntriesInWindow: int(limit)/entry + 64,
		MaxEntrySize:       entry,
		HardMaxCacheSize:   int(limit >> 20),
	})
	return cache{
		get: func(_, key []byte, _ int) ([]byte, bool) {
			value, err := c.Get(borrowed(key))
			return value, err == nil
		},
		set: func(key, value []byte) { _ = c.Set(borrowed(key), value) },
	}, err
}

// otter keeps Go values, so the copies are made for it. With millions of them a
// tight GC would cost it more time than it saved memory.
func openOtter(limit int64, mean float64) (cache, error) {
	if mean > largeValue {
		tightGC()
	}
	c, err := otter.New(&otter.Options[string, []byte]{
		MaximumWeight:   uint64(limit),
		InitialCapacity: int(float64(limit) / (mean + keyLen)),
		Weigher:         func(key string, value []byte) uint32 { return uint32(len(key) + len(value)) },
	})
	return cache{
		get: func(buf, key []byte, _ int) ([]byte, bool) {
			value, ok := c.GetIfPresent(borrowed(key))
			return append(buf[:0], value...), ok
		},
		set:    func(key, value []byte) { c.Set(string(key), bytes.Clone(value)) },
		settle: func() { c.CleanUp() },
	}, err
}
