package pageheap

import (
	"github.com/quarry/quarry/offheap/internal/bitset"
	"github.com/quarry/quarry/offheap/internal/mem"
)

const (
	exactLengths = 128 // shorter runs have a list for each length
	lengthStep   = 32  // longer ones share a list among so many lengths
	runLists     = exactLengths + (segmentPages-exactLengths)/lengthStep + 1

	// maxProbes bounds a search in a list where not every run need fit.
	maxProbes = 8
)

// freeRuns files free runs by length, so that finding a close fit takes a time
// that does not depend on how many there are.
type freeRuns struct {
	lists    [runLists]List
	nonEmpty [(runLists + 63) / 64]uint64
}

func (f *freeRuns) occupied() bitset.Set { return f.nonEmpty[:] }

func listFor(pages int) int {
	if pages < exactLengths {
		return pages
	}
	return exactLengths + (pages-exactLengths)/lengthStep
}

func (f *freeRuns) add(r *Run) {
	i := listFor(int(r.pages))
	f.lists[i].Push(r)
	f.occupied().Add(i)
}

func (f *freeRuns) remove(r *Run) {
	i := listFor(int(r.pages))
	f.lists[i].Remove(r)
	if f.lists[i].Empty() {
		f.occupied().Remove(i)
	}
}

// find returns a short run with room for n pages at a multiple of align pages,
// or nil. Each list has its latest run first, so a run that was just freed is
// found again.
func (f *freeRuns) find(n, align int) *Run {
	nonEmpty := f.occupied()
	for i := nonEmpty.Next(listFor(n), runLists); i < runLists; i = nonEmpty.Next(i+1, runLists) {
		for a, probes := f.lists[i].head, 0; a != 0 && probes < maxProbes; probes++ {
			r := mem.At[Run](a)
			if _, lo, hi := r.extent(); mem.RoundUp(lo, align)+n <= hi {
				return r
			}
			a = r.next
		}
	}
	return nil
}

// longest returns one of the longest runs, or nil if there are none.
func (f *freeRuns) longest() *Run {
	end := f.occupied().End(0, runLists)
	if end == 0 {
		return nil
	}
	return f.lists[end-1].First()
}
