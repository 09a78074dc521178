package arena

import "sync"

// A root holds what a family, which is an arena and its forks, has in common.
// Every chunk of an untraced arena points at it, so a pointer to one value keeps
// all alive. Free gives the arena a new root, and leaves the old one to those
// chunks and to the forks.
//
// That makes a cycle, which the GC collects like any other. A finalizer or a
// cleanup on any part of it would keep it for ever, so there is none.
type root struct {
	mu   sync.Mutex
	kept journal[any]

	// chunks has the heap objects that the family's chunks are, by address. It is
	// nil until it is needed, and from then on follows the chunks, so that many
	// small calls of Detach do not each pay for the whole arena. It is made before
	// the first fork, so whether it is nil can be read without the lock.
	chunks map[uintptr]*byte
}

func (a *Arena) ensureRoot() *root {
	if a.root == nil {
		a.root = new(root)
	}
	return a.root
}

// indexedRoot returns a's root, with its map of chunks.
func (a *Arena) indexedRoot() *root {
	r := a.ensureRoot()
	if r.chunks == nil {
		r.chunks = make(map[uintptr]*byte, a.account.Chunks())
		a.lanes.eachChunk(func(s cursor) { r.add(&s, true) })
	}
	return r
}

// add records a chunk if r, which may be nil, has a map of them. With keepAlive,
// the chunk then lives as long as r.
func (r *root) add(s *cursor, keepAlive bool) {
	if r == nil || r.chunks == nil {
		return
	}
	address, p := s.object()
	if !keepAlive {
		p = nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.chunks[address] = p
}

func (r *root) remove(s *cursor) {
	if r == nil || r.chunks == nil {
		return
	}
	address, _ := s.object()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.chunks, address)
}

// holds reports whether the heap object at an address is one of the chunks.
func (r *root) holds(object uintptr) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.chunks[object]
	return ok
}

// keptValues returns what Keep holds. Later calls of Keep do not change the result.
func (r *root) keptValues() []any {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept.items
}

// Keep keeps v, and all that it reaches, alive until the next Reset. If an
// untraced arena is freed or dropped instead, v lives as long as any of its
// values. So an untraced value may point at what Keep holds, in that arena or in
// any of its forks.
//
// Rewind does not undo Keep. A default arena has no need of it, since the GC
// sees its pointers; there v is held only while the arena is, until Reset or
// Free. On a nil arena Keep does nothing.
func (a *Arena) Keep(v any) {
	if a == nil {
		return
	}
	defer a.enter().leave()
	a.keep(v)
}

func (a *Arena) keep(v any) {
	r := a.ensureRoot()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.push(v)
}
