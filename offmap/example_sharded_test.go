package offmap_test

import (
	"fmt"
	"hash/maphash"
	"log"
	"strings"
	"sync"

	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/offmap"
)

// Counts is a map that any number of goroutines may use. Each shard has its own lock,
// and all share one heap, which needs none.
type Counts struct {
	seed   maphash.Seed
	shards [16]shard
}

type shard struct {
	sync.RWMutex
	m *offmap.Map[string, int64]
	_ [96]byte // keeps two locks out of one cache line
}

func NewCounts(heap *offheap.Heap) (c *Counts, err error) {
	c = &Counts{seed: maphash.MakeSeed()}
	for i := range c.shards {
		if c.shards[i].m, err = offmap.New[string, int64](heap); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Counts) shard(key string) *shard {
	return &c.shards[maphash.String(c.seed, key)%uint64(len(c.shards))]
}

func (c *Counts) Add(key string, n int64) error {
	s := c.shard(key)
	s.Lock()
	defer s.Unlock()
	return s.m.Update(key, func(old int64, _ bool) int64 { return old + n })
}

func (c *Counts) Get(key string) int64 {
	s := c.shard(key)
	s.RLock()
	defer s.RUnlock()
	n, _ := s.m.Get(key)
	return n
}

// Close must come after all other calls.
func (c *Counts) Close() {
	for i := range c.shards {
		c.shards[i].m.Close()
	}
}

func Example_sharded() {
	heap, err := offheap.New(offheap.Options{})
	if err != nil {
		log.Fatal(err)
	}
	counts, err := NewCounts(heap)
	if err != nil {
		log.Fatal(err)
	}
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for word := range strings.FieldsSeq("to be or not to be") {
				if err := counts.Add(word, 1); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	workers.Wait()
	fmt.Println(counts.Get("be"), counts.Get("or"))
	counts.Close()
	fmt.Println(heap.Close())
	// Output:
	// 16 8
	// <nil>
}
