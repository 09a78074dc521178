package goruntime

// ClearUncached is clear(lines), with stores that bypass the CPU's caches. Each line
// is 64-aligned. The runtime does the same, but only for 32 MiB or more in one call,
// which cannot be preempted.
//
//go:noescape
func ClearUncached(lines [][64]byte)
