// Package offheap is a concurrent allocator on memory from the operating system.
// It does the job of malloc without cgo: its blocks do not count toward GOGC, and
// the garbage collector never scans them.
//
// It suits a cache, or buffers, that are large and whose lifetimes the program
// knows. It does not suit values that hold Go pointers, which the collector
// would not see, or values with no clear owner: a block that is used after Free
// reads another block's bytes, or crashes the program. The helpers of package
// [quarry] allocate typed values, and refuse types with pointers.
//
// # Layers
//
// A request is served by the first layer that can. Each calls only downward.
//
//	cache      one for each P, no lock    free small blocks
//	  ↕ half a bin at a time
//	shard      about one for each P       spans
//	  ↕ a span at a time
//	page heap  one for each Heap          runs and mappings (internal/pageheap)
//	  ↕ commit, release
//	system                                (internal/mem, on the module's internal/osmem)
//
// A [Local] stands beside the caches. It has bins of its own, and the layers count
// the blocks in them as live.
//
// # Terms
//
//	block    what Alloc returns. It is live until it is freed.
//	page     4 KiB, whatever the system's page size is
//	grain    the system's page: the unit that is committed and released
//	commit   make pages usable, and count them in Held
//	release  return pages to the system, and stop counting them
//	idle     committed, but in no block or span
//	segment  32 MiB of addresses at a multiple of 32 MiB: a header, then runs
//	run      adjacent pages of a segment: a span, one block up to 8 MiB, or free
//	mapping  addresses outside any segment, for one block that no run can hold
//	shelf    the last few short runs that a shard's Ps freed, kept for reuse
//	class    one of the sizes that small blocks, up to 32 KiB, are rounded up to
//	span     a run that is cut into blocks of one class
//	shard    the owner of some spans, with a lock. Each P uses one shard.
//	stock    a shard's spans of one class that have a free block
//	adopt    move a span from another shard's stock to one's own
//	stamp    a stock's summary for other shards, which proves that a refusal is due
//	slot     the number of a P. A goroutine that has pinned it cannot be preempted.
//	cache    a slot's bins and outbox, which only the pinned goroutine may use
//	bin      a stack of free blocks of one class, from the spans of the slot's shard
//	outbox   free blocks from the spans of other shards, on their way back
//	spill    move blocks from a full bin or outbox back to their spans
//	credit   a cache's share of the bytes that the caches of all heaps may hold
//	pause    hide a cache from its slot
//	drop     return a paused cache's blocks and credit, after a stop of the world
//	tick     a timer's visit to a heap, which gives up what has gone unused
//
// On 32-bit systems, in WebAssembly and under the race detector a segment is
// 4 MiB, and a block in a run is at most 1 MiB.
//
// # Layout of a segment
//
//	┌────────┬──────┬───────┬──────────┬──────┬╌╌╌╌╌╌╌╌╌╌╌╌┐
//	│ header │ span │ block │ free run │ span │ never used ╎
//	└────────┴──────┴───────┴──────────┴──────┴╌╌╌╌╌╌╌╌╌╌╌╌┘
//	 for each page:                           ↑ top
//	   3 bits    used, committed, dirty
//	   16 bytes  entry: what Free needs, to get from an address to a state byte
//	   64 bytes  note: run record │ a bit for each block │ a state byte for each
//
// Blocks have no header, and the heap keeps nothing in a free one. In classes of
// 80 bytes or less the state bytes follow the span's last block. They are only
// ever compared, so neither a write after Free nor one into a neighbouring block
// can steer the heap to an address outside its own memory.
//
// # Invariants
//
// [Heap.Verify] checks these.
//
//  1. Runs tile a segment from its header to its top. No two free runs touch.
//  2. Used pages are dirty, and dirty pages are committed. A page that is not
//     dirty reads as zero, and is not cleared again.
//  3. A small block is in its span, in one cache or Local, or live. Its state byte says
//     live only in the last case. A used run is a span, live, or on one shelf.
//  4. A span is in its shard's stock if it has a free block. If all its blocks
//     are free it goes back to the page heap, where it can serve any size.
//  5. Held = committed pages + the written part of each header. It changes under
//     one lock, and never rises above the limit.
package offheap
