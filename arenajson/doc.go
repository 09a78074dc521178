// Package arenajson decodes JSON into ordinary Go types, with the results and
// errors of [encoding/json], and with the values in an arena.
//
//	var order Order
//	err := arenajson.Unmarshal(a, data, &order)
//
// For a request body, JSON lines or any other stream, use [NewDecoder].
//
// The destination is the value that the last argument points at. The pointers and
// slices that the decoder makes for it lie in the arena, so the destination dies at
// the arena's Reset. Zero it before decoding into it again; one that still points
// at released memory is an error.
//
// Strings are stable: they are ordinary Go strings, and outlive the arena, unless
// [Options.ArenaStrings] is set. Map keys, and the strings, numbers and booleans in
// interfaces, always are. Maps are builtin maps on the heap, and count toward the
// arena's Limit. A nil arena stands for the heap. An untraced arena is refused.
//
// Any number of goroutines may decode at once, each with its own arena.
//
// # Types that decode themselves
//
// UnmarshalJSON and UnmarshalText are called as encoding/json calls them: once for
// each value, and only if the whole document is valid JSON. They get a copy of their
// bytes on the heap, which they may keep. What they allocate is outside the Limit.
//
// # How it works
//
// A plan, compiled once for each type, says which function decodes each part of
// the type, and at which offset. Those functions check the syntax as they go, and
// copy short strings into blocks of 256 bytes while they scan them.
//
// So most documents take one pass. The text is validated first only when a syntax
// error could no longer be undone, or would have cost too much: for a destination
// that is not zero, before a method is called, and once the document nests deep or
// has taken much memory.
//
// A value that does not suit its type is skipped. encoding/json is shown the first
// such value alone, so that the error has the words of the running release of Go.
// A value that needs a rare feature, such as UnmarshalJSONFrom, is delegated:
// encoding/json decodes that value on the heap, alone unless there are many.
package arenajson
