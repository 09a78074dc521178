package offcache_test

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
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

// A counter for each client, which starts again a minute after its first request.
func ExampleCache_Update_counter() {
	cache, err := offcache.New(offcache.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()

	var count uint64
	for range 3 {
		err := cache.Update("requests:ada", func(old []byte, ttl time.Duration, found bool) ([]byte, time.Duration, bool) {
			if !found {
				old, ttl = make([]byte, 8), time.Minute
			}
			count = binary.BigEndian.Uint64(old) + 1
			return binary.BigEndian.AppendUint64(old[:0], count), ttl, true
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(count)
	// Output: 3
}

// Of all the goroutines that offer a value for a key, only the first stores it.
func ExampleCache_Update_addIfAbsent() {
	cache, err := offcache.New(offcache.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()

	for _, name := range []string{"Ada", "Grace"} {
		var added bool
		err := cache.Update("owner", func(_ []byte, _ time.Duration, found bool) ([]byte, time.Duration, bool) {
			added = !found
			return []byte(name), time.Hour, added
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, added)
	}
	// Output:
	// Ada true
	// Grace false
}

// A saved entry has a time of expiry, so that it goes on ageing while it is on disk.
type saved struct {
	Key     string
	Value   []byte
	Expires time.Time // zero for never
}

func save(w io.Writer, cache *offcache.Cache) error {
	enc := gob.NewEncoder(w)
	for e := range cache.All() {
		s := saved{Key: e.Key, Value: e.Value}
		if e.TTL != 0 {
			s.Expires = time.Now().Add(e.TTL)
		}
		if err := enc.Encode(s); err != nil {
			return err
		}
	}
	return nil
}

func load(r io.Reader, cache *offcache.Cache) error {
	for dec := gob.NewDecoder(r); ; {
		var s saved
		if err := dec.Decode(&s); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var ttl time.Duration
		if !s.Expires.IsZero() {
			if ttl = time.Until(s.Expires); ttl <= 0 {
				continue
			}
		}
		if err := cache.Set(s.Key, s.Value, ttl); err != nil {
			return err
		}
	}
}

// Saving a cache and loading it again, here with encoding/gob.
func ExampleCache_All() {
	cache, err := offcache.New(offcache.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cache.Close() }()
	if err := cache.Set("user:42", []byte("Ada"), time.Hour); err != nil {
		log.Fatal(err)
	}

	var file bytes.Buffer
	if err := save(&file, cache); err != nil {
		log.Fatal(err)
	}
	cache.Clear()
	if err := load(&file, cache); err != nil {
		log.Fatal(err)
	}

	name, _ := cache.Get(nil, "user:42")
	ttl, _ := cache.TTL("user:42")
	fmt.Println(string(name), ttl.Round(time.Hour))
	// Output: Ada 1h0m0s
}
