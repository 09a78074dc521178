package offheap

import (
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// Verify checks the invariants of the heap's own records, and returns the first
// that is broken. It does not look at the contents of blocks.
//
// It empties the caches, which stops the world for a moment, and then locks the
// heap for a time that grows with its size.
func (h *Heap) Verify() error {
	defer runtime.KeepAlive(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed.Load() {
		return quarry.ErrClosed
	}
	h.dropCaches()
	defer h.lockShards()()
	v := verifier{shards: h.shards, listed: pageheap.Listing{}, free: map[*stock]int{}}
	err := h.pages.Verify(v.span)
	if err == nil {
		err = v.totals()
	}
	if err != nil {
		return fmt.Errorf("offheap: corrupt heap: %w", err)
	}
	return nil
}

// A verifier checks each span, and adds up what the shards' totals should be.
type verifier struct {
	shards []shard
	listed pageheap.Listing
	free   map[*stock]int
	excess tally
}

func (v *verifier) span(r *pageheap.Run) error {
	key := keyAt(r.Start())
	c := &sizeclass.Table[classOf(key)]
	if shardOf(key) >= len(v.shards) || int(c.Pages) != r.Pages() {
		return fmt.Errorf("%#x is not the key of a span of %d pages", key, r.Pages())
	}
	want := spanEntry(r, key)
	for i, e := range r.Entries() {
		if e != want {
			return fmt.Errorf("its page %d has the entry %+v, not %+v", i, e, want)
		}
	}
	bits := freeBits(r, c)
	if n := bits.Count(0, len(bits)*64); n != int(r.Free) || n >= int(c.Blocks) {
		return fmt.Errorf("%d of its %d blocks are free, and it records %d", n, c.Blocks, r.Free)
	}
	// The state bytes of the other blocks belong to other goroutines.
	for i := range int(c.Blocks) {
		if bits.Has(i) && *blockAt(&want, r.Start(), uint32(i)).state() > stateFree {
			return fmt.Errorf("block %d is free, and its state says otherwise", i)
		}
	}
	v.excess.add(-1, r.Pages()<<pageheap.PageShift)
	v.excess.add(int(c.Blocks-r.Free), int(c.Size))
	if r.Free > 0 {
		st := &v.shards[shardOf(key)].stocks[classOf(key)]
		v.free[st] += int(r.Free) * int(c.Size)
		v.listed[mem.AddrAt(r)] = &st.spans
	}
	return nil
}

func (v *verifier) totals() error {
	for id := range v.shards {
		sh := &v.shards[id]
		v.excess = tally{v.excess.blocks - sh.excess.blocks, v.excess.bytes - sh.excess.bytes}
		for class := range sh.stocks {
			st := &sh.stocks[class]
			if st.free != v.free[st] || st.level() != levelFor(st.free) {
				return fmt.Errorf("shard %d has %d free bytes of class %d, and records %d at level %d",
					id, v.free[st], class, st.free, st.level())
			}
			if err := v.listed.Check(&st.spans); err != nil {
				return err
			}
		}
	}
	if len(v.listed) != 0 {
		return fmt.Errorf("%d spans are missing from their lists", len(v.listed))
	}
	if v.excess != (tally{}) {
		return fmt.Errorf("the shards' totals are off by %+v", v.excess)
	}
	return nil
}
