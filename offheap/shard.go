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
	// The page heap counts a span as one block. excess corrects that: it is the blocks
	// that are out of their spans, less the spans. Spans move between shards, so only
	// the sum over all shards has a meaning.
	excess tally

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

	stamp      atomic.Uint32 // changes under the lock, and is read without it
	stampsSeen uint32        // the sum of the other shards' stamps when adoptAny last found nothing
}

// A stamp's low bits are a level, which tells roughly how much its stock has free.
// The other bits count changes of level.
//
// Stamps let restock prove that a refusal is due without locking every shard, which
// a full heap would do for each call. It may refuse only if there was a moment when
// the page heap had no room and no shard had a free block of the class. One look at
// each stock is no proof, as a span can move from one not yet seen to one already seen.
// So restock compares two looks, one before addSpan fails and one after:
//
//  1. A stamp says levelEmpty only if its stock is empty and no span is on its way.
//     addSpan shows levelPending before it asks for pages, so the shard that took the
//     last pages is not overlooked. An adopted span is added to its new stock before
//     it is subtracted from the old one, so it always shows in one of them.
//  2. A look records only stamps of levelEmpty. For any other it takes that shard's
//     lock, and then either gets a span or reads the stamp again.
//  3. A stock that has had a span since it was last empty has a higher stamp. An
//     addSpan that fails puts the old stamp back, which is sound as it gained nothing.
//  4. So if two looks give the same sum, each stamp is the same in both, and every
//     other stock was empty when addSpan failed between them. The caller's own was
//     empty too, and locked. The first look may be that of an earlier call: stampsSeen
//     is written and read under the lock, and starts as the sum of the first stamps, 0.
//
// restock goes round again only if another shard has gained a span, so goroutines that
// are all being refused do not keep each other going. The sum wraps, but to hide a change
// the levels must change an exact multiple of 2³⁰ times, and the harm is one early refusal.
const (
	levelEmpty = iota
	levelSome
	levelSurplus // others adopt its spans before they take new ones
	levelPending // empty, but the holder of the lock is asking for a span
	levels

	surplusBytes = 128 << 10
)

func (st *stock) level() uint32 { return st.stamp.Load() % levels }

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
	if stamp, level := st.stamp.Load(), levelFor(st.free); level != stamp%levels {
		st.stamp.Store(stamp - stamp%levels + levels + level)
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
	sh.excess.add(n, sizeOf(class))
	return n
}

// restock makes sure that sh, which is locked, has a free block of class. It
// tries one other shard's surplus, then a new span, then any span of any shard.
func (h *Heap) restock(sh *shard, class uint8) error {
	st := &sh.stocks[class]
	if !st.spans.Empty() {
		return nil
	}
	// Lock could deadlock here, because the donor may be adopting from sh.
	if donor := &h.shards[sh.donor]; donor.stocks[class].level() == levelSurplus && donor.mu.TryLock() {
		if adoptAndUnlock(sh, donor, class) {
			return nil
		}
	}
	if sh.donor++; sh.donor == len(h.shards) {
		sh.donor = 0
	}
	for {
		seen := st.stampsSeen
		err := h.addSpan(sh, class)
		if err == nil || h.adoptAny(sh, class) {
			return nil
		}
		if st.stampsSeen == seen { // step 4 of the argument for stamps
			return err
		}
	}
}

// addSpan gives sh, whose stock of class is empty, a new span.
func (h *Heap) addSpan(sh *shard, class uint8) error {
	st, q := &sh.stocks[class], spanRequest(class, sh.id)
	empty := st.stamp.Swap(st.stamp.Load() + levelPending)
	g, err := h.pages.AllocRun(q)
	if err != nil {
		st.stamp.Store(empty)
		return err
	}
	r := cutSpan(g, spanKey(sh.id, class))
	sh.excess.add(-1, q.Size)
	st.spans.Push(r)
	st.adjust(int(r.Free) * sizeOf(class))
	return nil
}

// adoptAny looks through all shards for a span with a free block. It may unlock
// sh for a moment, to keep to the order of locks.
func (h *Heap) adoptAny(sh *shard, class uint8) bool {
	stamps := uint32(0)
	for id := range h.shards {
		donor := &h.shards[id]
		if donor == sh {
			continue
		}
		stamp := donor.stocks[class].stamp.Load()
		if stamp%levels != levelEmpty {
			if id < sh.id {
				sh.mu.Unlock()
				donor.mu.Lock()
				sh.mu.Lock()
			} else {
				donor.mu.Lock()
			}
			if stamp = donor.stocks[class].stamp.Load(); adoptAndUnlock(sh, donor, class) {
				return true
			}
		}
		stamps += stamp
	}
	sh.stocks[class].stampsSeen = stamps
	return false
}

// adoptAndUnlock moves a span of class from donor to sh, unlocks donor, and
// reports whether sh has such a span now.
func adoptAndUnlock(sh, donor *shard, class uint8) bool {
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
		to.adjust(int(r.Free) * sizeOf(class)) // before from's: step 1 of the argument for stamps
		from.adjust(-int(r.Free) * sizeOf(class))
	}
	return !to.spans.Empty()
}

// giveBack returns blocks to their spans. It panics if one is there already, which
// happens only if two Frees of the block raced and both saw it live.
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

// put moves blocks to their spans, until it meets one of another class or shard.
// sh is locked. It returns how many it moved, and false if the next was freed twice.
func (h *Heap) put(sh *shard, blocks []block) (n int, ok bool) {
	key := pageheap.EntryOf(blocks[0].start).Key()
	if shardOf(uint16(key)) != sh.id || key == 0 {
		return 0, true
	}
	class := classOf(uint16(key))
	st, emptied := &sh.stocks[class], 0
	for ok = true; ok && n < len(blocks); {
		a := blocks[n].start
		e := pageheap.EntryOf(a)
		if e.Key() != key {
			break
		}
		// Blocks of one span tend to come together, so the span is looked up once.
		r, states, first := pageheap.RunAt(a-mem.Addr(uint32(a)-e.Start)), blockAt(e, a, 0).stateAt, n
		for ; n < len(blocks); n++ {
			index := blocks[n].stateAt - states
			if index >= mem.Addr(blocksIn(key)) {
				break
			}
			word, bit := mem.At[uint64](bitsAt(r)+index/64*8), uint64(1)<<(index%64)
			if *word&bit != 0 {
				break
			}
			*word |= bit
		}
		if ok = n > first; ok && r.Free == 0 {
			st.spans.Push(r) // at the front, since filling the fullest spans lets the others empty
		}
		if r.Free += uint16(n - first); uint32(r.Free) == blocksIn(key) {
			emptied++
			h.freeSpan(sh, st, r)
		}
	}
	st.adjust((n - emptied*int(blocksIn(key))) * sizeOf(class))
	sh.excess.add(-n, sizeOf(class))
	return n, ok
}

func (h *Heap) freeSpan(sh *shard, st *stock, r *pageheap.Run) {
	st.spans.Remove(r)
	sh.excess.add(1, r.Pages()<<pageheap.PageShift)
	r.Restore()
	h.pages.Free(r.Start(), sh.id)
}
