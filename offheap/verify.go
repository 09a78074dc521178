package offheap

import (
	"fmt"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// Verify checks the invariants of the heap's own records, and returns the first
// that is broken. It does not look at the contents of blocks.
//
// It empties the caches, which stops the world for a moment, and then locks the
// heap for a time that grows with its size.
func (h *Heap) Verify() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed.Load() {
		return quarry.ErrClosed
	}
	h.drain()
	defer h.lockAll()()
	v := verifier{h: h, p: &h.pages, listed: map[addr]*runList{}, free: map[*stock]int{}}
	if err := v.heap(); err != nil {
		return fmt.Errorf("offheap: corrupt heap: %w", err)
	}
	return nil
}

// A verifier walks every segment, and adds up what the heap's totals should be.
type verifier struct {
	h *Heap
	p *pageHeap

	listed map[addr]*runList // the list that each run should be in
	free   map[*stock]int

	held, idle, usedPages, spans int64
	taken, big                   tally
}

func (v *verifier) heap() error {
	for _, base := range v.p.index.all() {
		if err := v.segment(segmentOf(base)); err != nil {
			return fmt.Errorf("segment %#x: %w", base, err)
		}
	}
	for _, b := range v.p.direct {
		v.big.add(1, b.size)
		v.held += int64(b.size)
	}
	if err := v.lists(); err != nil {
		return err
	}
	return v.totals()
}

func (v *verifier) segment(s *segment) error {
	top := int(s.top)
	if top <= v.p.firstPage || top > segmentPages {
		return fmt.Errorf("its top is page %d", top)
	}
	v.held += int64(s.metadata) + int64(s.committed.set().Count(0, segmentPages))<<pageShift
	for i, word := range s.committed {
		if s.used[i]&^s.dirty[i] != 0 || s.dirty[i]&^word != 0 {
			return fmt.Errorf("near page %d, a used page is not dirty or a dirty one is not committed", i*64)
		}
	}
	for lo := v.p.firstPage; lo < top; {
		hi := lo + int(s.run(lo).pages)
		if hi == lo || hi > top {
			return fmt.Errorf("the run at page %d ends at page %d", lo, hi)
		}
		if err := v.run(s, lo, hi); err != nil {
			return fmt.Errorf("run at page %d: %w", lo, err)
		}
		lo = hi
	}
	return nil
}

func (v *verifier) run(s *segment, lo, hi int) error {
	used := s.used.set().Count(lo, hi)
	v.usedPages += int64(used)
	if used != 0 && used != hi-lo {
		return fmt.Errorf("%d of its %d pages are used", used, hi-lo)
	}
	if used != 0 && s.pages[lo].key != largeKey {
		return v.span(s, lo, hi)
	}
	for i := lo; i < hi; i++ {
		if pg := s.pages[i]; pg.blocks != 0 || pg.key != 0 && (used == 0 || i != lo) {
			return fmt.Errorf("page %d has a stray entry", i)
		}
	}
	if used != 0 {
		v.big.add(1, used<<pageShift)
		return nil
	}
	return v.freeRun(s, lo, hi)
}

func (v *verifier) freeRun(s *segment, lo, hi int) error {
	r := s.run(lo)
	switch idle := v.p.idleBytes(s, lo, hi); {
	case s.freeRunAt(hi) != nil:
		return fmt.Errorf("it is not merged with the free run at page %d", hi)
	case int(s.pages[hi-1].first) != lo:
		return fmt.Errorf("its last page leads to page %d", s.pages[hi-1].first)
	case r.idle != idle:
		return fmt.Errorf("it has %d idle bytes, and records %d", idle, r.idle)
	}
	v.idle += int64(r.idle)
	v.listed[addrAt(r)] = &v.p.runsLike(r).lists[listFor(hi-lo)]
	return nil
}

