// Each function here must compile to the fast path, with no call but that of
// the slow path. TestFastPathInlines reads their assembly.
package main

import "github.com/quarry/quarry/arena"

type node struct{ left, right *node }

func newInt(a *arena.Arena) *int                     { return arena.New[int](a) }
func newNode(a *arena.Arena) *node                   { return arena.New[node](a) }
func newFrom(a *arena.Arena, v int) *int             { return arena.NewFrom(a, v) }
func makeInts(a *arena.Arena, n int) []int           { return arena.MakeSlice[int](a, n, n) }
func makeNodes(a *arena.Arena, n int) []node         { return arena.MakeSlice[node](a, n, n) }
func appendInt(a *arena.Arena, s []int, v int) []int { return arena.Append(a, s, v) }

func allocType(a *arena.Arena, t *arena.Type) *node { return (*node)(a.AllocType(t, 1)) }

type point struct{ x, y int }

// A constructor must itself stay small enough to inline.
func newPoint(a *arena.Arena, x, y int) *point {
	p := arena.New[point](a)
	p.x, p.y = x, y
	return p
}

func newOrigin(a *arena.Arena) *point { return newPoint(a, 0, 0) }

func main() {}
