package goruntime

import (
	"runtime"
	"slices"
	"testing"
)

func growStack(depth int) uintptr {
	var room [1024]byte
	if depth == 0 {
		runtime.GC()
		return Goroutine()
	}
	return growStack(depth-1) + uintptr(room[depth])
}

// The goroutines run one after another, so most of them get the same g.
func TestGoroutinesHaveNumbersOfTheirOwn(t *testing.T) {
	seen, numbers := map[uintptr]bool{Goroutine(): true}, make(chan [3]uintptr)
	for range 20 {
		go func() { numbers <- [3]uintptr{numberInTraceback(), Goroutine(), growStack(100)} }()
		n := <-numbers
		if seen[n[0]] || n[1] != n[0] || n[2] != n[0] {
			t.Fatalf("a traceback has %d, and Goroutine gave %d and %d, after %v", n[0], n[1], n[2], seen)
		}
		seen[n[0]] = true
	}
}

func TestTheNumberIsFoundInTheG(t *testing.T) {
	if _, ok := numberOffset(); ok != slices.Contains([]string{"amd64", "386", "arm64"}, runtime.GOARCH) {
		t.Errorf("found on %s: %v", runtime.GOARCH, ok)
	}
}
