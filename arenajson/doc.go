// Package arenajson decodes JSON into ordinary Go types, with the results and
// errors of [encoding/json], and with the values in an arena.
//
//	var order Order
//	err := arenajson.Unmarshal(a, data, &order)
//
// The destination is the value that the last argument points at. The pointers,
// slices and interface values that the decoder makes for it lie in the arena, so
// the destination dies at the arena's Reset. Zero it before decoding into it
// again; a checked arena reports a destination that was not zeroed.
//
// Strings are stable: they are ordinary Go strings, and outlive the arena,
// unless [Options.ArenaStrings] is set. Maps are builtin maps on the heap, and
// count toward the arena's Limit. A nil arena stands for the heap. An untraced
// arena is refused.
//
// Any number of goroutines may decode at once, each with its own arena.
//
// # Types that decode themselves
//
// UnmarshalJSON and UnmarshalText are called only if the whole document is
// valid JSON. They get a copy of their bytes on the heap, which they may keep.
// What they allocate is outside the Limit. They are called once for each value
// of a document that decodes without error, and may be called twice otherwise.
//
// # How it works
//
// A plan, compiled once for each type, says which function decodes each part of
// the type, and at which offset. Short strings are copied into blocks of 4 KiB
// while they are scanned.
//
// Those functions take only input without errors. At an error the decoder stops,
// and replays: encoding/json decodes the whole document, on the heap, so that the
// error and the partial result are those of the running release of Go. A rare
// feature that is not an error, such as a map with float keys, is delegated:
// encoding/json decodes that value alone. Before either, the arena is charged an
// estimate of what encoding/json will allocate, so that the Limit holds there
// too.
package arenajson
