package arenabench

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/bench/internal/classic"
)

// A planter builds complete binary trees, one at a time: each is released
// before the next is built.
type planter struct {
	build   func(depth int) *node
	release func(*node)
}

type treeImpl struct {
	name       string
	newPlanter func(maxDepth int) planter
}

var treeImpls = append([]treeImpl{
	{"heap", func(int) planter { return planter{heapTree, func(*node) {}} }},
	{"arena", func(int) planter { return arenaPlanter(arena.Options{}) }},
	{"untraced", func(int) planter { return arenaPlanter(arena.Options{Untraced: true}) }},
	{"classic", func(int) planter {
		a := new(classic.Arena)
		return planter{func(depth int) *node { return classicTree(a, depth) }, func(*node) { a.Reset() }}
	}},
	{"syncpool", func(int) planter { return planter{syncPoolTree, putTree} }},
	{"memslab", func(maxDepth int) planter {
		s := &nodeSlab{buf: make([]node, treeSize(maxDepth))}
		return planter{s.tree, func(*node) {
			clear(s.buf[:s.used])
			s.used = 0
		}}
	}},
}, experimentTreeImpls...)

func arenaPlanter(o arena.Options) planter {
	a := arena.NewArenaWith(o)
	return planter{func(depth int) *node { return arenaTree(a, depth) }, func(*node) { a.Reset() }}
}

func heapTree(depth int) *node {
	n := new(node)
	if depth > 0 {
		n.left, n.right = heapTree(depth-1), heapTree(depth-1)
	}
	return n
}

func arenaTree(a *arena.Arena, depth int) *node {
	n := arena.New[node](a)
	if depth > 0 {
		n.left, n.right = arenaTree(a, depth-1), arenaTree(a, depth-1)
	}
	return n
}

func classicTree(a *classic.Arena, depth int) *node {
	n := classic.New[node](a)
	if depth > 0 {
		n.left, n.right = classicTree(a, depth-1), classicTree(a, depth-1)
	}
	return n
}

type nodeSlab struct {
	buf  []node
	used int
}

func (s *nodeSlab) tree(depth int) *node {
	n := &s.buf[s.used]
	s.used++
	if depth > 0 {
		n.left, n.right = s.tree(depth-1), s.tree(depth-1)
	}
	return n
}

var nodePool = sync.Pool{New: func() any { return new(node) }}

func syncPoolTree(depth int) *node {
	n := nodePool.Get().(*node)
	if depth > 0 {
		n.left, n.right = syncPoolTree(depth-1), syncPoolTree(depth-1)
	}
	return n
}

func putTree(n *node) {
	if n.left != nil {
		putTree(n.left)
		putTree(n.right)
		*n = node{}
	}
	nodePool.Put(n)
}

func treeSize(depth int) int { return 2<<depth - 1 }

func (n *node) count() int {
	if n.left == nil {
		return 1
	}
	return 1 + n.left.count() + n.right.count()
}

// binaryTrees runs the Benchmarks Game's binary-trees on one goroutine: a tree
// one level too deep, then many short-lived trees beside a long-lived one. It
// returns how many nodes it found in them.
func binaryTrees(im treeImpl, maxDepth int) (nodes int) {
	short, long := im.newPlanter(maxDepth+1), im.newPlanter(maxDepth)
	plant := func(depth int) {
		tree := short.build(depth)
		nodes += tree.count()
		short.release(tree)
	}
	plant(maxDepth + 1)
	longLived := long.build(maxDepth)
	for depth := minDepth; depth <= maxDepth; depth += 2 {
		for range 1 << (maxDepth - depth + minDepth) {
			plant(depth)
		}
	}
	nodes += longLived.count()
	long.release(longLived)
	return nodes
}

const minDepth = 4

// binaryTreesSize returns what binaryTrees should.
func binaryTreesSize(maxDepth int) int {
	nodes := treeSize(maxDepth+1) + treeSize(maxDepth)
	for depth := minDepth; depth <= maxDepth; depth += 2 {
		nodes += treeSize(depth) << (maxDepth - depth + minDepth)
	}
	return nodes
}

func TestEveryImplBuildsTheSameTrees(t *testing.T) {
	const depth = 8
	for _, im := range treeImpls {
		if got, want := binaryTrees(im, depth), binaryTreesSize(depth); got != want {
			t.Errorf("%s: %d nodes, want %d", im.name, got, want)
		}
	}
}

func BenchmarkBinaryTrees(b *testing.B) {
	depth := 18
	if testing.Short() {
		depth = 10
	}
	want := binaryTreesSize(depth)
	for _, im := range treeImpls {
		b.Run(fmt.Sprintf("case=depth%d/impl=%s", depth, im.name), func(b *testing.B) {
			defer runtime.GC() // with the one before the next benchmark, empties nodePool
			b.ReportAllocs()
			for b.Loop() {
				if got := binaryTrees(im, depth); got != want {
					b.Fatalf("%d nodes, want %d", got, want)
				}
			}
			reportPerAlloc(b, want)
		})
	}
}

// BenchmarkGCCycle times one full collection while a tree of the given size is
// live. The GC can mark a tree in parallel, which it could not do with a list.
func BenchmarkGCCycle(b *testing.B) {
	sizes := []int{2, 8, 32, 128, 512}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for _, mib := range sizes {
		depth := 0
		for treeSize(depth+1)*int(unsafe.Sizeof(node{})) <= mib<<20 {
			depth++
		}
		for _, im := range treeImpls {
			if im.name == "syncpool" || im.name == "memslab" {
				continue // to the GC these are the heap and the default arena again
			}
			b.Run(fmt.Sprintf("case=%dMiB/impl=%s", mib, im.name), func(b *testing.B) {
				p := im.newPlanter(depth)
				tree := p.build(depth)
				runtime.GC() // finish the cycle that building began
				for b.Loop() {
					runtime.GC()
				}
				if got := tree.count(); got != treeSize(depth) {
					b.Fatalf("%d nodes survived, want %d", got, treeSize(depth))
				}
				p.release(tree)
			})
		}
	}
}
