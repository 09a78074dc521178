package offcache

import (
	"runtime"

	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// batchLen is the most entries that one call of drain handles.
const batchLen = 40

// A candidate is an entry at the front of a segment.
type candidate struct {
	cursor
	hash uint64
}

// drain drops or moves the entries at the front of a segment, until it
// has passed j.blocks blocks or batchLen entries. It returns the
// blocks that it freed, and whether it stopped for want of a block to move to.
func (c *cache) drain(j job) (freed int, stalled bool) {
	s, seg := j.shard, &c.segments[j.segment]
	if s.seal(j.segment, seg) && j.task == evictTask {
		// Its last entry may have been set a moment ago.
		c.requeue(j, seg.queue)
		return 0, false
	}
	var batch [batchLen]candidate
	n, front := c.readFront(s, seg, &batch, j.blocks)
	now := clock()
	shrunk := false
	for i := range batch[:n] {
		e := &batch[i]
		if e.dead {
			seg.dead -= e.size()
			seg.bytes -= e.size()
			continue
		}
		if shrunk {
			s.index.Probe(&e.probe, e.hash)
		}
		switch slot := e.probe.Seek(e.addr); {
		case e.expiry <= now:
			shrunk = s.unlist(&e.cursor) || shrunk
		case j.task == purgeTask || j.task == evictTask && slot.Uses() == 0:
			s.noteEviction(e, seg.queue)
			shrunk = s.unlist(&e.cursor) || shrunk
		case seg.large: // it changes queue without a copy
			c.layout.Renew(slot, e.addr, slot.Uses()-1)
			c.requeue(j, mainQueue)
			return 0, false
		default:
			stalled = !c.move(j, &e.entry, slot)
		}
		if stalled {
			front = e.addr
			break
		}
		seg.bytes -= e.size()
	}
	if seg.dead == seg.bytes {
		freed = int(seg.blocks)
		c.freeSegment(s, j.segment)
		return freed, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	freed = c.mem.PutBefore(c.mem.Block(seg.front), c.mem.Block(front))
	seg.front = front
	seg.blocks -= int32(freed)
	c.queueBlocks[seg.queue] -= freed
	if j.task == cleanTask {
		c.setLevel(j.segment, cleaningLevel)
	}
	return freed, stalled
}

// readFront fills batch with the first entries of seg, and returns their number
// and the address that follows them. The entries and their buckets are cold, so
// it reads both in tight loops, in which the cache misses overlap.
func (c *cache) readFront(s *shard, seg *segment, batch *[batchLen]candidate, most int) (n int, a blocks.Addr) {
	const smallEntry = 512
	a = seg.front
	toPass := min(len(c.mem.At(a))+(most-1)*c.blockSize, seg.bytes)
	var touched uint8
	for warm := blocks.ID(0); n < batchLen && toPass > 0; n++ {
		e := &batch[n]
		near := c.load(&e.entry, a)
		if b := c.mem.Block(a); b != warm && e.size() <= smallEntry {
			warm = b
			for i := cacheLine; i < len(near); i += cacheLine {
				touched += near[i]
			}
		}
		if !e.dead {
			e.hash = c.hashOf(&e.entry, near)
			s.index.Probe(&e.probe, e.hash)
		}
		if !seg.large { // nothing follows a large entry, and its chain is long
			a = c.mem.Skip(a, e.size())
		}
		toPass -= e.size()
	}
	for i := range batch[:n] {
		if e := &batch[i]; !e.dead {
			touched += e.probe.Touch()
		}
	}
	runtime.KeepAlive(touched) // or the compiler drops the reads
	return n, a
}

// move copies e to the back of a queue, and reports whether there was room.
// Cleaning keeps an entry in its queue. Eviction sends it to main, for one use.
func (c *cache) move(j job, e *entry, slot *index.Slot) bool {
	q, uses := c.segments[j.segment].queue, slot.Uses()
	if j.task == evictTask {
		q, uses = mainQueue, uses-1
	}
	a, _ := c.place(j.shard, q, e.size(), e.expiry, true)
	if a == 0 {
		return false
	}
	c.mem.Copy(a, e.addr, e.size())
	c.layout.Renew(slot, a, uses)
	return true
}

func (c *cache) requeue(j job, q queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	j.shard.epoch++
	c.dequeue(j.segment)
	c.enqueue(j.segment, q, c.written)
}
