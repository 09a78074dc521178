// Package preempt tests that long work on memory lets other goroutines run.
package preempt

import (
	"bytes"
	"runtime"
	"sync/atomic"
	"testing"
)

// Size is a length of memory that is many of package bulk's pieces.
const Size = 4 << 20

// Check calls op again and again on another goroutine, while it stops the world
// again and again. It fails t unless one of the stops finds that goroutine
// between two pieces of a long operation. fn names the function that does one
// piece, such as "bulk.clearPiece". If the loop over the pieces makes other calls,
// the goroutine may stop in those, so fn names the function with the loop instead.
// Under -race and checkptr, pointer arithmetic is such a call.
func Check(t *testing.T, fn string, op func()) {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("WebAssembly has one thread, and no preemption")
	}
	var stop atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := 0; i < 5000 && !stop.Load(); i++ {
			op()
		}
		stop.Store(true)
	}()
	found, stacks := false, make([]byte, 1<<16)
	for !found && !stop.Load() {
		runtime.Gosched()
		found = bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte(fn+"("))
	}
	stop.Store(true)
	<-done
	if !found {
		t.Errorf("the goroutine was never stopped in %s", fn)
	}
}
