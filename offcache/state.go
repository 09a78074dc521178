package offcache

import (
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// A cache is the state behind a [Cache].
type cache struct {
	geometry
	system blocks.System
	seed   maphash.Seed
	start  time.Time // times are nanoseconds since then
	layout *index.Layout
	shards []shard
	closed bool // written with all locks held

	// The tables share one mapping, which is made under mu along with the first
	// block, and is unmapped with all locks held.
	tables   []byte
	segments []segment // by segmentID
	dirs     []index.Page

	mem blocks.Pool // mu guards the taking and putting back of blocks

	mu sync.Mutex
	schedule
	spareSegments segmentID // a list of unused records, through their queue links
	lastSegment   segmentID // the highest ever used
	written       uint64    // blocks taken for new entries: the clock by which segments age
	askAgain      uint64    // the value of written from which a system that refused is asked again

	// A Set that needs many blocks holds turn while it gathers them, and the
	// blocks that it has freed so far are earmarked. Smaller Sets would
	// otherwise take them as fast as they were freed.
	turn      sync.Mutex
	earmarked int // guarded by mu
}

const cacheLine = 64

// A shard is the part of a cache for some hashes. Its lock guards its fields,
// its blocks and the entries in them.
type shard struct {
	// A Get that hits uses only these, which lie in one cache line.
	mu      sync.Mutex
	hits    int64
	index   index.Index
	touched uint8 // receives what is read only to warm the CPU's caches

	misses, evictions int64
	entries, bytes    int64
	open              [queueCount]segmentID
	number            uint16

	_ [20]byte // to two cache lines on 64-bit systems, so that shards share none
}

func newCache(g geometry, system blocks.System) *cache {
	c := &cache{geometry: g, system: system, seed: maphash.MakeSeed(), start: time.Now()}
	c.mem.Init(blocks.Config{Count: g.blockCount, Shift: g.blockShift, ChunkShift: g.chunkShift, System: system})
	c.layout = index.NewLayout(&c.mem, g.blockSize, g.addrBits, g.dirPages, c.freePage)
	c.shards = make([]shard, g.shardCount)
	for i := range c.shards {
		c.shards[i].number = uint16(i)
	}
	return c
}

func (c *cache) now() int64 { return int64(time.Since(c.start)) }

func (c *cache) hash(key string) uint64 { return maphash.String(c.seed, key) }

func (c *cache) shardOf(hash uint64) *shard { return &c.shards[hash&uint64(len(c.shards)-1)] }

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
	c.attach(c.segments, carve[segmentID](&tables, c.segmentCount))
	return nil
}

// carve cuts n values off the front of *b.
func carve[T any](b *[]byte, n int) []T {
	size := n * blocks.SizeOf[T]()
	values := blocks.View[T]((*b)[:size])
	*b = (*b)[size:]
	return values
}

func (c *cache) lockAll() {
	for i := range c.shards {
		c.shards[i].mu.Lock()
	}
	c.mu.Lock()
}

func (c *cache) unlockAll() {
	c.mu.Unlock()
	for i := range c.shards {
		c.shards[i].mu.Unlock()
	}
}

// reset forgets all entries and unmaps all memory. It needs all locks.
func (c *cache) reset() error {
	if c.tables == nil {
		return nil
	}
	for i := range c.shards {
		s := &c.shards[i]
		s.index, s.open, s.entries, s.bytes = index.Index{}, [queueCount]segmentID{}, 0, 0
	}
	err := errors.Join(c.mem.Reset(), c.system.Unmap(c.tables))
	c.tables, c.segments, c.dirs, c.schedule = nil, nil, nil, schedule{}
	c.spareSegments, c.lastSegment, c.earmarked, c.askAgain = 0, 0, 0, 0
	return err
}

func (c *cache) clear() {
	c.lockAll()
	defer c.unlockAll()
	_ = c.reset() // the entries are gone even if the system keeps a mapping
}

func (c *cache) close() error {
	c.lockAll()
	defer c.unlockAll()
	c.closed = true
	return c.reset()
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
		c.lockAll()
		defer c.unlockAll()
		if wasteful() {
			_ = c.reset() // as in clear
		}
	}
}

func (c *cache) stats() (st Stats) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		st.Entries += s.entries
		st.Bytes += s.bytes
		st.Hits += s.hits
		st.Misses += s.misses
		st.Evictions += s.evictions
		s.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The tables are touched about in step with the blocks.
	resident := int64(c.mem.Resident())
	st.Held = int64(c.heapBytes) + resident<<c.blockShift + resident*int64(c.tableBytes)/int64(c.blockCount)
	return st
}
