package arenabench

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/bench/internal/classic"
)

// A workload allocates count values of one size. Its loops run for a number of
// rounds, each of which allocates one value of each of its types.
type workload struct {
	name               string
	count, types, size int

	heap     func(rounds int)
	arena    func(a *arena.Arena, rounds int)
	classic  func(a *classic.Arena, rounds int)
	slab     func(rounds int) (fill, reset func())
	memSlab  func(rounds int) (op func())
	syncPool func(rounds int) (op func())
}

func workloadNamed(name string) workload {
	return workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })]
}

func (w workload) rounds() int {
	count := w.count
	if testing.Short() {
		count = min(count, 4<<20/w.size)
	}
	return count / w.types
}

func (w workload) allocs() int { return w.rounds() * w.types }

// fresh returns the impls that start each operation with no memory.
func (w workload) fresh() []impl {
	rounds := w.rounds()
	once := func(o arena.Options) func() {
		return func() {
			a := arena.NewArenaWith(o)
			w.arena(a, rounds)
			a.Free()
		}
	}
	return append([]impl{
		stateless("heap", func() { w.heap(rounds) }),
		stateless("arena", once(arena.Options{})),
		freed(func(a *arena.Arena) { w.arena(a, rounds) }),
		stateless("untraced", once(arena.Options{Untraced: true})),
		stateless("classic", func() { w.classic(new(classic.Arena), rounds) }),
		stateless("slab", func() {
			fill, _ := w.slab(rounds)
			fill()
		}),
	}, experimentImpls(w.name, rounds)...)
}

// freed returns the impl that keeps one arena, and frees it after each use.
func freed(use func(*arena.Arena)) impl {
	return impl{"freed", func() func() {
		a := arena.NewArena()
		return func() {
			use(a)
			a.Free()
		}
	}}
}

// reused returns the impls that keep their memory from one operation to the
// next. The heap and the experiment do so in their own way, and are as in fresh.
func (w workload) reused() []impl {
	rounds := w.rounds()
	return append([]impl{
		stateless("heap", func() { w.heap(rounds) }),
		w.reusedArena("arena", arena.Options{}),
		w.reusedArena("untraced", arena.Options{Untraced: true}),
		{"classic", func() func() {
			a := new(classic.Arena)
			return func() {
				w.classic(a, rounds)
				a.Reset()
			}
		}},
		{"syncpool", func() func() { return w.syncPool(rounds) }},
		{"slab", func() func() {
			fill, reset := w.slab(rounds)
			return func() {
				fill()
				reset()
			}
		}},
		{"memslab", func() func() { return w.memSlab(rounds) }},
		{"clear", func() func() {
			buf := make([]byte, w.allocs()*w.size)
			return func() { clear(buf) }
		}},
		// On amd64 the runtime bypasses the cache to clear 32 MiB or more in one
		// call. This shows what pieces cost without that.
		{"piecewise", func() func() {
			buf := make([]byte, w.allocs()*w.size)
			return func() {
				for piece := range slices.Chunk(buf, 1<<20) {
					clear(piece)
				}
			}
		}},
	}, experimentImpls(w.name, rounds)...)
}

func (w workload) reusedArena(name string, o arena.Options) impl {
	return impl{name, func() func() {
		a, rounds := arena.NewArenaWith(o), w.rounds()
		return func() {
			w.arena(a, rounds)
			a.Reset()
		}
	}}
}

// BenchmarkFresh fills an arena, new or freed before, and frees it.
func BenchmarkFresh(b *testing.B) {
	for _, w := range workloads {
		compare(b, w.name, w.allocs(), w.fresh())
	}
}

// BenchmarkReused fills an arena and resets it.
func BenchmarkReused(b *testing.B) {
	for _, w := range workloads {
		compare(b, w.name, w.allocs(), w.reused())
	}
}

// BenchmarkFreshUnderGC is BenchmarkFresh while the GC never rests.
func BenchmarkFreshUnderGC(b *testing.B) {
	collectUntilDone(b)
	BenchmarkFresh(b)
}

// BenchmarkReusedUnderGC is BenchmarkReused while the GC never rests.
func BenchmarkReusedUnderGC(b *testing.B) {
	collectUntilDone(b)
	BenchmarkReused(b)
}

func collectUntilDone(b *testing.B) {
	var (
		done      atomic.Bool
		collector sync.WaitGroup
	)
	collector.Go(func() {
		for !done.Load() {
			runtime.GC()
		}
	})
	b.Cleanup(func() {
		done.Store(true)
		collector.Wait()
	})
}

// BenchmarkUsedOnce shows how many nodes it takes for an arena that is never
// reused to pay for itself.
func BenchmarkUsedOnce(b *testing.B) {
	for _, n := range []int{1, 5, 20, 100, 1000, 10_000} {
		compare(b, strconv.Itoa(n), n, append([]impl{
			stateless("heap", func() { heapNode(n) }),
			stateless("arena", func() {
				a := arena.NewArena()
				arenaNode(a, n)
				a.Free()
			}),
			freed(func(a *arena.Arena) { arenaNode(a, n) }),
			stateless("untraced", func() {
				a := arena.NewArenaWith(arena.Options{Untraced: true})
				arenaNode(a, n)
				a.Free()
			}),
		}, experimentImpls("node", n)...))
	}
}

// BenchmarkChecked shows the price of Options.Checked in a reused arena.
func BenchmarkChecked(b *testing.B) {
	for _, name := range []string{"8B", "512B", "node"} {
		w := workloadNamed(name)
		w.count = 1000
		compare(b, w.name, w.allocs(), []impl{
			w.reusedArena("arena", arena.Options{}),
			w.reusedArena("checked", arena.Options{Checked: true}),
		})
	}
}

// ns/alloc is right only if the loops allocate what their workload declares.
func TestLoopsAllocateWhatTheyDeclare(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a GC cycle allocates too
	const rounds = 3
	for _, w := range workloads {
		if got := testing.AllocsPerRun(5, func() { w.heap(rounds) }); int(got) != rounds*w.types {
			t.Errorf("%s: %v heap allocations, want %d", w.name, got, rounds*w.types)
		}
		a := arena.NewArena()
		w.arena(a, rounds)
		if got, want := a.Stats().Used, int64(rounds*w.types*w.size); got != want {
			t.Errorf("%s: %d bytes in the arena, want %d", w.name, got, want)
		}
	}
}
