// Package good frees a block once.
package good

import "github.com/quarry/quarry"

var Heap quarry.Allocator

func FreeOnce(b []byte) { Heap.Free(b) }
