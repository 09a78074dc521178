// Package arena allocates Go values that share one lifetime, such as those of
// a request or a parse, and releases them all at once.
//
//	a := arena.NewArena()
//	for _, job := range jobs {
//		n := arena.New[Node](a)
//		n.Name = arena.NewString(a, job.Name)
//		process(n)
//		a.Reset()
//	}
//
// An arena may hold any Go value, and its values may point anywhere: the GC
// sees every pointer in them. ([Options.Untraced] gives that up, for shorter
// GC cycles.) A nil *Arena allocates on the Go heap, so one piece of code can
// serve both ways.
//
// # Lifetimes
//
// After [Arena.Free], or once an arena is dropped, a stale reference is harmless:
// it sees its own old value. An arena that is freed after each use is about as fast
// as the heap on small inputs, and faster on large ones. The full speed comes from
// reusing memory, through [Arena.Reset], [Arena.Rewind] or a [Pool], and after
// those a stale reference is a bug: it sees zero or a later value, and stale
// strings and boxes change. Even then the GC of a default arena is not misled,
// because memory that held pointers is reused only as the same type.
//
// [Clone] and [Detach] copy a value out. [Options.Checked] finds references
// that outlive their values.
//
// # Strings
//
// Go code keeps strings anywhere, because they never change. So only [NewString]
// and [Buffer.String] make strings that die with the arena. Those of
// [StableString], [Concat] and [Sprintf] are ordinary, and may be kept for good.
//
// # Goroutines
//
// An arena serves one goroutine at a time. [Arena.Fork] makes one for another
// goroutine, with the same lifetime and limit. [NewContext] carries an arena
// through code that knows nothing of it.
//
// # Layout
//
// A chunk is a heap object that an arena fills with values. Chunks count toward
// GOGC and GOMEMLIMIT, and show in heap profiles.
//
// A lane is a sequence of chunks. All pointer-free values share one lane, whose
// chunks the GC does not scan. Each other type has a lane of []T chunks.
// Allocation moves the offset of the lane's current chunk forward:
//
//	Arena ─ pointer-free  [██████] [████████████] [██████████░░░░░░┊░░░░░░]
//	      ├ []Node        [████████████] [█████░░░░░░░░░░░░┊░░░░░░]
//	      └ []string      [███░░░░░░░░░]       ↑ off       ↑ end
//
// The window is the room between off and end. It is all that the inlined fast
// path may take, and is cut to what the limit leaves, so the fast path needs no
// check of its own for that. Memory is zeroed when it is released, so all beyond
// an offset is always zero.
//
// A lane's first chunk has room for a few values, or for what the lane needed
// before Free, and later ones grow to 1 MiB. A solo is a chunk made for one value:
// one above 16 KiB that does not fit the current chunk.
//
// A family is an arena with all its forks. Each member has lanes of its own, and
// they share the limit, and a root that holds the list of their chunks. In an
// untraced arena each chunk is unscanned except for a leading pointer to the root,
// so a pointer to any value keeps the whole family alive.
//
// A checked arena, and one that a [Pool] watches, has no windows. Every value
// misses the fast path and gets a solo, which the GC can then report on by itself.
package arena
