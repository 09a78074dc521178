package offcache

import (
	"fmt"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offcache/internal/blocks"
)

// A newEntry is what a Set knows of the entry that it stores. It outlasts the
// attempts that fail for want of blocks.
type newEntry struct {
	hash   uint64
	expiry int64
	queue  queue
	uses   int
}

// put is Set with s.writer held.
func (c *cache) put(s *shard, hash uint64, key string, value []byte, expiry int64) (err error) {
	switch most := c.limit / 4; {
	case c.closed:
		return quarry.ErrClosed
	case int64(len(key)) > most:
		err = fmt.Errorf("%w: offcache: a key of %d bytes is over %d, a quarter of the limit", quarry.ErrSize, len(key), most)
	case int64(len(value)) > most:
		err = fmt.Errorf("%w: offcache: a value of %d bytes is over %d, a quarter of the limit", quarry.ErrSize, len(value), most)
	case expiry != past:
		n := newEntry{hash: hash, expiry: expiry}
		for err == nil {
			lacking := c.store(s, &n, key, value)
			if lacking.blocks == 0 {
				break
			}
			err = c.makeRoom(lacking, &s.earmarked)
		}
		if s.earmarked != 0 { // it took less than it had asked for, or failed
			c.mu.Lock()
			c.earmark(&s.earmarked, 0)
			c.mu.Unlock()
		}
		if err == nil {
			return nil
		}
	}
	// The Set failed, or its value has expired already.
	if emptied := c.delete(s, hash, key); emptied {
		c.releaseIfEmpty()
	}
	return err
}

// delete ends a Set that stores nothing. It reports whether it removed the last entry of s.
func (c *cache) delete(s *shard, hash uint64, key string) (emptied bool) {
	var e cursor
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replacing = 0
	slot, _ := c.find(s, &e, hash, key)
	if slot != nil {
		c.remove(s, &e)
	}
	return slot != nil && s.entries == 0
}

// store is one attempt at a Set, and returns what it lacked, if anything. Either
// way the old value is gone, and so its blocks are reused before anything is evicted.
func (c *cache) store(s *shard, n *newEntry, key string, value []byte) need {
	header := encodeHeader(new([maxHeader]byte), len(key), len(value), n.expiry)
	size := len(header) + len(key) + len(value)
	var old cursor
	s.mu.Lock()
	defer s.mu.Unlock()
	slot, _ := c.find(s, &old, n.hash, key)
	if slot != nil {
		slot.Use()
		if old.size() == size {
			c.write(old.addr, header, key, value)
			s.bytes += int64(len(value) - old.valueLen)
			if n.expiry != never {
				c.noteExpiry(c.segmentOf(old.addr), n.expiry)
			}
			return need{}
		}
		n.queue, n.uses = c.segments[c.segmentOf(old.addr)].queue, slot.Uses()
		c.remove(s, &old)
		s.replacing = keyMark(n.hash)
	}
	if (slot != nil || !s.index.Started() || s.index.Full(&old.probe)) && !c.makeSlot(s, &old, n.hash) {
		return need{blocks: 1}
	}
	if found, fromMain := s.index.TakeGhost(&old.probe, n.hash); found && !fromMain {
		n.queue = mainQueue
	}
	a, lacking := c.place(s, n.queue, size, n.expiry, false)
	if a == 0 {
		if s.index.StopIfEmpty() {
			lacking.blocks++ // the next attempt needs a page again
		}
		return lacking
	}
	c.write(a, header, key, value)
	s.index.Insert(&old.probe, a, n.uses)
	s.entries++
	s.bytes += int64(len(key) + len(value))
	s.replacing = 0
	return need{}
}

// makeSlot leaves e with a valid probe for hash, in a page with room. It fails if it
// cannot get a block for the index.
func (c *cache) makeSlot(s *shard, e *cursor, hash uint64) bool {
	p := &e.probe
	if !s.index.Started() {
		b := c.takePage(s)
		if b == 0 {
			return false
		}
		s.index.Start(c.layout, c.dirs[int(s.number)*c.dirPages:][:c.dirPages:c.dirPages], b)
	}
	for s.index.Probe(p, hash); s.index.Full(p); s.index.Probe(p, hash) {
		if !s.index.CanSplit(p) {
			c.locate(s, e, c.layout.Addr(p.Neighbour()))
			c.remove(s, e)
			s.evictions++
		} else if b := c.takePage(s); b != 0 {
			s.index.Split(p, b)
		} else {
			return false
		}
	}
	return true
}

// takePage returns a block for an index, or 0.
func (c *cache) takePage(s *shard) blocks.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.admit(s, need{blocks: 1}) {
		return 0
	}
	b, _ := c.mem.Take(1, 0)
	return b
}

func (c *cache) freePage(b blocks.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mem.Put(b, b, 1)
}
