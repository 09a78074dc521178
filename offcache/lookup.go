package offcache

import (
	"slices"

	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// find looks for key in s, which is locked. If it is there, find returns its
// slot and what load returned, with e describing the entry and p at the slot.
func (c *cache) find(s *shard, p *index.Probe, e *entry, hash uint64, key string) (*index.Slot, []byte) {
	if !s.index.Started() {
		return nil, nil
	}
	s.index.Probe(p, hash)
	for slot := p.Next(); slot != nil; slot = p.Next() {
		if near := c.load(e, c.layout.Addr(*slot)); c.hasKey(e, near, key) {
			return slot, near
		}
	}
	return nil, nil
}

// slotAt moves p, a new probe for the hash of a live entry, to the entry's slot.
func (c *cache) slotAt(p *index.Probe, a blocks.Addr) *index.Slot {
	for slot := p.Next(); slot != nil; slot = p.Next() {
		if c.layout.Addr(*slot) == a {
			return slot
		}
	}
	panic("offcache: memory is corrupt: an entry is missing from the index")
}

// maxLockedGrowth is the largest buffer that Get allocates under a shard's lock.
const maxLockedGrowth = 64 << 10

func (c *cache) get(dst []byte, key string) ([]byte, bool) {
	hash := c.hash(key)
	s := c.shardOf(hash)
	var p index.Probe
	var e entry
	for buf := dst; ; buf = blocks.Enlarge(buf, e.valueLen) {
		s.mu.Lock()
		slot, near := c.find(s, &p, &e, hash, key)
		if slot != nil && e.expiry != never && e.expiry <= c.now() {
			c.remove(s, &p, &e)
			slot = nil
		}
		if slot == nil {
			s.misses++
			s.mu.Unlock()
			return dst, false
		}
		if e.valueLen > cap(buf)-len(buf) && e.valueLen > maxLockedGrowth-len(buf) {
			s.mu.Unlock()
			continue
		}
		if start := e.headerLen + e.keyLen; start+e.valueLen <= len(near) {
			buf = append(buf, near[start:start+e.valueLen]...)
		} else {
			buf = slices.Grow(buf, e.valueLen)[:len(buf)+e.valueLen]
			c.mem.Read(buf[len(dst):], c.mem.Skip(e.addr, start))
		}
		slot.Use()
		s.hits++
		s.mu.Unlock()
		return buf, true
	}
}

// delete reports whether the cache is closed.
func (c *cache) delete(key string) (closed bool) {
	hash := c.hash(key)
	s := c.shardOf(hash)
	var p index.Probe
	var e entry
	s.mu.Lock()
	slot, _ := c.find(s, &p, &e, hash, key)
	if slot != nil {
		c.remove(s, &p, &e)
	}
	closed, emptied := c.closed, slot != nil && s.entries == 0
	s.mu.Unlock()
	if emptied {
		c.releaseIfEmpty()
	}
	return closed
}

// unlist takes e, whose slot p is at, out of the index and the counts of s. It
// returns what [index.Index.Remove] does.
func (s *shard) unlist(p *index.Probe, e *entry) (shrunk bool) {
	s.entries--
	s.bytes -= int64(e.keyLen + e.valueLen)
	return s.index.Remove(p)
}

// remove makes e, whose slot p is at, dead.
func (c *cache) remove(s *shard, p *index.Probe, e *entry) {
	s.unlist(p, e)
	c.mem.At(e.addr)[0] |= flagDead
	c.noteDead(s, e)
}

// locate finds the slot of the live entry at a, as find does for a key.
func (c *cache) locate(s *shard, p *index.Probe, e *entry, a blocks.Addr) (slot *index.Slot, hash uint64) {
	hash = c.hashOf(e, c.load(e, a))
	s.index.Probe(p, hash)
	return c.slotAt(p, a), hash
}
