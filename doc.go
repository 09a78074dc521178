// Package quarry is manual memory management for Go, in pure Go and in
// cooperation with the garbage collector (GC).
//
// This package holds what the allocators share: the [Allocator] contract, its
// errors, typed helpers, [Ref] and [Budget]. The allocators are in its subpackages:
//
//	You have                             Take     Freed        Go pointers  Goroutines
//	many values with one lifetime        arena    all at once  yes          one
//	a fixed budget, and a latency bound  tlsf     one by one   no           one
//	a cache that GOGC should not count   offheap  one by one   no           many
//
// Most programs need not call an allocator themselves. Packages arenajson,
// arenapb, arenahttp and arenagrpc decode and serve requests in arenas. Package
// offcache is a cache, and package offmap a hash table, that the GC does not see.
//
// Package checked wraps any Allocator to find overruns, stale writes and leaks.
// Package quarrytest tests allocators and the code that uses them.
//
// # Typed values
//
// An Allocator deals in bytes. [New], [MakeSlice] and [NewString] put typed
// values in them, so that a program need not import unsafe, and [Free],
// [FreeSlice] and [FreeString] release those.
//
// The GC does not look inside an Allocator's memory, and would collect whatever
// is referenced only from there. So a type that holds a Go pointer is refused
// with [ErrPointers]. Link values with a [Ref], or keep them in an arena.
//
// # What is not promised
//
// Nothing frees a block that the program forgets, and nothing stops the program
// from using a block that it has freed: it then reads or overwrites another's
// data, or faults. Code that takes an Allocator can be run under package checked
// to find both mistakes.
//
// Clear long-lived references to a block when it is freed or its heap is closed.
// Once memory is unmapped, Go's own heap may take its addresses, and the GC then
// ends the program on meeting such a reference, even one that is never used.
// That is likely only where addresses are scarce, as on 32-bit platforms.
//
// # Running out
//
// Running out of memory is an error, not a crash. [ErrLimit] says that freeing
// something could help and [ErrSize] that nothing could, so a cache can evict
// and retry for as long as it gets ErrLimit and has something left to evict.
package quarry
