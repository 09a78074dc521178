// Package lru is a sharded, least-recently-used cache of byte values, kept in
// a [quarry.Allocator]. It is a load for allocators, and a yardstick for package
// offcache, which is the cache for programs to use.
//
// The cache has no limit of its own: it fills the allocator, and evicts when
// that returns [quarry.ErrLimit]. So rounding and fragmentation count toward
// the limit, which a sum of value sizes would miss.
//
// # Layout
//
// An entry is one block: 32 bytes of key, size and links, then the
// value. A block may hold no Go pointer, so entries link to one another by
// number. Only the table from number to block and the hash buckets are on the
// Go heap, at about 12 bytes an entry.
//
// # Invariants
//
//   - An entry is read only under the lock of its shard, and is freed by whoever
//     took it out of the shard.
//   - The allocator is never called under a shard's lock.
package lru
