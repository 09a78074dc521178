package offmap_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/offmap"
)

func Example() {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	type Location struct{ File, Offset int64 }
	index, err := offmap.New[string, Location](heap)
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	if err := index.Set("orders/1042", Location{File: 3, Offset: 8192}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(index.Get("orders/1042"))
	// Output: {3 8192} true
}

func ExampleMap_All() {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	expiry, err := offmap.New[string, int64](heap)
	if err != nil {
		log.Fatal(err)
	}
	defer expiry.Close()
	if err := errors.Join(expiry.Set("ann", 100), expiry.Set("bob", 300)); err != nil {
		log.Fatal(err)
	}

	const now = 200
	for user, deadline := range expiry.All() {
		if deadline < now {
			expiry.Delete(user)
			fmt.Println(user, "has expired")
		}
	}
	fmt.Println(expiry.Len(), "left")
	// Output:
	// ann has expired
	// 1 left
}

// A Budget gives a map a limit of its own, and says how much memory it takes.
func ExampleMap_Set_limit() {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	budget := quarry.Budget(heap, 1<<20)
	seen, err := offmap.New[uint64, struct{}](budget)
	if err != nil {
		log.Fatal(err)
	}
	defer seen.Close()

	for id := uint64(0); err == nil; id++ {
		err = seen.Set(id, struct{}{})
	}
	fmt.Println(errors.Is(err, quarry.ErrLimit), budget.Stats().InUse <= 1<<20)
	// Output: true true
}

// A string value is a record of any length.
func ExampleMap_Update() {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	history, err := offmap.New[uint64, string](heap)
	if err != nil {
		log.Fatal(err)
	}
	defer history.Close()

	for _, event := range []string{"placed", "paid", "sent"} {
		err := history.Update(1042, func(old string, found bool) string {
			if !found {
				return event
			}
			return old + ", " + event
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(history.Get(1042))
	// Output: placed, paid, sent true
}
