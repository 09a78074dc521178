// Package tlsf allocates and frees blocks one by one, in constant time, from a
// fixed budget or from memory that the caller supplies. It implements the
// two-level segregated fit algorithm of Masmano, Ripoll, Crespo and Real.
//
// A [Heap] is a [quarry.Allocator] for one goroutine at a time. Its blocks must
// not hold Go pointers; the typed helpers, such as [quarry.New], check that.
//
// # What is bounded
//
// Time is bounded and fragmentation is not: a request may fail while more bytes
// than it needs are free, in pieces. No allocation or free loops over blocks.
// Outside the bound are zeroing, the copy in a Realloc that moves, growth, and
// the page fault on first touching memory. With several regions, a call that
// turns from one to another takes time logarithmic in their number, and one that
// fails, or asks for a large alignment, may look at each.
//
// # Layout
//
// A region is a contiguous piece of memory. It is divided into blocks, and ends
// with a header of size 0. A block's size is a multiple of 16, at least 32, and
// includes the 8-byte header in front of it. The header also holds the region's
// tag, a number that tells real headers from other bytes. A free block ends with a
// trailer, which holds its links and its size.
//
//	       ┌─ 16-aligned            ┌─ 16-aligned                  ┌─ 16-aligned
//	┌──────┼─────────────────┬──────┼────────┬────┬────┬────┬──────┤
//	│header│ caller's bytes  │header│ unused │next│prev│size│header│ …
//	└──────┴─────────────────┴──────┴────────┴────┴────┴────┴──────┘
//	╰────── live block ─────╯╰───────── free block ────────╯
//
//	         63      40 39           4 3  2     1        0
//	header: │   tag    │  size / 16   │ 00 │ prevFree │ free │
//
// Each free block is on the list of its size class. Below 1 KiB a class is one
// size, and from there each power of two is cut into 32. Two levels of bitmaps
// find the next class that is not empty. Because the links are at the end of a
// block, they need not move when the heap allocates from the block's front, or
// merges a freed block into it.
//
// Links are offsets within a region, and each region has its own lists. The heap
// allocates from the current region, which is the one that it used last. When that
// has no room, it turns to the one with the largest free block.
//
// # Invariants
//
// [Heap.Verify] checks these:
//
//  1. The blocks of a region cover it exactly, and each header has the region's tag.
//  2. No two free blocks are neighbours.
//  3. prevFree is set exactly when the block before is free, and that block then
//     ends with its size.
//  4. The lists hold every free block once, in its class, and nothing else.
//  5. A bitmap's bit is set exactly when something is listed under it.
//  6. The totals equal the sums over the live blocks.
//  7. Each region but the current one is ranked by its largest free block.
//
// # Misuse
//
// Free, Realloc and UsableSize accept an address only if it lies in a region, the
// 8 bytes before it are a live block's header with the region's tag, and another
// header with that tag follows the block. Headers are wiped when blocks merge, and
// the tag changes with each region and each Reset.
//
// So a slice from outside the heap always panics. So does one that starts inside a
// block, or whose block was freed, unless a newer block starts at that very address
// or the caller's own bytes imitate both headers. Writes to freed memory are not
// noticed, and can break the lists: package checked finds those.
package tlsf
