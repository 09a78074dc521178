package offcache

import "github.com/quarry/quarry/offcache/internal/blocks"

// A segmentID numbers a record in the table of segments. 0 is none.
type segmentID uint32

// A segment is a chain of blocks with entries of one shard, end to end. Its life:
//
//	open: appended to ──▶ sealed ──▶ drained from the front ──▶ freed
//
// It is freed early if all its entries die. A large entry's segment is never
// open, and is requeued or freed whole.
type segment struct {
	// The shard's lock guards these.
	front, end blocks.Addr // the first entry, and the place for the next if room > 0
	last       blocks.ID
	room       int32 // unused bytes in the last block
	bytes      int32 // of the entries from front on; 0 if large
	dead       int32 // of those that are dead
	expired    int32 // of those that the last survey found expired

	// These are written under both the shard's lock and the cache's.
	blocks int32
	due    int64 // when to survey it, or never
	shard  uint16
	queue  queue
	level  uint8 // eighths of garbage, or cleaningLevel
	large  bool

	// The cache's lock guards these.
	queued   uint64 // cache.written when it went to the back of its queue
	links    [listKinds]link
	dueIndex int32 // its place in the heap of segments by due
}

func (c *cache) segmentOf(a blocks.Addr) segmentID { return segmentID(c.mem.Owner(a)) }

// place returns the address for an entry of size bytes at the back of queue q,
// or 0 if d, which it fills in, cannot be met.
func (c *cache) place(s *shard, q queue, size int, expiry int64, d *demand) (a blocks.Addr) {
	id := s.open[q]
	if id != 0 && size <= int(c.segments[id].room) {
		seg := &c.segments[id]
		a = seg.end
		seg.end += blocks.Addr(size)
		seg.room -= int32(size)
		seg.bytes += int32(size)
	} else if id, a = c.extend(s, q, size, d); a == 0 {
		return 0
	}
	if expiry != never {
		c.noteExpiry(id, expiry)
	}
	return a
}

// extend is place for an entry that needs more blocks, in the open segment if
// that is not too long, or else in a new one.
func (c *cache) extend(s *shard, q queue, size int, d *demand) (id segmentID, a blocks.Addr) {
	large, room := size > c.largeAbove, 0
	if open := s.open[q]; open != 0 && !large {
		if seg := &c.segments[open]; int(seg.blocks)+c.blocksFor(size-int(seg.room)) <= c.segmentBlocks {
			id, room = open, int(seg.room)
		}
	}
	d.blocks, d.segment = c.blocksFor(size-room), id == 0

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.canMeet(d) {
		return 0, 0
	}
	if d.segment {
		id = c.newSegment(segment{due: never, shard: s.number, queue: q, large: large})
	} else {
		c.dequeue(id)
	}
	seg := &c.segments[id]
	first, last := c.mem.Take(d.blocks, uint32(id))
	a = c.mem.Start(first)
	if d.segment {
		seg.front = a
	} else {
		c.mem.Join(seg.last, first)
	}
	if room > 0 {
		a = seg.end
	}
	seg.last, seg.room = last, int32(-(size-room)&(c.blockSize-1))
	seg.end = c.mem.Start(last) + blocks.Addr(c.blockSize-int(seg.room))
	seg.blocks += int32(d.blocks)
	if !large {
		seg.bytes += int32(size)
		s.open[q] = id
		c.setLevel(id, c.levelOf(seg))
	}
	if !d.moving {
		c.written += uint64(d.blocks)
		d.tidy = c.dirtiest(tidyLevel) != 0
		c.endTurn(d)
	}
	// A segment is as young as its newest block.
	c.enqueue(id, q, c.written)
	return id, a
}

// newSegment needs mu, and a record to be free.
func (c *cache) newSegment(seg segment) segmentID {
	id := c.spareSegments
	if id != 0 {
		c.spareSegments = c.segments[id].links[inQueue].next
	} else {
		c.lastSegment++
		id = c.lastSegment
	}
	c.segments[id] = seg
	return id
}

// freeSegment frees a segment of s that has no live entry.
func (c *cache) freeSegment(s *shard, id segmentID) {
	seg := &c.segments[id]
	s.seal(id, seg)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dequeue(id)
	c.setLevel(id, 0)
	c.setDue(id, never)
	c.mem.Put(c.mem.Block(seg.front), seg.last, int(seg.blocks))
	seg.links[inQueue].next, c.spareSegments = c.spareSegments, id
}

// seal ends appending to a segment of s, and reports whether it was open.
func (s *shard) seal(id segmentID, seg *segment) bool {
	if s.open[seg.queue] != id {
		return false
	}
	s.open[seg.queue] = 0
	return true
}

// levelOf returns how many eighths of a segment are known to be garbage.
func (c *cache) levelOf(seg *segment) uint8 {
	return uint8(min(8*(seg.dead+seg.expired)>>(c.blockShift&31)/seg.blocks, cleaningLevel-1))
}

// noteDead counts e, which has just died, as garbage.
func (c *cache) noteDead(s *shard, e *entry) {
	id := c.segmentOf(e.addr)
	seg := &c.segments[id]
	if !seg.large {
		seg.dead += int32(e.size())
		seg.discount(e)
	}
	if seg.dead == seg.bytes {
		c.freeSegment(s, id)
	} else if level := c.levelOf(seg); level > seg.level {
		c.mu.Lock()
		c.setLevel(id, level)
		c.mu.Unlock()
	}
}

// discount keeps e, which is no longer live in seg, from counting as garbage
// twice. It errs low, as it cannot tell whether the survey counted e.
func (seg *segment) discount(e *entry) {
	if e.expiry != never {
		seg.expired = max(seg.expired-int32(e.size()), 0)
	}
}

// noteExpiry makes sure that a segment is due for a survey by the given time.
func (c *cache) noteExpiry(id segmentID, expiry int64) {
	if expiry < c.segments[id].due {
		c.mu.Lock()
		c.setDue(id, expiry)
		c.mu.Unlock()
	}
}
