package cache

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/bench/cache/internal/lru"
	"github.com/quarry/quarry/bench/internal/cacheload"
)

func runOn(a lru.Allocator, before, after *cacheload.Sizes) (Result, error) {
	c := Config{Limit: 1 << 20, Before: before, After: after, Workers: 1}
	return Run(c, func(int64) (Cache, error) { return LRU(a), nil })
}

func TestFillIsValueBytesOverTheLimit(t *testing.T) {
	heap := &GoHeap{Limit: 1 << 20}
	r, err := runOn(heap, cacheload.Spread(96, 96), cacheload.Spread(992, 992))
	if err != nil {
		t.Fatal(err)
	}
	// Each value shares its block with 32 bytes of entry.
	if math.Abs(r.FillBefore-96.0/128) > 0.01 || math.Abs(r.FillAfter-992.0/1024) > 0.01 || math.Abs(r.FillLowest-r.FillBefore) > 0.01 {
		t.Errorf("got %+v", r)
	}
	if r.Hits == 0 || r.Hits >= r.Requests || heap.inUse.Load() != 0 {
		t.Errorf("got %+v, leaving %d bytes", r, heap.inUse.Load())
	}
}

// A scribbler damages a live value at each allocation.
type scribbler struct {
	GoHeap
	last []byte
}

func (s *scribbler) AllocUninit(size, align int) (b []byte, err error) {
	if s.last != nil {
		s.last[len(s.last)-1]++
	}
	s.last, err = s.GoHeap.AllocUninit(size, align)
	return s.last, err
}

func TestFailuresEndTheRun(t *testing.T) {
	_, err := runOn(&scribbler{GoHeap: GoHeap{Limit: 1 << 20}}, cacheload.Spread(8, 8), cacheload.Spread(8, 8))
	if err == nil || !strings.Contains(err.Error(), "wrong value") {
		t.Errorf("damaged values: got %v", err)
	}
	if _, err = runOn(&GoHeap{Limit: 100}, cacheload.Spread(200, 200), cacheload.Spread(8, 8)); !errors.Is(err, quarry.ErrSize) {
		t.Errorf("values over the limit: got %v", err)
	}
}
