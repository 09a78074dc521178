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
// Memory is cut into blocks of one size, 4 KiB in all but small caches.
//
// An entry is a header, a key and a value.
//
// A segment is a chain of blocks that holds entries end to end, across the
// bounds of blocks. Most hold up to 32 blocks of entries. An entry of more than
// half of that is large, and has a segment to itself.
//
// A shard is the keys with certain bits in their hash. It has a lock, an index
// from hash to entry, which is made of blocks too, and segments of its own. An
// entry's place in the index is its slot. A shard appends new entries to its open
// segments, and the others are sealed. Blocks are not divided among the shards:
// any may have most of them.
//
// # Making room
//
// An entry that is deleted or replaced is dead. Dead and expired entries are
// garbage. To drain a segment is to go through it from the front, dropping or
// moving each entry and freeing the blocks behind. A Set that lacks blocks
// drains a few, in one of two ways:
//
//   - It cleans a segment that is at least an eighth garbage, by moving all the
//     live entries. To learn how much of a segment has expired, it surveys it.
//   - If there is no such segment, it evicts, by the S3-FIFO policy (Yang and
//     others, SOSP 2023). Segments wait in two queues, and new entries start in
//     the probation queue. An entry that reaches the front of either moves to
//     the main queue if it was used meanwhile, and is evicted if not. A key that
//     comes back soon after eviction from probation goes straight to main. So
//     keys that are used once, as in a scan, displace only each other.
//
// A Set that needs more blocks than a segment has waits for its turn, and what it
// frees is kept for it. Otherwise small Sets would take each block as it came free.
//
// # Invariants
//
//   - Each entry that is not dead has exactly one slot, in its shard's index.
//   - Every segment has an entry that is not dead. So an empty cache uses no block.
//   - Blocks are read and written only under the lock of the shard that has
//     them. So whoever holds all the locks may unmap them.
//   - Locks are taken in the order: turn, shards by number, the cache's. Under
//     the cache's lock a shard's is only tried.
package offcache
