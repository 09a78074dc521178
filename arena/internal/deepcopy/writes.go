package deepcopy

import (
	"slices"
	"sync"
	"unsafe"
)

// Writes is one arena's log of the heap values that decoders have written to,
// which are those that Copy may enter. A nil *Writes is an empty log.
//
// Most logs are emptied before anyone reads them, so Add only appends. The entries
// are indexed, and repeats dropped, when the log is read or has grown long. An
// arena and its forks share one index, and bring it up to date at each Add.
type Writes struct {
	// The log keeps its values alive, so that no other can take their addresses.
	log     []write
	added   uint64 // the position of the next entry
	indexed int    // so many entries are in the index
	index   *writeIndex
	shared  bool // other goroutines may read the index
	first   [2]write
}

type write struct {
	start    unsafe.Pointer
	size     uintptr
	position uint64
}

// A writeIndex lists, for each page, the writes that touch it.
type writeIndex struct {
	sync.Mutex
	pages map[uintptr][]extent
}

type extent struct {
	start, end uintptr
	owner      *Writes
}

// maxUnindexed is the most entries that wait for the index, and that an empty log keeps room for.
const maxUnindexed = 1024

// Add records the size bytes at p, which are more than none.
func (w *Writes) Add(p unsafe.Pointer, size uintptr) {
	if w.log == nil {
		w.log = w.first[:0]
	} else if n := len(w.log); n > 0 && w.log[n-1].start == p && w.log[n-1].size >= size {
		return
	}
	w.log = append(w.log, write{p, size, w.added})
	if w.added++; w.shared || len(w.log)-w.indexed > maxUnindexed {
		w.update()
	}
}

// update indexes the new entries, and drops those that an older one includes.
func (w *Writes) update() {
	if w.index == nil {
		w.index = new(writeIndex)
	}
	if w.indexed == len(w.log) {
		return
	}
	x := w.index
	x.Lock()
	defer x.Unlock()
	if x.pages == nil {
		x.pages = map[uintptr][]extent{}
	}
	for _, e := range w.log[w.indexed:] {
		r := w.extent(e)
		if x.includes(r) {
			continue
		}
		for page := r.start / pageSize; page <= (r.end-1)/pageSize; page++ {
			x.pages[page] = append(x.pages[page], r)
		}
		w.log[w.indexed] = e
		w.indexed++
	}
	w.log = slices.Delete(w.log, w.indexed, len(w.log))
}

func (w *Writes) extent(e write) extent {
	return extent{uintptr(e.start), uintptr(e.start) + e.size, w}
}

// includes reports whether r lies within a write of its owner.
func (x *writeIndex) includes(r extent) bool {
	return slices.ContainsFunc(x.pages[r.start/pageSize], func(e extent) bool {
		return e.start <= r.start && r.end <= e.end && r.owner == e.owner
	})
}

// overlaps reports whether a write, of w or of a log that shares its index, touched
// any of the size bytes at p. They may be a part of what was written, or a struct around it.
func (w *Writes) overlaps(p unsafe.Pointer, size uintptr) bool {
	if w == nil {
		return false
	}
	w.update()
	w.index.Lock()
	defer w.index.Unlock()
	start, end := uintptr(p), uintptr(p)+size
	for page := start / pageSize; page <= (end-1)/pageSize; page++ {
		if slices.ContainsFunc(w.index.pages[page], func(e extent) bool { return e.start < end && start < e.end }) {
			return true
		}
	}
	return false
}

// Share makes w and the empty log of a fork see each other's entries, until each is reset.
func (w *Writes) Share(fork *Writes) {
	w.update()
	w.shared, fork.shared, fork.index = true, true, w.index
}

// Position returns the place of the next entry, for [Writes.Cut].
func (w *Writes) Position() uint64 {
	if w == nil {
		return 0
	}
	return w.added
}

// Cut removes the entries that were added at that position or later.
func (w *Writes) Cut(position uint64) {
	if w == nil {
		return
	}
	n := len(w.log)
	for ; n > 0 && w.log[n-1].position >= position; n-- {
		if n == w.indexed {
			w.index.remove(w.extent(w.log[n-1]))
			w.indexed--
		}
		w.log[n-1].start = nil
	}
	if w.log = w.log[:n]; cap(w.log) > len(w.first) {
		clear(w.first[:]) // the log has moved, and left copies
	}
}

func (x *writeIndex) remove(r extent) {
	x.Lock()
	defer x.Unlock()
	for page := r.start / pageSize; page <= (r.end-1)/pageSize; page++ {
		if x.pages[page] = slices.DeleteFunc(x.pages[page], func(e extent) bool { return e == r }); len(x.pages[page]) == 0 {
			delete(x.pages, page)
		}
	}
	if len(x.pages) == 0 {
		x.pages = nil // a map never shrinks
	}
}

// Reset empties w, whose forks are idle.
func (w *Writes) Reset() {
	if w != nil {
		w.reset()
	}
}

func (w *Writes) reset() {
	w.Cut(0)
	if w.shared = false; cap(w.log) > 2*maxUnindexed {
		w.log = nil
	}
}
