//go:build !quarrynopin

package goruntime

import _ "unsafe" // for go:linkname

// Pin keeps the goroutine on its P until [Unpin], and returns the P's number. A
// panic in between is fatal.
//
//go:linkname Pin runtime.procPin
func Pin() int

// Unpin undoes [Pin].
//
//go:linkname Unpin runtime.procUnpin
func Unpin()
