package offcache

import (
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
)

// A need is what a Set asks for. The zero need is none.
type need struct {
	blocks int
	record bool // of a new segment
}

// available returns the free blocks that a Set with so many earmarked may take. It needs mu.
func (c *cache) available(own int) int { return c.mem.Free() - c.reserve - (c.earmarked - own) }

// fits reports whether n can be met from so many blocks. It needs mu.
func (c *cache) fits(n need, blocks int) bool {
	return n.blocks <= blocks && (!n.record || c.spareSegments != 0 || int(c.lastSegment) < c.segmentCount-1)
}

// wouldGrow reports whether meeting n, and then moving entries, may take more
// physical memory. It needs mu.
func (c *cache) wouldGrow(n need) bool { return c.mem.Spare() < n.blocks+c.reserve }

// earmark changes the blocks that are kept for one Set. It needs mu.
func (c *cache) earmark(own *int, blocks int) {
	c.earmarked += blocks - *own
	*own = blocks
}

// admit reports whether the Set in s may take what it needs now. It may not grow
// the cache while there is garbage, unless it has been through makeRoom, which
// leaves it an earmark. It also notes whether the Set leaves too little slack. It needs mu.
func (c *cache) admit(s *shard, n need) bool {
	more := need{blocks: n.blocks + c.slack}
	untidy := c.wouldGrow(more) && (c.dirtiest(tidyLevel) != 0 || c.anyDue() != 0)
	if !c.fits(n, c.available(s.earmarked)) || s.earmarked == 0 && untidy && c.wouldGrow(n) {
		return false
	}
	c.lacksSlack.Store(c.slack > 0 && (untidy || !c.fits(more, c.available(s.earmarked))))
	c.earmark(&s.earmarked, max(s.earmarked-n.blocks, 0))
	return true
}

// freeSlack does one job toward the slack that earlier Sets took. A Set calls it
// before it locks a writer, so most room is made without holding up the other Sets
// of a shard. Several jobs in a row would keep one shard locked for too long.
func (c *cache) freeSlack() {
	if !c.lacksSlack.Load() {
		return
	}
	// A Set that needs the memory will report a refusal.
	if j, _ := c.nextJob(need{blocks: c.slack}, nil, effort{}); j.task != noTask {
		c.do(j)
	} else {
		c.lacksSlack.Store(false)
	}
}

// refusalPause is how many blocks are written before a system that has refused
// memory is asked again. A refusal costs system calls under mu, and heap garbage.
const refusalPause = 256

// grow maps memory until n is available, as far as the limit and the system allow.
// Eviction makes up for a refusal, so that is an error only if it would take most
// entries. It needs mu.
func (c *cache) grow(n need, own int) (err error) {
	lacking := n.blocks - c.available(own)
	canMakeDo := func() bool { return n.blocks+c.reserve <= (c.mem.Used()+c.mem.Free())/2 }
	if lacking <= 0 || c.written < c.askAgain && canMakeDo() {
		return nil
	}
	if c.tables == nil {
		err = c.mapTables()
	}
	if err == nil {
		err = c.mem.Grow(c.mem.Free() + lacking)
	}
	if err == nil {
		return nil
	}
	if c.askAgain = c.written + refusalPause; canMakeDo() {
		return nil
	}
	return fmt.Errorf("%w: offcache: the system refused memory: %w", quarry.ErrLimit, err)
}

// A task is something to do to a segment, to get nearer to free blocks.
type task uint8

const (
	noTask    task = iota
	sweepTask      // remove its expired entries
	cleanTask      // drain it, and move every live entry
	evictTask      // drain it, and move the entries that were used
	purgeTask      // drain it, and move nothing
)

// A job is a task for one segment.
type job struct {
	task    task
	segment segmentID
	blocks  int // the most to drain
	shard   *shard
	epoch   uint32 // the shard's, when the job was chosen
}

// An effort is the work that one call of makeRoom has done.
type effort struct {
	drained int // blocks, but at least one for each job that drains
	stalls  int // jobs that found no block to move an entry to
	sweeps  int
}

