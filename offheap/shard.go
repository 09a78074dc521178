package offheap

import (
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// A shard owns spans. Each P takes blocks from one shard, and blocks return to
// the shard that they came from. So Ps seldom meet on a lock, or on a cache line
// of blocks or state bytes.
type shard struct {
	id            int
	uncachedCalls atomic.Uint32 // by its Ps, toward earning a cache
	refusalsSeen  atomic.Int64  // the heap's count when those calls began

	mu sync.Mutex // guards holdings, and the notes of the shard's spans
	holdings
	_ [128]byte // keeps two shards out of one cache line
}

type holdings struct {
	// Spans move between shards, so only the sums over all shards have a meaning.
	spans tally
	taken tally // blocks out of their spans

	donor  int // the shard to try adopting from next
	stocks [sizeclass.Count]stock
}

// A tally counts blocks and their bytes.
type tally struct{ blocks, bytes int64 }

func (t *tally) add(blocks, size int) {
	t.blocks += int64(blocks)
	t.bytes += int64(blocks) * int64(size)
}

// A stock is a shard's spans of one class that have a free block. Full spans are
// in no list, and empty ones go back to the page heap.
type stock struct {
	spans pageheap.List
	free  int // bytes in their free blocks

	// level sums up free for other shards, which read it without the lock.
	level atomic.Uint32
}

const (
	levelEmpty = iota
	levelSome
	levelSurplus // others adopt its spans before they take new ones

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

func (h *Heap) shardFor(slot int) *shard {
	if slot >= len(h.shards) {
		slot %= len(h.shards)
	}
	return &h.shards[slot]
}

func (h *Heap) lockShards() (unlock func()) {
	shards := h.shards
	for i := range shards {
		shards[i].mu.Lock()
	}
	return func() {
		for i := range shards {
			shards[i].mu.Unlock()
		}
	}
}

// take moves blocks from the shard's spans to dst until either runs out, and
// returns how many it moved. It never blocks.
func (sh *shard) take(class uint8, dst []block) int {
	st, n := &sh.stocks[class], 0
	for n < len(dst) && !st.spans.Empty() {
		r := st.spans.First()
		n += takeBlocks(r, class, dst[n:])
		if r.Free == 0 {
			st.spans.Remove(r)
		}
	}
	st.adjust(-n * sizeOf(class))
	sh.taken.add(n, sizeOf(class))
	return n
}

// restock makes sure that sh, which is locked, has a free block of class. It
// tries one other shard's surplus, then a new span, then any span of any shard.
func (h *Heap) restock(sh *shard, class uint8) error {
	st := &sh.stocks[class]
	if !st.spans.Empty() {
		return nil
	}
	// TryLock, because the donor may be adopting from sh.
	if donor := &h.shards[sh.donor]; donor.stocks[class].level.Load() == levelSurplus && donor.mu.TryLock() {
		if h.adoptAndUnlock(sh, donor, class) {
			return nil
		}
	}
	if sh.donor++; sh.donor == len(h.shards) {
		sh.donor = 0
	}
	q := spanRequest(class, sh.id)
	g, err := h.pages.AllocRun(q)
	if err == nil {
		r := cutSpan(g, spanKey(sh.id, class))
		sh.spans.add(1, q.Size)
		st.spans.Push(r)
		st.adjust(int(r.Free) * sizeOf(class))
	} else if h.adoptAny(sh, class) {
		return nil
	}
	return err
}

// adoptAny looks through all shards for a span with a free block. It may unlock
// sh for a moment. If others adopt meanwhile it looks again, as a span may have
// moved to a shard that it had passed.
func (h *Heap) adoptAny(sh *shard, class uint8) bool {
	for {
		adoptions := h.adoptions.Load()
		for id := range h.shards {
			donor := &h.shards[id]
			if donor == sh || donor.stocks[class].level.Load() == levelEmpty {
				continue
			}
			if id < sh.id {
				sh.mu.Unlock()
				donor.mu.Lock()
				sh.mu.Lock()
			} else {
				donor.mu.Lock()
			}
			if h.adoptAndUnlock(sh, donor, class) {
				return true
			}
		}
		if h.adoptions.Load() == adoptions {
			return false
		}
	}
}

// adoptAndUnlock moves a span of class from donor to sh, unlocks donor, and
// reports whether sh has such a span now.
func (h *Heap) adoptAndUnlock(sh, donor *shard, class uint8) bool {
	defer donor.mu.Unlock()
	from, to := &donor.stocks[class], &sh.stocks[class]
	if !from.spans.Empty() {
		r := from.spans.First()
		from.spans.Remove(r)
		to.spans.Push(r)
		e, entries := spanEntry(r, spanKey(sh.id, class)), r.Entries()
		for i := range entries {
			entries[i].SetKey(e.Key())
		}
		// In this order, adoptAny sees the span in one shard or sees the count change.
		to.adjust(int(r.Free) * sizeOf(class))
		h.adoptions.Add(1)
		from.adjust(-int(r.Free) * sizeOf(class))
	}
	return !to.spans.Empty()
}

// giveBack returns blocks to their spans. It panics if one is there already,
// which takes two Frees of it that raced, so that both saw it live.
func (h *Heap) giveBack(blocks []block) {
	for len(blocks) > 0 {
		key := keyAt(blocks[0].start)
		if key == 0 || shardOf(key) >= len(h.shards) {
			panic(errRacingFrees(blocks[0].start))
		}
		// If the span is adopted before the lock is held, nothing is put and the
		// next round finds its new shard.
		sh, n, ok := &h.shards[shardOf(key)], 1, true
		sh.mu.Lock()
		for n > 0 && ok && len(blocks) > 0 {
			n, ok = h.put(sh, blocks)
			blocks = blocks[n:]
		}
		sh.mu.Unlock()
		if !ok {
			panic(errRacingFrees(blocks[0].start))
		}
	}
}

// put returns the leading blocks that are of one class and belong to sh, which is
// locked. It says how many they were, and whether the next one is in order.
func (h *Heap) put(sh *shard, blocks []block) (n int, ok bool) {
	key := pageheap.EntryOf(blocks[0].start).Key()
	if shardOf(uint16(key)) != sh.id || key == 0 {
		return 0, true
	}
	class := classOf(uint16(key))
	st, emptied := &sh.stocks[class], 0
	for ok = true; n < len(blocks); n++ {
		b := blocks[n]
		e := pageheap.EntryOf(b.start)
		if e.Key() != key {
			break
		}
		index := uint32(b.stateAt%pageheap.SegmentSize) - e.States
		r := pageheap.RunAt(b.start - mem.Addr(uint32(b.start)-e.Start))
		word, bit := bitsAt(r)+mem.Addr(index/64*8), uint64(1)<<(index%64)
		if ok = index < blocksIn(key) && *mem.At[uint64](word)&bit == 0; !ok {
			break
		}
		*mem.At[uint64](word) |= bit
		if r.Free++; r.Free == 1 {
			st.spans.Push(r) // first, since filling the fullest spans lets the others empty
		}
		if uint32(r.Free) == blocksIn(key) {
			emptied++
			h.freeSpan(sh, st, r)
		}
	}
	st.adjust((n - emptied*int(blocksIn(key))) * sizeOf(class))
	sh.taken.add(-n, sizeOf(class))
	return n, ok
}

func (h *Heap) freeSpan(sh *shard, st *stock, r *pageheap.Run) {
	st.spans.Remove(r)
	sh.spans.add(-1, r.Pages()<<pageheap.PageShift)
	r.Restore()
	h.pages.Free(r.Start(), sh.id)
}
