package pageheap

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/offheap/internal/mem"
)

func TestAShelvedRunIsFreeAndComesBackWithoutTheLock(t *testing.T) {
	p, _ := open(t, NoLimit)
	first := alloc(t, p, 64*kib)
	p.mu.Lock() // so a call that needs it hangs
	free(t, p, first)
	g, err := try(p, Request{Size: 64 * kib})
	p.mu.Unlock()
	if err != nil || g != (Grant{first, 0, 64 * kib}) {
		t.Fatalf("got %+v, %v", g, err)
	}
	free(t, p, first)
	if s := p.Stats(); s.Blocks != 0 || s.InUse != 0 || s.Idle != 64*kib {
		t.Errorf("with its only run on a shelf, the heap has %+v", s)
	}
	if start, known := p.Find(first.Plus(PageSize)); start != 0 || !known {
		t.Errorf("Find gave %#x, %t", start, known)
	}
}

func TestAShelvedRunServesOnlyItsLengthAndAlignment(t *testing.T) {
	p, _ := open(t, NoLimit)
	for _, a := range allocMany(t, p, 2, 9*PageSize) {
		if a%(2*PageSize) != 0 {
			free(t, p, a)
		}
	}
	if sh := &p.shelves[0]; sh.get(9, 2*PageSize) != 0 || sh.get(8, 1) != 0 || sh.get(10, 1) != 0 || sh.get(9, PageSize) == 0 {
		t.Error("the shelf gave a run that does not fit, or kept one that does")
	}
}

// docs/offheap.md gives these bounds.
func TestAShelfKeepsTheLatestRunsWithinItsBounds(t *testing.T) {
	for size, most := range map[int]int{36 * kib: 16, 100 * kib: 10, 256 * kib: 4, 260 * kib: 0} {
		p, _ := open(t, NoLimit)
		sh, runs, peak := &p.shelves[0], allocMany(t, p, 20, size), 0
		for _, a := range runs {
			free(t, p, a)
			peak = max(peak, sh.count)
		}
		if peak != most || !slices.Equal(sh.starts[:sh.count], runs[len(runs)-sh.count:]) {
			t.Errorf("size %d: the shelf held up to %d runs, and now %x of %x", size, peak, sh.starts[:sh.count], runs)
		}
	}
}

func TestEveryShelfIsEmptiedBeforeTheHeapGrowsOrRefuses(t *testing.T) {
	for _, size := range []int{testShelves * 64 * kib, MaxRun + PageSize} {
		p, _ := open(t, NoLimit)
		for shelf, a := range allocMany(t, p, testShelves, 64*kib) {
			p.Free(a, shelf)
		}
		p.SetLimit(max(p.Stats().Held, int64(size)))
		alloc(t, p, size)
	}
}

func TestEmptyingShelvesNeverTakesALiveRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	p := openOn(t, NoLimit, mem.OS{})
	alloc(t, p, PageSize) // keeps the segment mapped
	var wg sync.WaitGroup
	for id := range 4 {
		wg.Go(func() {
			for i := range 2000 {
				g, err := try(p, Request{Size: 2 * PageSize, Shelf: id % 2})
				if err != nil {
					t.Error(err)
					return
				}
				b := g.Start.Bytes(1)
				b[0] = byte(id + 1)
				if runtime.Gosched(); i%16 == 0 {
					p.Trim(0)
				}
				if b[0] != byte(id+1) || !p.Free(g.Start, i%2) {
					t.Error("a live run was taken")
				}
			}
		})
	}
	wg.Wait()
}

func TestOfTwoRacingFreesOneSucceeds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	p := openOn(t, NoLimit, mem.OS{})
	alloc(t, p, PageSize) // keeps the segment mapped
	for i := range 400 {
		a := alloc(t, p, []int{64 * kib, 300 * kib, MaxRun + PageSize}[i%3])
		var wg sync.WaitGroup
		var freed atomic.Int32
		for shelf := range 2 {
			wg.Go(func() {
				if p.Free(a, shelf) {
					freed.Add(1)
				}
			})
		}
		if wg.Wait(); freed.Load() != 1 {
			t.Fatalf("%d of the two succeeded", freed.Load())
		}
	}
}
