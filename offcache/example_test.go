package offcache_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offcache"
)

func Example() {
	cache, err := offcache.New(offcache.Options{Limit: 256 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()

	if err := cache.Set("user:42", []byte("Ada"), time.Hour); err != nil {
		log.Fatal(err)
	}
	name, ok := cache.Get(nil, "user:42")
	fmt.Println(string(name), ok)
	// Output: Ada true
}

// Get appends, so one buffer serves every call and nothing is allocated.
func ExampleCache_Get() {
	cache, err := offcache.New(offcache.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()

	var page []byte
	for _, path := range []string{"/", "/about", "/"} {
		var ok bool
		if page, ok = cache.Get(page[:0], path); !ok {
			page = fmt.Appendf(page, "<h1>%s</h1>", path)
			if err := cache.Set(path, page, time.Minute); err != nil {
				log.Print(err) // the page is served all the same
			}
		}
		fmt.Printf("%s %v\n", page, ok)
	}
	stats := cache.Stats()
	fmt.Println(stats.Hits, "hit,", stats.Misses, "misses")
	// Output:
	// <h1>/</h1> false
	// <h1>/about</h1> false
	// <h1>/</h1> true
	// 1 hit, 2 misses
}

// A Set that fails still removes the old value, so a stale one is never read.
func ExampleCache_Set() {
	cache, err := offcache.New(offcache.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()

	for _, size := range []int{256 << 10, 256<<10 + 1} {
		err := cache.Set("report", make([]byte, size), 0)
		_, ok := cache.Get(nil, "report")
		fmt.Println("too large:", errors.Is(err, quarry.ErrSize), "cached:", ok)
	}
	// Output:
	// too large: false cached: true
	// too large: true cached: false
}
