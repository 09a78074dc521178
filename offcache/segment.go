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
	front blocks.Addr // the first entry
	last  blocks.ID
	room  int32 // unused bytes in the last block
	bytes int   // of the entries from front on
	dead  int   // of those that are dead

	// These are written under both the shard's lock and the cache's.
	blocks int32
	due    int64 // when to sweep it, or never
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

// end returns the address after the last entry of a segment that has room.
func (c *cache) end(seg *segment) blocks.Addr { return c.mem.Start(seg.last+1) - blocks.Addr(seg.room) }

// place returns the address for an entry of size bytes at the back of queue q, or
// else 0 and what it needs. An entry that is moving may use any free block.
func (c *cache) place(s *shard, q queue, size int, expiry int64, moving bool) (a blocks.Addr, n need) {
	id := s.open[q]
	if id != 0 && size <= int(c.segments[id].room) {
		seg := &c.segments[id]
		a = c.end(seg)
		seg.room -= int32(size)
		seg.bytes += size
	} else if id, a, n = c.extend(s, q, size, moving); a == 0 {
		return 0, n
	}
	if expiry != never {
		c.noteExpiry(id, expiry)
	}
	return a, need{}
}

// extend is place for an entry that needs more blocks, in the open segment if
// that is not too long, or else in a new one.
func (c *cache) extend(s *shard, q queue, size int, moving bool) (id segmentID, a blocks.Addr, n need) {
	large, room := size > c.largeAbove, 0
	if open := s.open[q]; open != 0 && !large {
		if seg := &c.segments[open]; int(seg.blocks)+c.blocksFor(size-int(seg.room)) <= c.segmentBlocks {
			id, room = open, int(seg.room)
		}
	}
	n = need{blocks: c.blocksFor(size - room), record: id == 0}

	c.mu.Lock()
	defer c.mu.Unlock()
	if moving && !c.fits(n, c.mem.Free()) || !moving && !c.admit(s, n) {
		return 0, 0, n
	}
	if n.record {
		id = c.newSegment(segment{due: never, shard: s.number, queue: q, large: large})
	} else {
		c.dequeue(id)
	}
	seg := &c.segments[id]
	first, last := c.mem.Take(n.blocks, uint32(id))
	a = c.mem.Start(first)
	if n.record {
		seg.front = a
	} else {
		c.mem.Join(seg.last, first)
	}
	if room > 0 {
		a = c.end(seg)
	}
	seg.last, seg.room = last, int32(-(size-room)&(c.blockSize-1))
	seg.blocks += int32(n.blocks)
	seg.bytes += size
	if !large {
		s.open[q] = id
		c.setLevel(id, c.levelOf(seg))
	}
	if !moving {
		c.written += uint64(n.blocks)
		c.adapt(s)
	}
	// A segment is as young as its newest block.
	c.enqueue(id, q, c.written)
	return id, a, need{}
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
	s.epoch++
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

// levelOf returns how many eighths of a segment are dead.
func (c *cache) levelOf(seg *segment) uint8 {
	return uint8(min(int32(8*seg.dead>>(c.blockShift&31))/seg.blocks, cleaningLevel-1))
}

// remove makes e dead. It reports whether that freed its segment.
func (c *cache) remove(s *shard, e *cursor) (freed bool) {
	s.unlist(e)
	c.mem.At(e.addr)[0] |= flagDead
	id := c.segmentOf(e.addr)
	seg := &c.segments[id]
	if seg.dead += e.size(); seg.dead == seg.bytes {
		c.freeSegment(s, id)
		return true
	}
	if level := c.levelOf(seg); level > seg.level {
		c.mu.Lock()
		c.setLevel(id, level)
		c.mu.Unlock()
	}
	return false
}
