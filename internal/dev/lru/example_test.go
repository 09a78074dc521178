package lru_test

import (
	"fmt"
	"log"

	"github.com/quarry/quarry/internal/dev/lru"
	"github.com/quarry/quarry/offheap"
)

func Example() {
	heap, err := offheap.New(offheap.Options{Limit: 64 << 20})
	if err != nil {
		log.Fatal(err)
	}
	cache := lru.New(heap)
	if err := cache.Set(7, []byte("seven")); err != nil {
		log.Fatal(err)
	}
	cache.Read(7, func(value []byte) { fmt.Printf("%s\n", value) })
	cache.Clear()
	fmt.Println(heap.Close())
	// Output:
	// seven
	// <nil>
}
