// Package decodekit has what a decoder needs of an arena, beyond allocation. It is
// for the authors of decoders, such as arenajson and arenapb, and of the servers
// that call them. A program that only decodes has no use for it.
//
// Every function takes a nil arena, which stands for the heap. A call counts as a
// use of the arena, so it is for the goroutine that owns that.
package decodekit

import (
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/internal/bridge"
)

// Contains reports whether p points into the memory of a, or of any arena that is
// released together with it, so that a Reset would change what p points at. Those
// other arenas may be busy. Stable strings, and values from before a Free, do not
// lie in an arena.
//
// Contains takes constant time, and allocates nothing once a is warm.
func Contains(a *arena.Arena, p unsafe.Pointer) bool {
	return a != nil && p != nil && bridge.Contains(a, p)
}

// ContainsString is [Contains] for the bytes of s. An empty string has none.
func ContainsString(a *arena.Arena, s string) bool {
	return s != "" && Contains(a, unsafe.Pointer(unsafe.StringData(s))) // the address is only compared
}

// Released reports whether p points at memory that a has released, by Reset,
// Rewind or Put. A decoder that wrote there would share it with later values. p
// must point at a value that has a size: not at an empty slice or string.
//
// A true result is certain. An ordinary arena no longer knows once it has handed
// the memory out again, so ask before you allocate. A checked arena always knows,
// also of what other checked arenas released, and of poisoned pointers. Memory
// that will never be reused, as after Free, is not reported.
//
// Released costs about what [Contains] does, amortized, for a pointer outside a or
// at one of a's own live values. For any other it walks a's chunks.
func Released(a *arena.Arena, p unsafe.Pointer) bool {
	return a != nil && p != nil && bridge.Released(a, p)
}

// Wrote records that the size bytes at p, which lie outside a, may now lead into
// it. [arena.Detach] then follows each pointer whose target overlaps them. A decoder
// calls it for its destination, and for the target of each other pointer outside a
// that it wrote through, even if it then failed. Slices, maps and interfaces need no
// call, since Detach always goes through those.
//
// Wrote takes a few nanoseconds, and repeats take no lasting memory. The record
// keeps p alive until a is reset, freed or rewound to an earlier mark. So leave
// the call out if the document took none of a's memory.
func Wrote(a *arena.Arena, p unsafe.Pointer, size uintptr) {
	if a != nil && size != 0 {
		bridge.Wrote(a, p, size)
	}
}

// Catch stops the panic of an arena at its Limit, and stores it in *err as an
// error that matches [github.com/quarry/quarry.ErrLimit] and gives the
// figures. Any other panic goes on. Catch must be deferred directly:
//
//	defer decodekit.Catch(&err)
func Catch(err *error) {
	if v := recover(); v != nil {
		limit := bridge.LimitError(v)
		if limit == nil {
			panic(v)
		}
		*err = limit
	}
}

// Tracks reports whether a is checked or watched, and so looks for values that are
// kept after their release. A decoder should then make each value by a call of its
// own, and say what it is for with [EnterField].
func Tracks(a *arena.Arena) bool { return a != nil && bridge.Tracks(a) }

// EnterField says that what a hands out until the matching [LeaveField] is for a
// field such as "Order.Items". Calls nest, and a document is a field with an empty
// name. Call both only if a [Tracks], and defer LeaveField, since a may panic.
func EnterField(a *arena.Arena, name string) { bridge.EnterField(a, name) }

// LeaveField ends the latest [EnterField].
func LeaveField(a *arena.Arena) { bridge.LeaveField(a) }
