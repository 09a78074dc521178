package offheap

import (
	"sync"

	"github.com/quarry/quarry/offheap/internal/pin"
)

const (
	shelfBlocks     = 16
	shelfPages      = 1 << 20 / pageSize
	maxShelvedPages = shelfPages / 4

	// maxSwept keeps a sweep's cost from growing with the number of Ps.
	maxSwept = 4
)

// A shelf is the part of a cache that keeps the large blocks freed last, so that
// Ps which reuse buffers do not meet on the page heap's lock. To the page heap
// they are still in use, and their key is shelvedKey.
type shelf struct {
	// The page heap may empty a shelf, so even its P needs mu to change it. All
	// use TryLock, as a pinned goroutine must not wait.
	mu           sync.Mutex
	blocks       [shelfBlocks]shelved // oldest first
	count, pages pin.Counter
}

type shelved struct {
	start addr
	pages int
}

func (s *shelf) contents() []shelved { return s.blocks[:s.count.Get()] }

func (s *shelf) remove(i int) shelved {
	held := s.contents()
	b := held[i]
	copy(held[i:], held[i+1:])
	s.count.Set(s.count.Get() - 1)
	s.pages.Set(s.pages.Get() - uint32(b.pages))
	return b
}

// take removes the latest block that has exactly so many pages and starts at a
// multiple of align. It returns 0 if there is none.
func (s *shelf) take(pages, align int) addr {
	held := s.contents()
	for i := len(held) - 1; i >= 0; i-- {
		if b := held[i]; b.pages == pages && b.start&addr(align-1) == 0 {
			return s.remove(i).start
		}
	}
	return 0
}

// put takes in b, and appends to out the oldest blocks that had to make room.
// If b is too long for a shelf, it appends b instead.
func (s *shelf) put(b shelved, out []shelved) []shelved {
	if b.pages > maxShelvedPages {
		return append(out, b)
	}
	for s.count.Get() == shelfBlocks || int(s.pages.Get())+b.pages > shelfPages {
		out = append(out, s.remove(0))
	}
	s.blocks[s.count.Get()] = b
	s.count.Set(s.count.Get() + 1)
	s.pages.Set(s.pages.Get() + uint32(b.pages))
	return out
}

// unshelve returns a live block for the request from the caller's shelf, or 0.
func (h *Heap) unshelve(size, align int) (a addr) {
	slot := pin.Pin()
	if c := h.cache(slot); c != nil && c.shelf.mu.TryLock() {
		a = c.shelf.take(pagesFor(size), alignOrDefault(align))
		c.shelf.mu.Unlock()
	}
	if a != 0 {
		pageOf(a).storeKey(largeKey) // while pinned, or Verify could find it neither live nor shelved
	}
	pin.Unpin(slot)
	return a
}

// shelve frees the large block that starts at a through the caller's shelf. It
// reports false, with nothing freed, if there is no such block or no shelf.
func (h *Heap) shelve(a addr) bool {
	r := h.pages.largeAt(a)
	if r == nil {
		return false
	}
	slot := pin.Pin()
	c := h.cache(slot)
	if c == nil || !c.shelf.mu.TryLock() {
		pin.Unpin(slot)
		h.ensureCache(slot)
		return false
	}
	var out [shelfBlocks]shelved
	spilled := out[:0]
	live := pageOf(a).swapKey(largeKey, shelvedKey)
	if live { // only now is r safe to read: a racing Free may have been rewriting it
		spilled = c.shelf.put(shelved{a, int(r.pages)}, spilled)
	}
	c.shelf.mu.Unlock()
	if len(spilled) == 0 {
		pin.Unpin(slot)
		return live
	}
	c.spillsBegun++
	pin.Unpin(slot)
	defer c.spillsEnded.Add(1)
	h.pages.freeShelved(spilled)
	return true
}

// freeShelved takes back blocks that have left a shelf.
func (p *pageHeap) freeShelved(blocks []shelved) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freeShelvedLocked(blocks)
}

func (p *pageHeap) freeShelvedLocked(blocks []shelved) {
	for _, b := range blocks {
		pageOf(b.start).storeKey(0)
		p.freeLargeRun(segmentOf(b.start).run(pageIndex(b.start)))
	}
}

// sweepShelves empties the next few shelves. Without it, what a goroutine leaves
// on a P that it moves off would lie unused while the heap grows.
func (p *pageHeap) sweepShelves() {
	for range min(len(p.shelves), maxSwept) {
		p.lastSwept = (p.lastSwept + 1) % len(p.shelves)
		p.emptyShelf(p.shelves[p.lastSwept])
	}
}

// emptyShelf frees a shelf's blocks, unless its P is using it just now.
func (p *pageHeap) emptyShelf(s *shelf) {
	if s.count.Peek() == 0 || !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	p.freeShelvedLocked(s.contents())
	s.count.Set(0)
	s.pages.Set(0)
}
