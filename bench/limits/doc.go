// Package limits measures offheap at its edges: at its limit, with huge blocks,
// with many heaps, when idle, and beside GOMEMLIMIT.
package limits
