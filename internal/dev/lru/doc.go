// Package lru is a sharded, least-recently-used cache of byte values, kept in
// a [quarry.Allocator].
//
// The cache has no limit of its own: it fills the allocator, and evicts when
// that returns [quarry.ErrLimit]. So rounding and fragmentation count toward
// the limit, which a sum of value sizes would miss.
//
// # Layout
//
// An entry is one block: 32 bytes of key, links and reference count, then the
// value. A block may hold no Go pointer, so entries link to one another by
// number. Only the table from number to block and the hash buckets are on the
// Go heap, at about 12 bytes an entry.
//
// # Invariants
//
//   - An entry's count is its readers, plus one while it is in a shard.
//   - Whoever takes the count to zero frees the block. So eviction never frees
//     a value that a reader holds: the last reader does.
//   - A count rises only under the lock of the shard that holds the entry.
//   - The allocator is never called under a shard's lock.
package lru
