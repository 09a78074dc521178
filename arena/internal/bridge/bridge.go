// Package bridge gives package decodekit the calls that are not in the API of
// package arena. That package sets them, so its types cannot be named here: each
// parameter called arena is an *arena.Arena that is not nil.
package bridge

import "unsafe"

// These are documented in decodekit, under the same names.
var (
	Contains func(arena any, p unsafe.Pointer) bool
	Released func(arena any, p unsafe.Pointer) bool
	Wrote    func(arena any, p unsafe.Pointer, size uintptr)

	Tracks     func(arena any) bool
	EnterField func(arena any, name string)
	LeaveField func(arena any)
)

// LimitError returns a recovered value as an error if it is the panic of an arena
// at its Limit, and otherwise nil.
var LimitError func(recovered any) error
