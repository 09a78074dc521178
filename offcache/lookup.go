package offcache

import (
	"runtime"
	"slices"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// A cursor is an entry, and the search that has led to its slot.
type cursor struct {
	entry
	probe index.Probe
}

// find looks for key in s, which is locked. If it is there, find takes e to it, and
// returns its slot and what load returned.
func (c *cache) find(s *shard, e *cursor, hash uint64, key string) (*index.Slot, []byte) {
	if !s.index.Started() {
		return nil, nil
	}
	s.index.Probe(&e.probe, hash)
	for slot := s.index.Next(&e.probe); slot != nil; slot = s.index.Next(&e.probe) {
		near := c.load(&e.entry, c.layout.Addr(slot))
		if len(near) > 2*cacheLine {
			// Wait for the start of the value together with the header, not after it.
			runtime.KeepAlive(near[cacheLine] + near[2*cacheLine])
		}
		if c.hasKey(&e.entry, near, key) {
			return slot, near
		}
	}
	return nil, nil
}

// maxLockedGrowth is the largest buffer that Get allocates under a shard's lock.
const maxLockedGrowth = 64 << 10

// read appends the value of key to dst, and counts that as a use.
func (c *cache) read(s *shard, lane *lane, hash uint64, dst []byte, key string) (_ []byte, expiry int64, ok bool) {
	var e cursor
	for buf := dst; ; {
		held := s.rlock(lane, hash)
		slot, near := c.find(s, &e, hash, key)
		if slot == nil || e.expired() {
			worthNoting := slot != nil || s.index.Started() && s.index.HasNewGhost(&e.probe, hash)
			held.RUnlock()
			if worthNoting && c.noteMiss(s, hash, key) {
				c.releaseIfEmpty()
			}
			return dst, never, false
		}
		if e.valueLen > cap(buf)-len(buf) && e.valueLen > maxLockedGrowth-len(buf) {
			held.RUnlock()
			// Unlike append, this neither clears nor copies much without a chance of preemption.
			buf = make([]byte, len(dst), max(len(dst)+e.valueLen, cap(buf)+cap(buf)/4))
			bulk.Copy(buf, dst)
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
	var e cursor
	s.mu.Lock()
	defer s.mu.Unlock()
	switch slot, _ := c.find(s, &e, hash, key); {
	case slot != nil && e.expired():
		c.remove(s, &e)
		return s.entries == 0
	case slot == nil && s.index.Started() && s.index.HasNewGhost(&e.probe, hash):
		s.noteRegret(s.index.MissGhost(&e.probe, hash))
	}
	return false
}

// unlist takes e out of the index and the counts of s. It
// returns what [index.Index.Remove] does.
func (s *shard) unlist(e *cursor) (shrunk bool) {
	s.entries--
	s.bytes -= int64(e.keyLen + e.valueLen)
	return s.index.Remove(&e.probe)
}

// locate takes e to the live entry at a.
func (c *cache) locate(s *shard, e *cursor, a blocks.Addr) {
	s.index.Probe(&e.probe, c.hashOf(&e.entry, c.load(&e.entry, a)))
	e.probe.Seek(a)
}
