package check

import (
	"cmp"
	"slices"
	"sync"
)

// A Watch follows each block of one request from the moment that it is taken. So
// the request can be judged without a call on its arena, which another goroutine may
// still be using. The checkers of an arena and its forks share one. A Watch is safe
// for concurrent use, and a nil one follows nothing.
type Watch struct {
	mu      sync.Mutex
	ghosts  Ghosts
	closed  bool
	request string // set by Close
}

func (w *Watch) follow(b *Block) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.ghosts.add(ghostOf(b))
	}
}

// Covers reports whether an address lies in a block that w follows.
func (w *Watch) Covers(address uintptr) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.ghosts.list, func(g ghost) bool { return g.covers(address) })
}

// Excuse says that the request's values may be kept, and stops following them.
func (w *Watch) Excuse() {
	if w != nil {
		w.Close("")
	}
}

// Close ends the request of the given name, and returns its blocks. If w was
// excused there are none.
func (w *Watch) Close(request string) *Ghosts {
	w.mu.Lock()
	defer w.mu.Unlock()
	ghosts := new(w.ghosts)
	w.ghosts, w.closed, w.request = Ghosts{}, true, cmp.Or(w.request, request)
	return ghosts
}

func (w *Watch) name() string {
	if w == nil {
		return ""
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.request
}
