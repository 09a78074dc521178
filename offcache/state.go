package offcache

import (
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// A cache is the state behind a [Cache].
type cache struct {
	geometry
	system blocks.System
	seed   maphash.Seed
	layout *index.Layout
	shards []shard
	lanes  []lanes
	closed bool // written with all locks held

	// The tables share one mapping, which is made under mu along with the first
	// block, and is unmapped with all locks held.
	tables   []byte
	segments []segment // by segmentID
	dirs     []index.Page

	mem blocks.Pool // mu guards the taking and putting back of blocks

	mu sync.Mutex
	schedule
	spareSegments segmentID   // a list of unused records, through their queue links
	lastSegment   segmentID   // the highest ever used
	written       uint64      // blocks taken for new entries: the clock by which segments age
	askAgain      uint64      // the value of written from which a system that refused is asked again
	earmarked     int         // the sum of the shards'
	lacksSlack    atomic.Bool // a hint to call makeRoom
	probation     float64     // the share of the queued blocks that probation may keep
}

const cacheLine = 64

// A shard is the part of a cache for some hashes. Its fields are grouped into
// cache lines by how often they are written. Each group leaves the last 8 bytes of
// its line free, since the runtime may put a header of that size before the shards.
type shard struct {
	// writer is held for the whole of a call that changes a key, while mu is released
	// to make room or to run the function of an Update. So a shard has one Set at a time.
	writer         sync.Mutex
	entries, bytes int64
	replacing      uint32 // keyMark of a key whose Set has removed the old value and lacks room, or 0
	number         uint16
	mu             spreadLock // guards the shard's blocks, and its fields unless they say otherwise
	index          index.Index
	_              [8]byte

	open      [queueCount]segmentID
	earmarked int // blocks kept for the Set; written under writer and the cache's lock
	evictions int64
	recent    [queueCount]int64 // evictions from each queue, halved about once a lap
	regret    int64             // entries by which probation should grow, or shrink if negative
	busy      atomic.Bool       // a hint that a job for this shard is under way
	epoch     uint32            // changes, under mu and the cache's lock, when a segment is freed or requeued
	_         [8]byte
}

// keyMark stands for a key in [shard.replacing], and is never 0. A reader of another
// key with the same mark only waits when it need not.
func keyMark(hash uint64) uint32 { return uint32(hash>>32) | 1 }

// rlock is s.mu.RLock, at a time when a key is not between two values.
func (s *shard) rlock(lane *lane, hash uint64) *sync.RWMutex {
	held := s.mu.RLock(lane)
	if s.replacing != keyMark(hash) {
		return held
	}
	held.RUnlock()
	return s.rlockBetweenSets()
}

// rlockBetweenSets is rlock for all keys.
func (s *shard) rlockBetweenSets() *sync.RWMutex {
	s.writer.Lock()
	defer s.writer.Unlock()
	return s.mu.RLock(s.mu.lane())
}

func newCache(g geometry, system blocks.System) *cache {
	c := &cache{geometry: g, system: system, seed: maphash.MakeSeed(), probation: minProbation}
	c.mem.Init(system, g.blockCount, g.blockShift, g.chunkShift)
	c.layout = index.NewLayout(&c.mem, g.blockSize, g.addrBits, g.dirPages, c.freePage)
	c.shards, c.lanes = make([]shard, g.shardCount), make([]lanes, min(g.shardCount, maxLanes))
	for i := range c.shards {
		c.shards[i].number, c.shards[i].mu.lanes = uint16(i), &c.lanes[i%maxLanes]
	}
	return c
}

func (c *cache) shardFor(key string) (s *shard, hash uint64) {
	hash = maphash.String(c.seed, key)
	return &c.shards[hash&uint64(len(c.shards)-1)], hash
}

// mapTables needs mu.
func (c *cache) mapTables() error {
	tables, err := c.system.Map(c.tableBytes, 0)
	if err != nil {
		return err
	}
	c.tables = tables
	// In order of alignment, the strictest first.
	c.segments = carve[segment](&tables, c.segmentCount)
	c.dirs = carve[index.Page](&tables, c.shardCount*c.dirPages)
	c.mem.Attach(carve[blocks.Link](&tables, c.blockCount))
	c.due = dueHeap{c.segments, carve[segmentID](&tables, c.segmentCount)[:0]}
	return nil
}

// carve cuts n values off the front of *b.
func carve[T any](b *[]byte, n int) []T {
	size := n * blocks.SizeOf[T]()
	values := blocks.View[T]((*b)[:size])
	*b = (*b)[size:]
	return values
}

// resetIf takes every mu, and calls wanted. If that returns true, it forgets all entries
// and unmaps all memory.
func (c *cache) resetIf(wanted func() bool) error {
	for i := range c.shards {
		c.shards[i].mu.Lock()
	}
	defer func() { // a defer for each shard would allocate
		for i := range c.shards {
			c.shards[i].mu.Unlock()
		}
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !wanted() || c.tables == nil {
		return nil
	}
	for i := range c.shards {
		s := &c.shards[i]
		s.index, s.open, s.entries, s.bytes = index.Index{}, [queueCount]segmentID{}, 0, 0
		s.epoch++
	}
	err := errors.Join(c.mem.Reset(), c.system.Unmap(c.tables))
	c.tables, c.segments, c.dirs, c.schedule = nil, nil, nil, schedule{}
	c.spareSegments, c.lastSegment, c.askAgain, c.probation = 0, 0, 0, minProbation
	return err
}

// clear waits for the Sets and Updates that are under way, so that none stores a
// value from before it. Then it resets the cache, and closes it if told to.
func (c *cache) clear(closing bool) error {
	for i := range c.shards {
		c.shards[i].writer.Lock()
		defer c.shards[i].writer.Unlock()
	}
	return c.resetIf(func() bool {
		c.closed = c.closed || closing
		return true
	})
}

// keepWhenEmpty is the most memory that a cache keeps when its last key is
// deleted. With none, setting and deleting one key would map and unmap each time.
const keepWhenEmpty = 1 << 20

func (c *cache) releaseIfEmpty() {
	wasteful := func() bool { return c.mem.Used() == 0 && c.mem.Resident() > keepWhenEmpty>>c.blockShift }
	c.mu.Lock()
	worthLocking := wasteful()
	c.mu.Unlock()
	if worthLocking {
		_ = c.resetIf(wasteful) // it is empty even if the system keeps a mapping
	}
}

func (c *cache) stats() (st Stats) {
	for i := range c.shards {
		s := &c.shards[i]
		held := s.mu.RLock(s.mu.lane())
		st.Entries += s.entries
		st.Bytes += s.bytes
		st.Evictions += s.evictions
		held.RUnlock()
	}
	for i := range c.lanes {
		for j := range c.lanes[i].all {
			st.Hits += c.lanes[i].all[j].hits.Load()
			st.Misses += c.lanes[i].all[j].misses.Load()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The tables are touched about in step with the blocks.
	resident := int64(c.mem.Resident())
	st.Held = int64(c.heapBytes) + resident<<c.blockShift + resident*int64(c.tableBytes)/int64(c.blockCount)
	return st
}
