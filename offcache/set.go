package offcache

import (
	"fmt"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// A newEntry is what a Set knows of the entry that it stores. It outlasts the
// attempts that fail for want of blocks.
type newEntry struct {
	hash      uint64
	expiry    int64
	header    [maxHeader]byte
	headerLen int
	queue     queue
	uses      int
}

func (c *cache) set(key string, value []byte, ttl time.Duration) error {
	if int64(max(len(key), len(value))) > c.limit/4 || ttl < 0 {
		return c.decline(key, value)
	}
	n := newEntry{hash: c.hash(key), expiry: never}
	if ttl > 0 {
		now := c.now()
		n.expiry = now + min(int64(ttl), never-now)
	}
	n.headerLen = encodeHeader(&n.header, len(key), len(value), n.expiry)
	s := c.shardOf(n.hash)
	var d demand
	for {
		s.mu.Lock()
		stored := c.store(s, &n, key, value, &d)
		s.mu.Unlock()
		if stored || d.err != nil {
			break
		}
		c.makeRoom(&d)
	}
	if d.hasTurn {
		c.mu.Lock()
		c.endTurn(&d)
		c.mu.Unlock()
	}
	if d.tidy {
		c.tidy(d.blocks)
	}
	return d.err
}

// decline is Set for a value that is too large or has expired already.
func (c *cache) decline(key string, value []byte) error {
	most := c.limit / 4
	switch closed := c.delete(key); {
	case closed:
		return quarry.ErrClosed
	case int64(len(key)) > most:
		return fmt.Errorf("%w: offcache: a key of %d bytes is over %d, a quarter of the limit", quarry.ErrSize, len(key), most)
	case int64(len(value)) > most:
		return fmt.Errorf("%w: offcache: a value of %d bytes is over %d, a quarter of the limit", quarry.ErrSize, len(value), most)
	}
	return nil
}

// store is one attempt at a Set, with s locked. If it fails, d says what it
// lacked or has the error. Either way the old value is gone, and so its blocks
// are reused before anything is evicted.
func (c *cache) store(s *shard, n *newEntry, key string, value []byte, d *demand) bool {
	if c.closed {
		d.err = quarry.ErrClosed
		return false
	}
	header := n.header[:n.headerLen]
	size := len(header) + len(key) + len(value)
	var p index.Probe
	var old entry
	slot, _ := c.find(s, &p, &old, n.hash, key)
	if slot != nil {
		slot.Use()
		if old.size() == size {
			c.write(old.addr, header, key, value)
			s.bytes += int64(len(value) - old.valueLen)
			if n.expiry != never {
				c.noteExpiry(c.segmentOf(old.addr), n.expiry)
			}
			return true
		}
		n.queue, n.uses = c.segments[c.segmentOf(old.addr)].queue, slot.Uses()
		c.remove(s, &p, &old)
	}
	if (slot != nil || !s.index.Started() || s.index.Full(&p)) && !c.makeSlot(s, &p, n.hash, d) {
		return false
	}
	if p.TakeGhost(n.hash) {
		n.queue = mainQueue
	}
	a := c.place(s, n.queue, size, n.expiry, d)
	if a == 0 {
		if s.index.StopIfEmpty() {
			d.blocks++ // the next attempt needs a page again
		}
		return false
	}
	c.write(a, header, key, value)
	s.index.Insert(&p, a, n.uses)
	s.entries++
	s.bytes += int64(len(key) + len(value))
	return true
}

// makeSlot leaves p a valid probe for hash, in a page with room. It fails if it
// cannot get a block for the index.
func (c *cache) makeSlot(s *shard, p *index.Probe, hash uint64, d *demand) bool {
	if !s.index.Started() {
		b := c.takePage(d)
		if b == 0 {
			return false
		}
		s.index.Start(c.layout, c.dirs[int(s.number)*c.dirPages:][:c.dirPages:c.dirPages], b)
	}
	for s.index.Probe(p, hash); s.index.Full(p); s.index.Probe(p, hash) {
		if !s.index.CanSplit(p) {
			var e entry
			c.locate(s, p, &e, c.layout.Addr(p.Neighbour()))
			c.remove(s, p, &e)
			s.evictions++
		} else if b := c.takePage(d); b != 0 {
			s.index.Split(p, b)
		} else {
			return false
		}
	}
	return true
}

// takePage returns a block for an index, or 0.
func (c *cache) takePage(d *demand) blocks.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	d.blocks, d.segment = 1, false
	if !c.canMeet(d) {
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
