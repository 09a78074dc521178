package arenabench

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

const batch = 1000

// warm returns an impl that runs fill on a default arena, and resets it.
func warm(name string, fill func(a *arena.Arena)) impl {
	return impl{name, func() func() {
		a := arena.NewArena()
		return func() {
			fill(a)
			a.Reset()
		}
	}}
}

var (
	text16     = []byte("0123456789abcdef")
	stringSink string
	forkSink   *arena.Arena
)

// BenchmarkString copies 16 bytes into a string.
func BenchmarkString(b *testing.B) {
	compare(b, "16B", batch, []impl{
		stateless("heap", func() {
			for range batch {
				stringSink = string(text16)
			}
		}),
		warm("stable", func(a *arena.Arena) {
			for range batch {
				stringSink = arena.StableString(a, text16)
			}
		}),
		warm("arena", func(a *arena.Arena) {
			for range batch {
				stringSink = arena.NewString(a, text16)
			}
		}),
	})
}

// BenchmarkRunTimeType allocates a node whose type is known only at run time, beside
// arena.New.
func BenchmarkRunTimeType(b *testing.B) {
	t := reflect.TypeFor[node]()
	prepared := arena.TypeOf(t)
	compare(b, "node", batch, []impl{
		stateless("heap", func() {
			for range batch {
				sink = reflect.New(t).UnsafePointer()
			}
		}),
		warm("alloctype", func(a *arena.Arena) {
			for range batch {
				sink = a.AllocType(prepared, 1)
			}
		}),
		warm("arena", func(a *arena.Arena) { arenaNode(a, batch) }),
	})
}

// BenchmarkFork makes eight forks, puts a node in each, and releases them.
func BenchmarkFork(b *testing.B) {
	compare(b, "8forks", 8, []impl{warm("arena", func(a *arena.Arena) {
		for range 8 {
			forkSink = a.Fork()
			arenaNode(forkSink, 1)
		}
	})})
}

type listNode struct {
	next  *listNode
	name  string
	value int32
}

func buildList(a *arena.Arena, length int) (head *listNode) {
	for i := range length {
		head = arena.NewFrom(a, listNode{next: head, value: int32(i)})
	}
	return head
}

// BenchmarkDetach copies a list out of an arena, beside building it on the heap.
func BenchmarkDetach(b *testing.B) {
	length := 1_000_000
	if testing.Short() {
		length = 10_000
	}
	compare(b, "list", length, []impl{
		stateless("heap", func() { sink = unsafe.Pointer(buildList(nil, length)) }),
		{"arena", func() func() {
			a := arena.NewArena()
			head := buildList(a, length)
			return func() { sink = unsafe.Pointer(arena.Detach(a, head)) }
		}},
	})
}

// BenchmarkMapDrain fills a map, and then deletes whichever key comes first until
// none is left, as a work list does.
func BenchmarkMapDrain(b *testing.B) {
	entries := 100_000
	if testing.Short() {
		entries = 1000
	}
	compare(b, "int", entries, []impl{
		stateless("heap", func() {
			m := make(map[int]int)
			for i := range entries {
				m[i] = i
			}
			for len(m) > 0 {
				for k := range m {
					delete(m, k)
					break
				}
			}
		}),
		warm("arena", func(a *arena.Arena) {
			m := arena.NewMap[int, int](a)
			for i := range entries {
				m.Set(i, i)
			}
			for m.Len() > 0 {
				for k := range m.All() {
					m.Delete(k)
					break
				}
			}
		}),
	})
}

// BenchmarkWatchedFill fills an arena from a pool with 2 MiB of 8-byte strings.
func BenchmarkWatchedFill(b *testing.B) {
	const strings = 2 << 20 / 8
	fill := func(name string, checkOneIn int) impl {
		pool := &arena.Pool{Options: arena.Options{Limit: 2 << 20}, CheckOneIn: checkOneIn}
		return stateless(name, func() {
			a := pool.Get()
			for range strings {
				stringSink = arena.NewString(a, text16[:8])
			}
			stringSink = ""
			pool.Put(a)
		})
	}
	compare(b, "8B", strings, []impl{fill("arena", 0), fill("watched", 1)})
}
