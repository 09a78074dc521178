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
	for slot := s.index.Next(p); slot != nil; slot = s.index.Next(p) {
		near := c.load(e, c.layout.Addr(*slot))
		if len(near) > 2*cacheLine {
			// Wait for the start of the value together with the header, not after it.
			s.touched = near[cacheLine] + near[2*cacheLine]
		}
		if c.hasKey(e, near, key) {
			return slot, near
		}
	}
	return nil, nil
}

// slotAt moves p, a new probe for the hash of a live entry, to the entry's slot.
func slotAt(p *index.Probe, a blocks.Addr) *index.Slot {
	slot := p.Seek(a)
	if slot == nil {
		panic("offcache: memory is corrupt: an entry is missing from the index")
	}
	return slot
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
			s.misses++
			c.removeAndUnlock(s, &p, &e)
			return dst, false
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
	if slot, _ := c.find(s, &p, &e, hash, key); slot != nil {
		c.removeAndUnlock(s, &p, &e)
		return false
	}
	defer s.mu.Unlock()
	return c.closed
}

// removeAndUnlock is remove for the last thing that a call does. If e was the
// last entry of the cache, the memory goes back to the system.
func (c *cache) removeAndUnlock(s *shard, p *index.Probe, e *entry) {
	c.remove(s, p, e)
	emptied := s.entries == 0
	s.mu.Unlock()
	if emptied {
		c.releaseIfEmpty()
	}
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
	return slotAt(p, a), hash
}
