// Package arrowalloc gives a [quarry.Allocator] the shape of Apache Arrow's
// memory.Allocator, without importing Arrow.
//
// Buffers are zeroed, start at a multiple of 64 bytes, and are padded to one,
// as the Arrow format recommends for vectorised code. Each is one block of the
// parent, with no header, and the adapter keeps no record of it.
//
// Unlike with Arrow's default allocator, Release really frees. A missing
// Release is a leak, and a slice or string taken from an array is invalid once
// the array is released.
//
// # Running out of memory
//
// Arrow's interface has no error result, so a refused request panics with an
// error that matches [quarry.ErrLimit], or [quarry.ErrSize] if it alone is over
// the limit. The Allocator stays usable, and around Arrow's builders the caller
// can recover the error. But Arrow's compute functions, its parallel IPC
// compression and Parquet's parallel reader allocate on goroutines of their own,
// where the panic ends the process: give those an allocator that does not refuse.
package arrowalloc
