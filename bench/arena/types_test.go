package arenabench

import (
	"strconv"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

// A syntax is like a node of a parser's tree. Each Fields makes another type, of
// 24 to 56 bytes.
type syntax[Fields any] struct {
	left, right *node
	fields      Fields
}

// BenchmarkThirtyTypesOnce puts a few values of each of 30 types in an arena that is
// never reused, as a parser of a small file does. This is an arena's worst case.
func BenchmarkThirtyTypesOnce(b *testing.B) {
	for _, each := range []int{1, 3, 8, 30} {
		compare(b, strconv.Itoa(each)+"each", 30*each, []impl{
			stateless("heap", func() { heapSyntax(each) }),
			stateless("arena", func() { arenaSyntax(arena.NewArena(), each) }),
			freed(func(a *arena.Arena) { arenaSyntax(a, each) }),
		})
	}
}

func heapSyntax(rounds int) {
	for range rounds {
		sink = unsafe.Pointer(new(syntax[[1]int]))
		sink = unsafe.Pointer(new(syntax[[2]int]))
		sink = unsafe.Pointer(new(syntax[[3]int]))
		sink = unsafe.Pointer(new(syntax[[4]int]))
		sink = unsafe.Pointer(new(syntax[[5]int]))
		sink = unsafe.Pointer(new(syntax[[1]uint]))
		sink = unsafe.Pointer(new(syntax[[2]uint]))
		sink = unsafe.Pointer(new(syntax[[3]uint]))
		sink = unsafe.Pointer(new(syntax[[4]uint]))
		sink = unsafe.Pointer(new(syntax[[5]uint]))
		sink = unsafe.Pointer(new(syntax[[1]int64]))
		sink = unsafe.Pointer(new(syntax[[2]int64]))
		sink = unsafe.Pointer(new(syntax[[3]int64]))
		sink = unsafe.Pointer(new(syntax[[4]int64]))
		sink = unsafe.Pointer(new(syntax[[5]int64]))
		sink = unsafe.Pointer(new(syntax[[1]uint64]))
		sink = unsafe.Pointer(new(syntax[[2]uint64]))
		sink = unsafe.Pointer(new(syntax[[3]uint64]))
		sink = unsafe.Pointer(new(syntax[[4]uint64]))
		sink = unsafe.Pointer(new(syntax[[5]uint64]))
		sink = unsafe.Pointer(new(syntax[[1]float64]))
		sink = unsafe.Pointer(new(syntax[[2]float64]))
		sink = unsafe.Pointer(new(syntax[[3]float64]))
		sink = unsafe.Pointer(new(syntax[[4]float64]))
		sink = unsafe.Pointer(new(syntax[[5]float64]))
		sink = unsafe.Pointer(new(syntax[[1]uintptr]))
		sink = unsafe.Pointer(new(syntax[[2]uintptr]))
		sink = unsafe.Pointer(new(syntax[[3]uintptr]))
		sink = unsafe.Pointer(new(syntax[[4]uintptr]))
		sink = unsafe.Pointer(new(syntax[[5]uintptr]))
	}
}

func arenaSyntax(a *arena.Arena, rounds int) {
	for range rounds {
		sink = unsafe.Pointer(arena.New[syntax[[1]int]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]int]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]int]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]int]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]int]](a))
		sink = unsafe.Pointer(arena.New[syntax[[1]uint]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]uint]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]uint]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]uint]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]uint]](a))
		sink = unsafe.Pointer(arena.New[syntax[[1]int64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]int64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]int64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]int64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]int64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[1]uint64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]uint64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]uint64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]uint64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]uint64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[1]float64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]float64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]float64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]float64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]float64]](a))
		sink = unsafe.Pointer(arena.New[syntax[[1]uintptr]](a))
		sink = unsafe.Pointer(arena.New[syntax[[2]uintptr]](a))
		sink = unsafe.Pointer(arena.New[syntax[[3]uintptr]](a))
		sink = unsafe.Pointer(arena.New[syntax[[4]uintptr]](a))
		sink = unsafe.Pointer(arena.New[syntax[[5]uintptr]](a))
	}
}
