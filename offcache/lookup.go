package offcache

import (
	"runtime"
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
		near := c.load(e, c.layout.Addr(slot))
		if len(near) > 2*cacheLine {
			// Wait for the start of the value together with the header, not after it.
			runtime.KeepAlive(near[cacheLine] + near[2*cacheLine])
		}
		if c.hasKey(e, near, key) {
			return slot, near
		}
	}
	return nil, nil
}

// maxLockedGrowth is the largest buffer that Get allocates under a shard's lock.
const maxLockedGrowth = 64 << 10

// read appends the value of key to dst, and counts that as a use.
func (c *cache) read(s *shard, lane *lane, hash uint64, dst []byte, key string) (_ []byte, expiry int64, ok bool) {
	var p index.Probe
	var e entry
	for buf := dst; ; buf = blocks.Enlarge(buf, e.valueLen) {
		held := s.rlock(lane, hash)
		slot, near := c.find(s, &p, &e, hash, key)
		if slot == nil || e.expired() {
			worthNoting := slot != nil || s.index.Started() && s.index.HasNewGhost(&p, hash)
			held.RUnlock()
			if worthNoting && c.noteMiss(s, hash, key) {
				c.releaseIfEmpty()
			}
			return dst, never, false
		}
		if e.valueLen > cap(buf)-len(buf) && e.valueLen > maxLockedGrowth-len(buf) {
			held.RUnlock()
			continue
		}
		if start := e.headerLen + e.keyLen; start+e.valueLen <= len(near) {
			buf = append(buf, near[start:start+e.valueLen]...)
		} else {
			buf = slices.Grow(buf, e.valueLen)[:len(buf)+e.valueLen]
			c.mem.Read(buf[len(dst):], c.mem.Skip(e.addr, start))
		}
		slot.Use()
		held.RUnlock()
		return buf, e.expiry, true
	}
}

// noteMiss does the writing that a miss may call for: it removes an expired entry,
// or regrets an eviction. It reports whether it removed the last entry of s.
func (c *cache) noteMiss(s *shard, hash uint64, key string) (emptied bool) {
	var p index.Probe
	var e entry
	s.mu.Lock()
	defer s.mu.Unlock()
	switch slot, _ := c.find(s, &p, &e, hash, key); {
	case slot != nil && e.expired():
		c.remove(s, &p, &e)
		return s.entries == 0
	case slot == nil && s.index.Started() && s.index.HasNewGhost(&p, hash):
		s.noteRegret(s.index.MissGhost(&p, hash))
	}
	return false
}

// unlist takes e, whose slot p is at, out of the index and the counts of s. It
// returns what [index.Index.Remove] does.
func (s *shard) unlist(p *index.Probe, e *entry) (shrunk bool) {
	s.entries--
	s.bytes -= int64(e.keyLen + e.valueLen)
	return s.index.Remove(p)
}

// locate finds the slot of the live entry at a, as find does for a key.
func (c *cache) locate(s *shard, p *index.Probe, e *entry, a blocks.Addr) (slot *index.Slot, hash uint64) {
	hash = c.hashOf(e, c.load(e, a))
	s.index.Probe(p, hash)
	return p.Seek(a), hash
}
