package tlsf

import (
	"container/heap"
	"errors"
	"slices"
	"sort"

	"github.com/quarry/quarry"
)

// This file chooses among a heap's regions. Only the current region is ever
// changed, so only its place in the ranking can be out of date. That is corrected
// when the heap turns to another region, and the fast paths never touch the ranking.

// AddRegion gives the heap more of the caller's memory, on the terms of [Over].
// It does not count toward MaxSize. Blocks never span regions, even adjacent
// ones. A region that overlaps one that the heap has is an error.
func (h *Heap) AddRegion(region []byte) error {
	if h.closed() {
		return quarry.ErrClosed
	}
	return h.add(region, len(region))
}

// add makes a region of whole, of which size bytes are usable now.
func (h *Heap) add(whole []byte, size int) error {
	r, err := newRegion(whole, size)
	if err != nil {
		return err
	}
	base := addressOf(whole)
	i := h.regionsUpTo(base)
	for _, near := range h.regions[max(i-1, 0):min(i+1, len(h.regions))] {
		if other := addressOf(near.whole); base < other+uintptr(len(near.whole)) && other < base+uintptr(len(whole)) {
			return errors.New("tlsf: the region overlaps one that the heap has already")
		}
	}
	r.format()
	r.room = r.largest()
	h.regions = slices.Insert(h.regions, i, r)
	heap.Push(&h.byRoom, r)
	h.held += int64(size)
	if h.current == noRegion {
		h.current = r
	}
	return nil
}

// regionsUpTo returns how many regions start at or before an address.
func (h *Heap) regionsUpTo(address uintptr) int {
	return sort.Search(len(h.regions), func(i int) bool { return addressOf(h.regions[i].whole) > address })
}

// regionOf returns the region whose blocks cover an address, or nil.
func (h *Heap) regionOf(address uintptr) *region {
	covers := func(r *region) bool { return offset(address-r.address(0)) < r.end }
	if covers(h.current) {
		return h.current
	}
	if i := h.regionsUpTo(address); i > 0 && covers(h.regions[i-1]) {
		return h.regions[i-1]
	}
	return nil
}

// focus makes r the current region. Call it before changing any of r's blocks.
func (h *Heap) focus(r *region) {
	if r != h.current {
		h.rerank()
		h.current = r
	}
}

// rerank brings the current region's rank up to date, and returns the region
// with the largest free block.
func (h *Heap) rerank() *region {
	h.current.room = h.current.largest()
	heap.Fix(&h.byRoom, h.current.rank)
	return h.byRoom[0]
}

// find returns a region, and the end of a free block in it that has room for an
// aligned block of size need. The end is 0 if there is none.
func (h *Heap) find(need, align offset) (*region, offset) {
	if end := h.current.find(need, align); end != 0 {
		return h.current, end
	}
	roomiest := h.rerank()
	if end := roomiest.find(need, align); end != 0 || roomiest.room < need {
		return roomiest, end
	}
	// The largest free block is large enough, but not once it is aligned. A block
	// of another region may need less padding.
	for _, r := range h.regions {
		if end := r.find(need, align); end != 0 {
			return r, end
		}
	}
	return nil, 0
}

// A ranking is a priority queue of regions, with the most room first.
type ranking []*region

func (q ranking) Len() int           { return len(q) }
func (q ranking) Less(i, j int) bool { return q[i].room > q[j].room }

func (q ranking) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].rank, q[j].rank = i, j
}

func (q *ranking) Push(x any) {
	r := x.(*region)
	r.rank = len(*q)
	*q = append(*q, r)
}

func (q *ranking) Pop() any { panic("tlsf: a region is never removed") }
