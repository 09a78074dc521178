package offheap_test

import (
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap"
)

func Example() {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	b, err := h.Alloc(1000, 0)
	if err != nil {
		log.Fatal(err)
	}
	n := copy(b, "outside the Go heap")
	fmt.Printf("%s: %d bytes in use\n", b[:n], h.Stats().InUse)

	h.Free(b)
	fmt.Println(h.Close())
	// Output:
	// outside the Go heap: 1024 bytes in use
	// <nil>
}

// A cache under a limit evicts until the new value fits. A value that could never
// fit gives ErrSize, so the loop ends.
func Example_evict() {
	const limit = 1 << 20
	h, err := offheap.New(offheap.Options{Limit: limit})
	if err != nil {
		log.Fatal(err)
	}
	var oldestFirst [][]byte
	put := func(size int) error {
		b, err := h.Alloc(size, 0)
		for errors.Is(err, quarry.ErrLimit) && len(oldestFirst) > 0 {
			h.Free(oldestFirst[0])
			oldestFirst = oldestFirst[1:]
			b, err = h.Alloc(size, 0)
		}
		if err == nil {
			oldestFirst = append(oldestFirst, b)
		}
		return err
	}

	for range 100 {
		if err := put(256 << 10); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("too large:", errors.Is(put(2*limit), quarry.ErrSize))
	fmt.Println("values kept:", len(oldestFirst))
	fmt.Println("within the limit:", h.Stats().PeakHeld <= limit)
	fmt.Println(h.Close())
	// Output:
	// too large: true
	// values kept: 3
	// within the limit: true
	// offheap: Close with 3 live blocks, of 786432 bytes in all
}

// A limit below what is live takes no block away, and stops the heap from growing.
func ExampleHeap_SetLimit() {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	b, err := h.Alloc(2<<20, 0)
	if err != nil {
		log.Fatal(err)
	}
	if err := h.SetLimit(1 << 20); err != nil {
		log.Fatal(err)
	}
	_, err = h.Alloc(100, 0)
	fmt.Println("refused:", errors.Is(err, quarry.ErrLimit))

	h.Free(b)
	m := h.Metrics()
	fmt.Println("within the limit:", h.Stats().Held <= m.Limit)
	fmt.Println("refusals:", m.Refusals)
	fmt.Println(h.Close())
	// Output:
	// refused: true
	// within the limit: true
	// refusals: 1
	// <nil>
}

func ExampleHeap_Trim() {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	b, err := h.Alloc(500_000, 0)
	if err != nil {
		log.Fatal(err)
	}
	h.Free(b)
	fmt.Println("kept for reuse:", h.Stats().Held >= 500_000)
	h.Trim()
	fmt.Println("after Trim:", h.Stats().Held)
	fmt.Println(h.Close())
	// Output:
	// kept for reuse: true
	// after Trim: 0
	// <nil>
}

// Each worker has a Local, and flushes it when it is done.
func ExampleHeap_Local() {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	results := make([][]byte, 3)
	var workers sync.WaitGroup
	for i := range results {
		workers.Go(func() {
			local := h.Local()
			defer local.Flush()
			b, err := local.Alloc(1, 0)
			if err != nil {
				log.Fatal(err)
			}
			b[0] = 'a' + byte(i)
			results[i] = b
		})
	}
	workers.Wait()
	fmt.Printf("%s, in %d blocks\n", results, h.Stats().Blocks)
	for _, b := range results {
		h.Free(b) // a Local's blocks are the heap's
	}
	fmt.Println(h.Close())
	// Output:
	// [a b c], in 3 blocks
	// <nil>
}
