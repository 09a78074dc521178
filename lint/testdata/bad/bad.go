// Package bad frees a block twice. It reaches the allocator through another
// package, so Quarry's types come from that package's export data.
package bad

import "example.com/app/good"

func FreeTwice(b []byte) {
	good.Heap.Free(b)
	good.Heap.Free(b)
}