func (v *verifier) span(s *segment, lo, hi int) error {
	key, r := s.pages[lo].key, s.run(lo)
	class := classOf(key)
	c := &sizeclass.Table[class]
	if shardOf(key) >= len(v.h.shards) || int(c.Pages) != hi-lo {
		return fmt.Errorf("%#x is not the key of a span of %d pages", key, hi-lo)
	}
	want := s.spanEntry(lo, key)
	for i := lo; i < hi; i++ {
		if s.pages[i] != want {
			return fmt.Errorf("page %d has the entry %+v, not %+v", i, s.pages[i], want)
		}
	}
	bits := s.freeBits(lo, c)
	if n := bits.Count(0, len(bits)*64); n != int(r.free) || n >= int(c.Blocks) {
		return fmt.Errorf("%d of its %d blocks are free, and it records %d", n, c.Blocks, r.free)
	}
	// The state bytes of the other blocks belong to other goroutines.
	for i := range int(c.Blocks) {
		if bits.Has(i) && *at[state](want.stateAt(addrAt(s), uint32(i))) > stateFree {
			return fmt.Errorf("block %d is free, and its state says otherwise", i)
		}
	}
	v.spans++
	v.taken.add(int(c.Blocks-r.free), int(c.Size))
	if r.free > 0 {
		st := &v.h.shards[shardOf(key)].stocks[class]
		v.free[st] += int(r.free) * int(c.Size)
		v.listed[addrAt(r)] = &st.spans
	}
	return nil
}

func (v *verifier) lists() error {
	for _, runs := range []*freeRuns{&v.p.warm, &v.p.cold} {
		for i := range runs.lists {
			if runs.occupied().Has(i) == runs.lists[i].empty() {
				return fmt.Errorf("free list %d disagrees with its bit", i)
			}
			if err := v.list(&runs.lists[i]); err != nil {
				return err
			}
		}
	}
	for id := range v.h.shards {
		for class := range v.h.shards[id].stocks {
			st := &v.h.shards[id].stocks[class]
			if st.free != v.free[st] || st.level.Load() != levelFor(st.free) {
				return fmt.Errorf("shard %d has %d free bytes of class %d, and records %d at level %d",
					id, v.free[st], class, st.free, st.level.Load())
			}
			if err := v.list(&st.spans); err != nil {
				return err
			}
		}
	}
	if len(v.listed) != 0 {
		return fmt.Errorf("%d runs are missing from their lists", len(v.listed))
	}
	return nil
}

// list follows a link only to a run that the walk found, and only once.
func (v *verifier) list(l *runList) error {
	for prev, a := addr(0), l.head; a != 0; prev, a = a, at[run](a).next {
		if v.listed[a] != l || at[run](a).prev != prev {
			return fmt.Errorf("a list has a bad link to %#x", a)
		}
		delete(v.listed, a)
	}
	return nil
}

func (v *verifier) totals() error {
	var taken tally
	for i := range v.h.shards {
		taken.blocks += v.h.shards[i].taken.blocks
		taken.bytes += v.h.shards[i].taken.bytes
	}
	for _, t := range []struct {
		name            string
		found, recorded int64
	}{
		{"held bytes", v.held + v.p.cached() + v.p.unmapping, v.p.held},
		{"idle bytes", v.idle, v.p.idle},
		{"used pages", v.usedPages, v.p.usedPages},
		{"spans", v.spans, v.p.spans},
		{"small blocks", v.taken.blocks, taken.blocks},
		{"bytes in small blocks", v.taken.bytes, taken.bytes},
		{"large blocks", v.big.blocks, v.p.big.blocks},
		{"bytes in large blocks", v.big.bytes, v.p.big.bytes},
	} {
		if t.found != t.recorded {
			return fmt.Errorf("it has %d %s, and records %d", t.found, t.name, t.recorded)
		}
	}
	if v.p.peakHeld > v.p.limit {
		return fmt.Errorf("it has held %d bytes, over its limit of %d", v.p.peakHeld, v.p.limit)
	}
	return nil
}
