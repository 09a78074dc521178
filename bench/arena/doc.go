// Package arenabench compares package arena with other ways to allocate.
//
// Benchmarks are named BenchmarkThing/case=.../impl=..., where impl is one of:
//
//	heap        the builtin new or make
//	arena       a default arena
//	freed       one default arena that is freed after each use
//	untraced    an arena with Options.Untraced
//	checked     an arena with Options.Checked
//	watched     an arena that a Pool watches
//	stable      arena.StableString
//	alloctype   Arena.AllocType
//	experiment  Go's own arena package; only with GOEXPERIMENT=arenas
//	classic     the usual untyped arena, which hides pointers from the GC
//	syncpool    a sync.Pool for each type
//	slab        &buf[i] in a slice of the right size, with i in a register
//	memslab     the same with i in memory: the limit for an allocator
//	clear       no allocation, only the zeroing of as many bytes
//
// One operation allocates a batch of values and releases it, so zeroing and
// Reset are timed. The metric ns/alloc divides that by the size of the batch.
//
// Each hot loop is a function that names a concrete type, as users' code does.
// Generic code would change what the compiler makes of every rival, so the loops
// are generated instead.
package arenabench

//go:generate go run ./gen
