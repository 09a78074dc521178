// Package callstack records where a call came from, cheaply enough to do it
// for every allocation, and turns the record into frames for a report.
package callstack

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A Stack holds the innermost return addresses of a goroutine, then zeros.
// It is comparable, so it can key a map that groups by call site.
type Stack [32]uintptr

// Capture records the calling goroutine's stack, less skip frames: 0 starts
// at the caller of Capture. It does not allocate.
func Capture(skip int) Stack {
	var s Stack
	runtime.Callers(skip+2, s[:])
	return s
}

// CaptureShort is [Capture] for at most depth frames. The cost is in proportion.
func CaptureShort(skip, depth int) Stack {
	var s Stack
	runtime.Callers(skip+2, s[:depth])
	return s
}

// Frames returns the frames of s, innermost first, less those of Quarry's own
// library code. A stack that has no other frame is returned
// whole. The zero Stack has no frames.
func (s Stack) Frames() []runtime.Frame {
	n := slices.Index(s[:], 0)
	if n < 0 {
		n = len(s)
	}
	var frames []runtime.Frame
	iter := runtime.CallersFrames(s[:n])
	for more := n > 0; more; {
		var f runtime.Frame
		f, more = iter.Next()
		if f.Function != "runtime.goexit" { // every goroutine's false bottom
			frames = append(frames, f)
		}
	}
	if user := slices.DeleteFunc(slices.Clone(frames), func(f runtime.Frame) bool { return inLibrary(f.File) }); len(user) > 0 {
		return user
	}
	return frames
}

// Format prints frames as a panic does, indented by one tab: a function on
// one line and its position on the next. Each line ends in a newline.
func Format(frames []runtime.Frame) string {
	var b strings.Builder
	for _, f := range frames {
		fmt.Fprintf(&b, "\t%s\n\t\t%s:%d\n", f.Function, f.File, f.Line)
	}
	return b.String()
}

// moduleRoot is the module's directory as the compiler recorded it, which
// holds under -trimpath and vendoring too.
var moduleRoot = sync.OnceValue(func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "internal/callstack/callstack.go")
})

// inLibrary goes by file, since a library closure that is inlined into a
// user's function is named after that function.
func inLibrary(file string) bool {
	rel, ok := strings.CutPrefix(file, moduleRoot())
	if unversioned, _, cached := strings.Cut(moduleRoot(), "quarry@"); !ok && cached {
		// In the module cache, arenapb and arenagrpc lie in folders of their own.
		rel, ok = strings.CutPrefix(file, unversioned+"quarry/")
	}
	if !ok || strings.HasSuffix(rel, "_test.go") {
		return false
	}
	dir, _, _ := strings.Cut(rel, "/")
	return !slices.Contains([]string{"examples", "recipes", "bench", "lint"}, dir)
}