// makeRoom does jobs until n can be met, or there is nothing left to free, and
// earmarks the blocks in own. The caller may hold a writer, and no other lock.
func (c *cache) makeRoom(n need, own *int) error {
	for e := (effort{}); ; {
		j, err := c.nextJob(n, own, e)
		if j.task == noTask {
			if *own == 0 {
				runtime.Gosched() // other Sets have earmarked all that there is
			}
			return err
		}
		freed, stalled := c.do(j)
		if j.task == sweepTask {
			e.sweeps++
		} else {
			e.drained += max(freed, 1)
		}
		if stalled {
			e.stalls++
			runtime.Gosched() // other jobs are using the reserve
		}
	}
}

// nextJob returns the next job toward n. It earmarks in own the blocks that are
// free already, unless own is nil.
func (c *cache) nextJob(n need, own *int, e effort) (job, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := n.blocks
	if own == nil {
		own, most = new(int), 0
	}
	if c.closed {
		return job{}, quarry.ErrClosed
	}
	if err := c.grow(n, *own); err != nil {
		return job{}, err
	}
	available := c.available(*own)
	c.earmark(own, clamp(available, *own, most))
	full := !c.fits(n, available)
	if !full && !c.wouldGrow(n) {
		return job{}, nil
	}
	t, id := c.choose(n, full, e)
	if id == 0 {
		if full {
			c.earmark(own, 0) // or Sets that each have a part would wait for one another
		}
		return job{}, nil
	}
	s := &c.shards[c.segments[id].shard]
	s.busy.Store(true)
	// A job frees no more than is needed, and moves no more than the reserve holds.
	return job{t, id, clamp(n.blocks-available, 1, c.segmentBlocks/4), s, s.epoch}, nil
}

const (
	// maxDrained bounds the work of one small Set. If every entry has been used,
	// eviction would otherwise move the whole cache before it freed a block.
	maxDrained = 256

	// maxSweeps is how many segments a Set sweeps in vain before it evicts. They are
	// picked at random, so if one in eight has expired, the odds of that are 4e-8.
	maxSweeps = 128
)

// choose returns the best task and its segment, which is 0 if there is none. A
// cache that is not full only tidies, so as not to grow. It needs mu.
func (c *cache) choose(n need, full bool, e effort) (task, segmentID) {
	// Cleaning may go through eight blocks to free one.
	spent := e.drained >= maxDrained+16*n.blocks
	least, sweeps := tidyLevel, 2+n.blocks
	if full {
		least = dirtyLevel
	}
	dirty := c.dirtiest(least)
	if full && dirty == 0 {
		sweeps += maxSweeps
	}
	// A sweep may free a segment, or find one that is cheaper to clean.
	if e.sweeps < sweeps && c.dirtiest(tidyLevel) == 0 {
		if id := c.anyDue(); id != 0 {
			return sweepTask, id
		}
	}
	switch {
	case !full && (spent || dirty == 0):
		return noTask, 0
	case dirty != 0 && e.stalls < maxDrained:
		return cleanTask, c.firstIdle(dirty, inLevel)
	case spent:
		return purgeTask, c.firstIdle(c.oldest(), inQueue)
	}
	return evictTask, c.firstIdle(c.oldest(), inQueue)
}

// firstIdle returns head, or one of the next three in its list if that spares
// waiting for another job. So goroutines make room in parallel. It needs mu.
func (c *cache) firstIdle(head segmentID, kind listKind) segmentID {
	for id, tries := head, 4; id != 0 && tries > 0; id, tries = c.segments[id].links[kind].next, tries-1 {
		if !c.shards[c.segments[id].shard].busy.Load() {
			return id
		}
	}
	return head
}

// do does j, unless its segment may have been freed or requeued since it was
// chosen. Its results are those of drain.
func (c *cache) do(j job) (freed int, stalled bool) {
	j.shard.mu.Lock()
	defer j.shard.mu.Unlock()
	defer j.shard.busy.Store(false)
	switch {
	case j.shard.epoch != j.epoch:
	case j.task == sweepTask:
		c.sweep(j.shard, j.segment)
	default:
		return c.drain(j)
	}
	return 0, false
}
