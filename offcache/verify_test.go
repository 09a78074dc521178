package offcache

import (
	"errors"
	"fmt"

	"github.com/quarry/quarry/offcache/internal/index"
)

// verify checks every invariant of a cache that nobody is using.
func (c *cache) verify() error {
	if c.tables == nil {
		if st := c.stats(); st.Entries != 0 || st.Bytes != 0 || c.mem.Used() != 0 {
			return fmt.Errorf("nothing is mapped, but %+v", st)
		}
		return nil
	}
	v := verifier{cache: c, tallies: make([]tally, len(c.shards))}
	used := 0
	for q := range queueCount {
		inQ := 0
		for id := c.queues[q].first; id != 0; id = c.segments[id].links[inQueue].next {
			if err := v.segment(id, q); err != nil {
				return fmt.Errorf("segment %d %+v: %w", id, c.segments[id], err)
			}
			inQ += int(c.segments[id].blocks)
		}
		if inQ != c.queueBlocks[q] {
			return fmt.Errorf("queue %d has %d blocks, and counts %d", q, inQ, c.queueBlocks[q])
		}
		used += inQ
	}
	for i := range c.shards {
		s := &c.shards[i]
		pages, taken := indexSize(&s.index)
		open := b2i(s.open[probationQueue] != 0) + b2i(s.open[mainQueue] != 0)
		if v.tallies[i] != (tally{s.entries, s.bytes, open}) || int64(taken) != s.entries || taken == 0 && pages != 0 {
			return fmt.Errorf("shard %d counts %d entries, %d bytes, %d open segments and %d slots in %d pages, and has %+v",
				i, s.entries, s.bytes, open, taken, pages, v.tallies[i])
		}
		if s.replacing != 0 || s.earmarked != 0 {
			return fmt.Errorf("shard %d is left in the middle of a Set", i)
		}
		used += pages
	}
	for level, l := range c.levels {
		for id := l.first; id != 0; id = c.segments[id].links[inLevel].next {
			if v.dirty--; int(c.segments[id].level) != level {
				return fmt.Errorf("segment %d is listed at the wrong level", id)
			}
		}
	}
	for i := range c.due.ids {
		if c.due.Less(i, (i-1)/2) {
			return errors.New("the heap is out of order")
		}
	}
	for id := c.spareSegments; id != 0; id = c.segments[id].links[inQueue].next {
		v.records++
	}
	switch {
	case used != c.mem.Used():
		return fmt.Errorf("%d blocks are reachable, and %d are in use", used, c.mem.Used())
	case v.dirty != 0 || v.timed != len(c.due.ids) || v.records != int(c.lastSegment):
		return errors.New("a list or the heap has lost or gained a segment")
	case c.earmarked != 0:
		return errors.New("blocks are left earmarked")
	case c.stats().Held > c.limit:
		return fmt.Errorf("it holds %d bytes", c.stats().Held)
	}
	return nil
}

// indexSize returns the number of pages, and of slots that a search can reach.
func indexSize(x *index.Index) (pages, taken int) {
	var tags []index.Slot
	var p index.Probe
	for from, more := index.Slot(0), x.Started(); more; more = from != 0 {
		pages++
		tags, from = x.Tags(tags[:0], from)
		for _, tag := range tags {
			for x.ProbeTag(&p, tag); x.Next(&p) != nil; {
				taken++
			}
		}
	}
	return pages, taken
}

type tally struct {
	entries, bytes int64
	open           int
}

type verifier struct {
	*cache
	tallies               []tally // by shard
	records, dirty, timed int     // segments: all, with a level, and with a due time
}

func (v *verifier) segment(id segmentID, q queue) error {
	seg := &v.segments[id]
	s, t := &v.shards[seg.shard], &v.tallies[seg.shard]
	v.records++
	v.dirty += b2i(seg.level != 0)
	v.timed += b2i(seg.due != never)
	t.open += b2i(s.open[q] == id)
	if seg.queue != q || seg.due != never && v.due.ids[seg.dueIndex] != id {
		return errors.New("it is filed wrongly")
	}
	var e cursor
	total, dead := 0, 0
	for a := seg.front; total == 0 || total < seg.bytes; a = v.mem.Skip(a, e.size()) {
		near := v.load(&e.entry, a)
		total += e.size()
		if v.segmentOf(a) != id || seg.large != (e.size() > v.largeAbove) {
			return fmt.Errorf("%+v is in the wrong segment", e.entry)
		}
		if e.dead {
			dead += e.size()
			continue
		}
		if v.locate(s, &e, a); v.hashOf(&e.entry, near)%uint64(len(v.shards)) != uint64(seg.shard) { // it panics if there is no slot
			return fmt.Errorf("%+v is in the wrong shard", e.entry)
		}
		t.entries++
		t.bytes += int64(e.keyLen + e.valueLen)
	}
	span := v.blockSize - len(v.mem.At(seg.front)) + total + int(seg.room)
	if dead != seg.dead || dead == total || total != seg.bytes || span != int(seg.blocks)*v.blockSize {
		return fmt.Errorf("it has %d bytes of entries, %d of them dead", total, dead)
	}
	return nil
}
