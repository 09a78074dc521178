package goruntime

// Inline calls f. A function that only passes it a closure is inlined with all of the
// closure, however far that is over the compiler's budget: a call through a parameter
// is cheap, and a closure that is called once may be large. Uses must not be nested,
// as the compiler would take that for recursion. TestALocalsFastPathsInline guards this.
func Inline(f func()) { f() }
