package mem

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/internal/osmem"
)

// goHeap has the memory of all heaps if that comes from the Go heap, and is
// otherwise unused. It turns an Addr into a pointer within Go's rules, and keeps
// the memory alive until it is unmapped, as the system would.
var goHeap sliceRegistry

// A sliceRegistry finds a slice by any address in it. Finding takes no lock, so
// a pinned goroutine may do it.
type sliceRegistry struct {
	mu     sync.Mutex               // held to change sorted
	sorted atomic.Pointer[[][]byte] // by address; replaced, never modified
}

// search returns the slices, and how many of them start at or below a.
func (r *sliceRegistry) search(a Addr) (sorted [][]byte, n int) {
	if p := r.sorted.Load(); p != nil {
		sorted = *p
	}
	for hi := len(sorted); n < hi; {
		if mid := (n + hi) / 2; AddrOf(sorted[mid]) <= a {
			n = mid + 1
		} else {
			hi = mid
		}
	}
	return sorted, n
}

// byteAt returns the byte at a, which must be in one of the slices.
func (r *sliceRegistry) byteAt(a Addr) *byte {
	sorted, n := r.search(a)
	b := sorted[n-1]
	return &b[a-AddrOf(b)]
}

// add records the result of a call to osmem, and passes it on.
func (r *sliceRegistry) add(b []byte, err error) ([]byte, error) {
	if osmem.OnGoHeap && err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		sorted, n := r.search(AddrOf(b))
		r.sorted.Store(new(slices.Insert(slices.Clone(sorted), n, b)))
	}
	return b, err
}

// remove forgets b, and passes it on.
func (r *sliceRegistry) remove(b []byte) []byte {
	if osmem.OnGoHeap {
		r.mu.Lock()
		defer r.mu.Unlock()
		sorted, n := r.search(AddrOf(b))
		r.sorted.Store(new(slices.Delete(slices.Clone(sorted), n-1, n)))
	}
	return b
}
