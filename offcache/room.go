package offcache

import (
	"fmt"
	"runtime"

	"github.com/quarry/quarry"
)

// A demand is a request for blocks, and its outcome.
type demand struct {
	blocks  int
	segment bool // it needs the record of a new segment too
	moving  bool // it is for an entry that is being moved, and may use the reserve
	hasTurn bool // its Set holds cache.turn

	tidy bool  // it was met, and some segment is at tidyLevel
	err  error // it will not be met
}

// canMeet reports whether d can be met now, and maps more memory if that helps.
// It needs mu.
func (c *cache) canMeet(d *demand) bool {
	need := d.blocks
	if !d.moving {
		need += c.reserve
		if !d.hasTurn {
			need += c.earmarked
		}
	}
	if c.mem.Free() < need {
		if err := c.grow(need); err != nil {
			d.err = err
		}
	}
	if d.hasTurn {
		c.earmarked = clamp(c.mem.Free()-c.reserve, 0, max(d.blocks, c.earmarked))
	}
	return c.mem.Free() >= need && (!d.segment || c.spareSegments != 0 || int(c.lastSegment) < c.segmentCount-1)
}

// refusalPause is how many blocks are written before a system that has refused
// memory is asked again. A refusal costs system calls under mu, and heap garbage.
const refusalPause = 256

// grow maps memory until need blocks are free, as far as the limit and the system
// allow. Eviction makes up for a refusal, so that is an error only if it would
// take most entries. It needs mu.
func (c *cache) grow(need int) (err error) {
	canMakeDo := func() bool { return need <= (c.mem.Used()+c.mem.Free())/2 }
	if c.written < c.askAgain && canMakeDo() {
		return nil
	}
	if c.tables == nil {
		err = c.mapTables()
	}
	if err == nil {
		err = c.mem.Grow(need)
	}
	if err == nil {
		return nil
	}
	if c.askAgain = c.written + refusalPause; canMakeDo() {
		return nil
	}
	return fmt.Errorf("%w: offcache: the system refused memory: %w", quarry.ErrLimit, err)
}

// endTurn lets the next large Set gather blocks. It needs mu.
func (c *cache) endTurn(d *demand) {
	if d.hasTurn {
		d.hasTurn, c.earmarked = false, 0
		c.turn.Unlock()
	}
}

// A task is something to do to a segment, to get nearer to free blocks.
type task uint8

const (
	cleanTask  task = iota // drain it, and move every live entry
	surveyTask             // count its expired entries
	evictTask              // drain it, and move the entries that were used
	purgeTask              // drain it, and move nothing
)

// A job is a task for a segment whose shard is locked.
type job struct {
	task    task
	segment segmentID
	shard   *shard
}

// An effort bounds the work of one Set. If every entry has been used, eviction
// would otherwise move the whole cache before it freed a block.
type effort struct {
	blocks   int  // to drain, before entries that were used are evicted too
	surveys  int  // to make, before expired entries are no longer looked for
	tidyOnly bool // only segments at tidyLevel are to be cleaned
}

// makeRoom frees blocks until d can be met, has failed, or there is nothing left
// to free. Others may take the blocks first, so the caller loops. It holds no lock.
func (c *cache) makeRoom(d *demand) {
	if d.blocks > c.segmentBlocks && !d.hasTurn {
		c.turn.Lock()
		d.hasTurn = true
	}
	// Cleaning may go through eight blocks to free one.
	e := effort{blocks: 256 + 16*d.blocks, surveys: 2 + d.blocks}
	for c.work(d, &e) {
	}
	d.err = nil // the next attempt reports it, after it has removed any old value
}

// tidy cleans segments that are mostly garbage, after a Set took some blocks. It
// frees at least as many, so overwriting does not grow a cache to its limit.
func (c *cache) tidy(taken int) {
	e := effort{blocks: 2 + 2*taken, tidyOnly: true}
	for e.blocks > 0 && c.work(&demand{blocks: e.blocks}, &e) {
	}
}

// work does one job toward d, and reports whether there was one.
func (c *cache) work(d *demand, e *effort) bool {
	j := c.claim(d, e)
	if j.shard == nil {
		return false
	}
	// A job frees no more than d needs, and moves no more than the reserve holds.
	most, stalled := min(d.blocks, c.segmentBlocks/4), false
	switch {
	case j.task == surveyTask:
		c.survey(j.shard, j.segment)
		e.surveys--
	case c.segments[j.segment].large:
		c.evictLarge(j)
		e.blocks--
	default:
		var drained int
		drained, stalled = c.drain(j, most)
		e.blocks -= max(drained, 1)
	}
	j.shard.mu.Unlock()
	if stalled {
		runtime.Gosched() // other jobs are using the reserve
	}
	return true
}

// claimTries is how many segments claim tries before it waits for a shard.
const claimTries = 4

// claim chooses a job and locks its shard, or returns the zero job. It passes
// over a segment whose shard is busy, so that goroutines make room in parallel.
func (c *cache) claim(d *demand, e *effort) job {
	var held *shard
	for {
		c.mu.Lock()
		j, kind := c.choose(d, e)
		var wanted *shard
		for range claimTries {
			if j.segment == 0 {
				break
			}
			seg := &c.segments[j.segment]
			s := &c.shards[seg.shard]
			if s == held || s.mu.TryLock() {
				j.shard = s
				break
			}
			if wanted == nil {
				wanted = s
			}
			if j.task == surveyTask {
				break
			}
			j.segment = seg.links[kind].next
		}
		c.mu.Unlock()
		if held != nil && held != j.shard {
			held.mu.Unlock()
		}
		if j.shard != nil || wanted == nil {
			return j
		}
		// The segment may be gone by the time the lock is had, so choose again.
		held = wanted
		held.mu.Lock()
	}
}

// staleLaps is how many times the cache's size may be written while a segment
// waits in the main queue.
const staleLaps = 8

// choose returns the best job, with no segment if there is none or d needs none,
// and the list in which the next best follow it. It needs mu.
func (c *cache) choose(d *demand, e *effort) (job, listKind) {
	if e.tidyOnly {
		return job{task: cleanTask, segment: c.dirtiest(tidyLevel)}, inLevel
	}
	if c.closed || c.canMeet(d) || d.err != nil {
		return job{}, inQueue
	}
	if e.blocks <= 0 {
		return job{task: purgeTask, segment: c.oldest(0)}, inQueue
	}
	dirty := c.dirtiest(dirtyLevel)
	// A survey may find a segment that is cheaper to clean.
	if ids := c.due.ids; len(ids) > 0 && e.surveys > 0 && (dirty == 0 || c.segments[dirty].level < tidyLevel) &&
		c.segments[ids[0]].due <= c.now() {
		return job{task: surveyTask, segment: ids[0]}, inQueue
	}
	if dirty != 0 {
		return job{task: cleanTask, segment: dirty}, inLevel
	}
	staleBefore := c.written - min(c.written, staleLaps*uint64(c.blockCount))
	return job{task: evictTask, segment: c.oldest(staleBefore)}, inQueue
}
