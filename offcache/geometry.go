package offcache

import (
	"math/bits"

	"github.com/quarry/quarry/internal/osmem"
	"github.com/quarry/quarry/offcache/internal/blocks"
	"github.com/quarry/quarry/offcache/internal/index"
)

// A geometry says how a limit is divided. It never changes.
//
//	limit ≥ heapBytes + tableBytes + blockCount × blockSize
type geometry struct {
	limit      int64
	blockShift uint
	blockSize  int
	blockCount int
	chunkShift uint // memory is mapped in chunks of 1<<chunkShift bytes
	addrBits   int  // enough for the address of any byte

	shardCount    int // a power of two
	dirPages      int // the room in each shard's directory
	segmentCount  int
	segmentBlocks int // the most in a segment that entries share
	largeAbove    int // an entry of more bytes than this is large

	// reserve is the number of blocks kept free for moving entries, which takes
	// blocks before it frees any.
	reserve int

	// slack is the number of blocks, beyond the reserve, that are freed before a Set needs them.
	slack int

	heapBytes  int // on the Go heap
	tableBytes int // in the mapping that holds the tables
}

func log2(n int64) int { return bits.Len64(uint64(n)) - 1 }

func clamp(n, lo, hi int) int { return max(lo, min(n, hi)) }

func plan(limit int64) geometry {
	g := geometry{limit: limit, addrBits: log2(limit-1) + 1}
	// Smaller blocks waste less at the end of a segment, and larger ones need
	// smaller tables and are copied faster: in time a value's blocks lie far apart,
	// and each jump stalls the copy. So they grow to 4 KiB, and then to 16 KiB
	// where that takes no shards away.
	g.blockShift = uint(max(clamp(log2(limit)-12, 9, 12), min(log2(limit)-14, 14)))
	g.blockSize = 1 << g.blockShift
	g.chunkShift = uint(clamp(log2(limit)-6, 16, 28))
	most := int(limit >> g.blockShift)

	// A shard leaves about five blocks part empty or in reserve, so it is given
	// at least 256. Past 256 shards, more are added only to keep an index small
	// enough for the bits in a tag.
	scale := log2(int64(most))
	g.shardCount = 1 << max(clamp(scale-8, 0, 8), scale-12)
	g.dirPages = 2 << log2(int64(most/g.shardCount-1))
	g.segmentBlocks = clamp(most/16, 8, 32)
	g.largeAbove = g.segmentBlocks / 2 * g.blockSize
	// Segments are at least half full, but for a few in each shard.
	g.segmentCount = most/(g.segmentBlocks/2) + 6*g.shardCount + 8
	g.slack = g.shardCount / 4
	g.reserve = g.shardCount - g.slack + g.segmentBlocks*clamp(g.shardCount/32, 1, 8)

	const chunkRecord, smallObjects = 24, 512
	g.heapBytes = blocks.SizeOf[cache]() + g.shardCount*blocks.SizeOf[shard]() +
		min(g.shardCount, maxLanes)*blocks.SizeOf[lanes]() + int(limit>>g.chunkShift+1)*chunkRecord + smallObjects
	g.tableBytes = g.segmentCount*(blocks.SizeOf[segment]()+blocks.SizeOf[segmentID]()) +
		most*blocks.SizeOf[blocks.Link]() + g.shardCount*g.dirPages*blocks.SizeOf[index.Page]()

	// Both mappings end on a whole page, unless pages are so large that this
	// would leave little of the limit.
	page := int64(min(osmem.PageSize(), 1<<(log2(limit)-4)))
	g.tableBytes = int((int64(g.tableBytes) + page - 1) &^ (page - 1))
	g.blockCount = int((limit - int64(g.heapBytes+g.tableBytes)) &^ (page - 1) >> g.blockShift)
	return g
}

// blocksFor returns the number of blocks that hold size bytes.
func (g *geometry) blocksFor(size int) int { return (size + g.blockSize - 1) >> (g.blockShift & 31) }
