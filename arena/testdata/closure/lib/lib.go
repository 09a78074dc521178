// Package lib returns closures that allocate, as middleware does. The compiler
// inlines these functions into package main, and compiles the closures again there.
package lib

import "github.com/quarry/quarry/arena"

type pair struct {
	name string
	next *pair
}

// The sinks make the results escape.
var (
	Names []string
	Value any
)

// Values uses the functions that are not variadic.
func Values(a *arena.Arena) func(string) {
	return func(x string) {
		p := arena.NewFrom(a, pair{arena.NewString(a, x), arena.New[pair](a)})
		Value = arena.Box(a, *p)
		Names = append(arena.Grow(a, arena.MakeSlice[string](a, 1, 1), 1), x)
		m, b := arena.NewMap[string, int](a), arena.NewBuffer(a)
		m.Set(x, 1)
		_, _ = b.Write(arena.AppendString(a, nil, x))
	}
}

// NotInlined shows one way to keep the arguments of Append off the heap.
//
//go:noinline
func NotInlined(a *arena.Arena) func(string) {
	return func(x string) { Names = arena.Append(a, arena.SliceOf(a, x), x) }
}

// Named shows another.
func Named(a *arena.Arena) func(string) {
	return func(x string) { collect(a, x) }
}

func collect(a *arena.Arena, x string) { Names = arena.Append(a, arena.SliceOf(a, x), x) }
