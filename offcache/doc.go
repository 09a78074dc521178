// Package offcache is a cache of byte values that lies outside the Go heap. The
// garbage collector neither scans it nor counts it, and one limit bounds all of
// its memory, the index included. It is safe for concurrent use.
//
// Values are copied in and out, so no use of a cache leaves a dangling
// reference. It suits gigabytes of encoded values. It does not suit values that
// must be shared without a copy, or that must not be lost: any entry may be
// evicted at any time.
//
// Beside its key and value an entry costs about 24 bytes, and 8 more if it has an
// expiry. The rest of this page describes the inside, which may change.
//
// # Layout
//
// Memory is cut into blocks of one size: 16 KiB from a limit of 256 MiB, and less below.
//
// An entry is a header, a key and a value.
//
// A segment is a chain of blocks that holds entries end to end, across the
// bounds of blocks. Most hold up to 32 blocks of entries. An entry of more than
// half of that is large, and has a segment to itself.
//
// A shard is the keys with certain bits in their hash. It has locks, an index
// from hash to entry, which is made of blocks too, and segments of its own. An
// entry's place in the index is its slot. A shard appends new entries to its open
// segments, and the others are sealed. Blocks are not divided among the shards:
// any may have most of them.
//
// # Making room
//
// An entry that is deleted or replaced is dead. To sweep a segment is to make its
// expired entries dead. To drain it is to go through it from the front, dropping
// or moving each entry and freeing the blocks behind. To clean it is to drain it
// and move all the live entries.
//
// Before a Set lets the cache grow, it sweeps segments that are due, and cleans
// those that are half dead. In a full cache it cleans those that are an eighth
// dead, and if there is none it evicts, by the S3-FIFO policy (Yang and others,
// SOSP 2023). Segments wait in two queues, and new entries start in probation. An
// entry that reaches the front of either moves to the main queue if it was used
// meanwhile, and is evicted if not. A key that comes back soon after eviction from
// probation goes straight to main. So keys that are used once, as in a scan,
// displace only each other. Unlike in the paper, probation's share adapts.
//
// The blocks that a Set frees are earmarked for it. Otherwise small Sets would take
// each block as it came free, and starve a large one. A few blocks, the slack, are
// freed in advance, so that a small Set seldom has to make room under its lock.
//
// # Invariants
//
//   - Each entry that is not dead has exactly one slot, in its shard's index.
//   - Every segment has an entry that is not dead. So an empty cache uses no block.
//   - Blocks are read and written only under the mu of the shard that has them. So
//     whoever holds every mu may unmap them. Readers write only counts of uses.
//   - Locks are taken in the order: each shard's writer, each shard's mu, the cache's
//     mu. Only Clear, Close and the release of an empty cache hold two of a kind.
package offcache
