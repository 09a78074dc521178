// Package testkit has the helpers that the tests of several packages share, and
// their flag -soak.
//
// The tests of arenapb and arenagrpc must not import it. A user's go mod tidy loads
// their imports, from whichever version of the root module that user has.
package testkit

import (
	"flag"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

// Soak is the value of -soak.
var Soak = flag.Duration("soak", 0, "keep each randomised test going for this long, with new seeds")

// Seeds yields the seeds from 0 to n-1, and then more until the time of -soak has
// passed. It stops once t has failed.
func Seeds(t testing.TB, n uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		end := time.Now().Add(*Soak)
		for seed := uint64(0); (seed < n || time.Now().Before(end)) && !t.Failed() && yield(seed); seed++ {
		}
	}
}

// Check ends t if there is an error.
func Check(t testing.TB, err error) {
	if err != nil {
		t.Helper() // only now, since it is too slow for a benchmark's loop
		t.Fatal(err)
	}
}

// Recovered returns the value that f panics with, or nil. A fault counts as a panic.
func Recovered(f func()) (v any) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { v = recover() }()
	f()
	return nil
}

// PanicOf returns the text of what f panics with, or "".
func PanicOf(f func()) string {
	if v := Recovered(f); v != nil {
		return fmt.Sprint(v)
	}
	return ""
}

// WantPanic fails t unless f panics with a text that contains cause.
func WantPanic(t testing.TB, cause string, f func()) {
	t.Helper()
	if got := PanicOf(f); got == "" || !strings.Contains(got, cause) {
		t.Errorf("panicked with %q, want a message with %q", got, cause)
	}
}

// HeapInUse returns the bytes of the Go heap that are live, with pools emptied.
func HeapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// Allocated returns the bytes that f takes from the Go heap.
func Allocated(f func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}
