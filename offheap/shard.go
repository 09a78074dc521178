package offheap

import (
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A shard owns spans. Each P takes blocks from one shard, and blocks return to
// the shard that they came from. So Ps seldom meet on a lock, or on a cache line
// of blocks or state bytes.
type shard struct {
	id          int
	tightAllocs atomic.Uint32 // allocations by its Ps while the heap was tight

	mu     sync.Mutex // guards the rest, and the notes of the shard's spans
	taken  tally      // blocks out of their spans; only the sum over all shards has a meaning
	victim int        // the shard to adopt from next
	stocks [sizeclass.Count]stock
	_      cacheLinePad
}

// A stock is a shard's spans of one class that have a free block. Full spans are
// in no list, and empty ones go back to the page heap.
type stock struct {
	spans runList
	free  int // bytes in their free blocks

	// level sums up free for other shards, which read it without the lock.
	level atomic.Uint32
}

const (
	levelEmpty = iota
	levelSome
	levelSurplus // others may adopt spans

	surplusBytes = 128 << 10
)

func levelFor(free int) uint32 {
	switch {
	case free == 0:
		return levelEmpty
	case free < surplusBytes:
		return levelSome
	}
	return levelSurplus
}

func (st *stock) adjust(bytes int) {
	st.free += bytes
	if level := levelFor(st.free); level != st.level.Load() {
		st.level.Store(level)
	}
}

// take moves blocks from the shard's spans to dst until either runs out, and
// returns how many it moved. It never blocks.
func (sh *shard) take(class uint8, dst []block) int {
	st, n := &sh.stocks[class], 0
	for n < len(dst) && !st.spans.empty() {
		r := st.spans.first()
		n += r.takeBlocks(class, dst[n:])
		if r.free == 0 {
			st.spans.remove(r)
		}
	}
	st.adjust(-n * sizeOf(class))
	sh.taken.add(n, sizeOf(class))
	return n
}

// put returns b to its span, and reports false if it was there already.
func (sh *shard) put(pg *page, b block, pages *pageHeap) bool {
	r := putBlock(pg, b)
	if r == nil {
		return false
	}
	class := classOf(pg.key)
	st, size := &sh.stocks[class], sizeOf(class)
	sh.taken.add(-1, size)
	listed := r.free > 1
	if r.free < pg.blocks {
		if !listed {
			st.spans.push(r) // first, since filling the fullest spans lets the others empty
		}
		st.adjust(size)
		return true
	}
	if listed {
		st.spans.remove(r)
		st.adjust(-int(r.free-1) * size)
	}
	pages.freeSpan(r)
	return true
}

func (sh *shard) addSpan(class uint8, r *run) {
	sh.stocks[class].spans.push(r)
	sh.stocks[class].adjust(int(r.free) * sizeOf(class))
}

// forget empties the shard without touching its spans.
func (sh *shard) forget() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.taken = tally{}
	clear(sh.stocks[:])
}

// restock makes sure that sh, which is locked, has a free block of class.
func (h *Heap) restock(sh *shard, class uint8) error {
	if !sh.stocks[class].spans.empty() || h.adopt(sh, class) {
		return nil
	}
	g, err := h.pages.allocSpan(int(sizeclass.Table[class].Pages))
	if err != nil {
		return err
	}
	initSpan(g, spanKey(sh.id, class))
	sh.addSpan(class, g.run)
	return nil
}

// adopt moves a span to sh from a shard with a surplus, so that free blocks
// follow a goroutine that has moved to another P. It looks at one shard: the
// same as last time if that had a span to spare, and otherwise the next.
func (h *Heap) adopt(sh *shard, class uint8) bool {
	victim := &h.shards[sh.victim]
	st := &victim.stocks[class]
	// TryLock, because the victim may be adopting from sh.
	if victim == sh || st.level.Load() != levelSurplus || !victim.mu.TryLock() {
		sh.victim = (sh.victim + 1) % len(h.shards)
		return false
	}
	defer victim.mu.Unlock()
	if st.spans.empty() {
		return false
	}
	r := st.spans.first()
	st.spans.remove(r)
	st.adjust(-int(r.free) * sizeOf(class))
	r.rekey(spanKey(sh.id, class))
	sh.addSpan(class, r)
	return true
}

// takeAnywhere takes one block from any shard that has one, looking at home first.
func (h *Heap) takeAnywhere(home *shard, class uint8) (block, bool) {
	for i, id := 0, home.id; i < len(h.shards); i, id = i+1, id+1 {
		if id == len(h.shards) {
			id = 0
		}
		sh := &h.shards[id]
		if sh.stocks[class].level.Load() == levelEmpty {
			continue
		}
		var one [1]block
		sh.mu.Lock()
		n := sh.take(class, one[:])
		sh.mu.Unlock()
		if n == 1 {
			return one[0], true
		}
	}
	return block{}, false
}

// giveBack returns blocks to their spans. It panics if one is there already,
// which takes two Frees of it that raced, so that both saw it live.
func (h *Heap) giveBack(blocks []block) {
	for len(blocks) > 0 {
		// If the span is adopted before the lock is held, nothing is put and the
		// next round finds its new shard.
		key := pageOf(blocks[0].start).loadKey()
		if key == 0 || key >= shelvedKey {
			panic(errRacingFrees(blocks[0].start))
		}
		blocks = h.giveBackTo(&h.shards[shardOf(key)], blocks)
	}
}

// giveBackTo returns the leading blocks that belong to sh, and leaves the rest.
func (h *Heap) giveBackTo(sh *shard, blocks []block) (rest []block) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for i, b := range blocks {
		pg := pageOf(b.start)
		if shardOf(pg.loadKey()) != sh.id {
			return blocks[i:]
		}
		if !sh.put(pg, b, &h.pages) {
			panic(errRacingFrees(b.start))
		}
	}
	return nil
}
