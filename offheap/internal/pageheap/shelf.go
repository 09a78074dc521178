package pageheap

import (
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
)

const (
	shelfRuns       = 16
	shelfPages      = 1 << 20 / PageSize
	maxShelvedPages = shelfPages / 4
)

// A shelf keeps the last few short runs that were freed onto it, unmerged. Each
// shard has one, so that Ps can reuse pages without contending for the heap's lock.
// The heap empties its shelves before it takes more memory from the system.
type shelf struct {
	occupied atomic.Bool // false only if count is 0; read without mu

	mu           sync.Mutex
	count, pages int
	lengths      [shelfRuns]uint16 // oldest first
	starts       [shelfRuns]mem.Addr
	_            [128]byte // keeps two shelves out of one cache line
}

// get allocates the latest run that has exactly n pages and starts at a multiple
// of align bytes. It returns 0 if there is none.
func (sh *shelf) get(n, align int) (a mem.Addr) {
	if n > maxShelvedPages || !sh.occupied.Load() {
		return 0
	}
	sh.mu.Lock()
	for i := sh.count - 1; i >= 0; i-- {
		if int(sh.lengths[i]) == n && sh.starts[i]&mem.Addr(align-1) == 0 {
			a = sh.starts[i]
			for sh.count--; i < sh.count; i++ {
				sh.lengths[i], sh.starts[i] = sh.lengths[i+1], sh.starts[i+1]
			}
			sh.pages -= n
			EntryOf(a).key = Whole
			break
		}
	}
	sh.mu.Unlock()
	return a
}

// put adds r, and reports false if there is no room for it.
func (sh *shelf) put(r *Run) bool {
	sh.mu.Lock()
	fits := sh.count < shelfRuns && sh.pages+r.Pages() <= shelfPages
	if fits {
		sh.lengths[sh.count], sh.starts[sh.count] = r.pages, r.Start()
		sh.count++
		sh.pages += r.Pages()
		if !sh.occupied.Load() {
			sh.occupied.Store(true)
		}
	}
	sh.mu.Unlock()
	return fits
}

// freeRun takes back a run whose key is 0 already. If its shelf is full, the
// older half of the shelf makes room.
func (p *Heap) freeRun(r *Run, sh *shelf) {
	shelvable := r.pages <= maxShelvedPages && !p.over.Load()
	if shelvable && sh.put(r) {
		return
	}
	p.mu.Lock()
	defer p.unlock()
	if shelvable {
		p.unshelve(sh, 2)
	}
	if !shelvable || !sh.put(r) {
		p.retire(r)
	}
	p.boundIdle()
}

// unshelve turns the oldest 1/share of a shelf's runs into free runs.
func (p *Heap) unshelve(sh *shelf, share int) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	n := sh.count / share
	for i, a := range sh.starts[:n] {
		sh.pages -= int(sh.lengths[i])
		p.retire(RunAt(a))
	}
	copy(sh.lengths[:], sh.lengths[n:sh.count])
	copy(sh.starts[:], sh.starts[n:sh.count])
	sh.count -= n
	sh.occupied.Store(sh.count > 0)
}

// emptyShelves turns shelved runs into free runs, a shelf at a time from first on.
// It stops early if enough, which may be nil, returns true.
func (p *Heap) emptyShelves(first int, enough func() bool) {
	for i := range p.shelves {
		if i += first; i >= len(p.shelves) {
			i -= len(p.shelves)
		}
		if p.shelves[i].occupied.Load() {
			if p.unshelve(&p.shelves[i], 1); enough != nil && enough() {
				return
			}
		}
	}
}
