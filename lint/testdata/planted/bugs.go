// Package planted holds one bug of each kind. A test runs every tool on each,
// and writes the table in docs/misuse.md. A function's comment names its row.
package planted

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
)

// Bugs are in the order of the table. Each takes an arena, a pool, an
// allocator, whether to check the arena that it makes, or a selected request's order.
var Bugs = []any{
	readAfterReset, pointerAfterReset, readAfterRewind, readAfterFree, returnPastPut, keptInGlobal, keptByCallee,
	straggler, secondPut, arenaAfterPut, staleMark, containerAfterRewind, TwoGoroutines,
	routeStores, routeQueues, routeSpawns, routeKeepsOwn, routeReadsStale,
	hiddenPointer, hiddenString, builtinAppend,
	pointerType, doubleFree, reslicedFree, foreignFree, overrun, underrun, writeAfterFree, writeAfterRealloc, leak,
}

type Node struct {
	Next *Node
	Name string
	IDs  []int
}

// Kept is where bugs leave references.
var Kept any

var sink int

// Read a number after `Reset`
func readAfterReset(a *arena.Arena) {
	n := arena.New[int](a)
	a.Reset()
	sink = *n // want "after the Reset"
}

// Read a value's string after `Reset`
func pointerAfterReset(a *arena.Arena) {
	n := arena.NewFrom(a, Node{Name: "name"})
	a.Reset()
	if n.Name == "name" { // want "after the Reset"
		sink++
	}
}

// Read after `Rewind`
func readAfterRewind(a *arena.Arena) {
	m := a.Mark()
	n := arena.New[int](a)
	a.Rewind(m)
	sink = *n // want "after the Rewind"
}

// Keep a value after `Free` (harmless)
func readAfterFree(a *arena.Arena) {
	n := arena.New[Node](a)
	a.Free()
	Kept = n // want "after the Free"
}

// Return a value past a deferred `Put`
func returnPastPut(pool *arena.Pool) string {
	a := pool.Get()
	defer pool.Put(a)
	s := arena.NewString(a, "body")
	return s // want "returned past"
}

// Leave a value in a global
func keptInGlobal(a *arena.Arena) {
	defer a.Reset()
	n := arena.New[Node](a)
	Kept = n // want "stored in the global"
}

// A callee keeps a value
func keptByCallee(a *arena.Arena) {
	defer a.Reset()
	remember(arena.New[Node](a))
}

func remember(n *Node) { Kept = n }

// Hold keeps the straggler waiting.
var Hold sync.Mutex

// A goroutine outlives its request
func straggler(a *arena.Arena) {
	defer a.Reset()
	n := arena.New[Node](a)
	go work(n) // want "handed to a goroutine"
}

func work(n *Node) {
	Hold.Lock()
	defer Hold.Unlock()
	n.Name = ""
}

// An Order is what a request decodes.
type Order struct{ Items []*Item }

type Item struct{ Sizes []int }

// A selected route puts a field in a store
func routeStores(_ *arena.Arena, o *Order) { Kept = map[string][]*Item{"key": o.Items} }

// A selected route puts an element in a queue
func routeQueues(_ *arena.Arena, o *Order) {
	queue := make(chan *Item, 1)
	queue <- o.Items[0]
	Kept = queue
}

// A selected route hands a field to a goroutine
func routeSpawns(_ *arena.Arena, o *Order) {
	go func(sizes []int) {
		Hold.Lock()
		defer Hold.Unlock()
		runtime.KeepAlive(sizes)
	}(o.Items[0].Sizes)
}

// A selected route keeps a value that it built
func routeKeepsOwn(a *arena.Arena, _ *Order) { remember(arena.New[Node](a)) }

// A request reads what an earlier one kept
func routeReadsStale(_ *arena.Arena, o *Order) {
	if sizes, ok := Kept.([]int); ok {
		sink = sizes[0]
	}
	Kept = o.Items[0].Sizes
}

// `Put` twice
func secondPut(pool *arena.Pool) {
	a := pool.Get()
	pool.Put(a)
	pool.Put(a) // want "put back twice"
}

// Allocate after `Put`
func arenaAfterPut(pool *arena.Pool) {
	a := pool.Get()
	pool.Put(a)
	arena.New[int](a) // want "after the Put"
}

// `Rewind` to a stale mark
func staleMark(a *arena.Arena) {
	m := a.Mark()
	a.Reset()
	a.Rewind(m)
}

// Use a container that grew before a `Rewind`
func containerAfterRewind(a *arena.Arena) {
	s := arena.NewSlice[int](a)
	m := a.Mark()
	s.Append(1)
	a.Rewind(m)
	sink = s.Len()
}

// Share an arena between goroutines
func TwoGoroutines(a *arena.Arena) {
	var caught atomic.Value
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			defer func() {
				if v := recover(); v != nil {
					caught.Store(v)
				}
			}()
			for i := 0; i < 5e6 && caught.Load() == nil; i++ {
				arena.New[Node](a)
				a.Reset()
			}
		})
	}
	if wg.Wait(); caught.Load() != nil {
		panic(caught.Load())
	}
}

// Untraced: store a heap pointer
func hiddenPointer(checked bool) {
	a := arena.NewArenaWith(arena.Options{Untraced: true, Checked: checked})
	arena.New[Node](a).Next = new(Node) // want "heap pointer"
	a.Reset()
}

// Untraced: store a string that a callee made
func hiddenString(checked bool) {
	a := arena.NewArenaWith(arena.Options{Untraced: true, Checked: checked})
	arena.New[Node](a).Name = label(1000)
	a.Reset()
}

func label(n int) string { return strconv.Itoa(n) }

// Untraced: use the builtin `append`
func builtinAppend(checked bool) {
	a := arena.NewArenaWith(arena.Options{Untraced: true, Checked: checked})
	n := arena.New[Node](a)
	n.IDs = append(n.IDs, 1) // want "builtin append"
	a.Reset()
}

// Give `quarry.New` a type with pointers
func pointerType(h quarry.Allocator) error {
	_, err := quarry.New[Node](h) // want "holds a Go pointer"
	return err
}

// `Free` twice
func doubleFree(h quarry.Allocator) {
	b, _ := h.Alloc(40, 0)
	h.Free(b)
	h.Free(b) // want "freed twice"
}

// `Free(b[1:])`
func reslicedFree(h quarry.Allocator) {
	b, _ := h.Alloc(40, 0)
	h.Free(b[1:])
}

// `Free` a slice from `make`
func foreignFree(h quarry.Allocator) { h.Free(make([]byte, 40)) }

// Write past a block's end
func overrun(h quarry.Allocator) {
	b, _ := h.Alloc(40, 0)
	unsafe.Slice(&b[0], 41)[40] = 1
	h.Free(b)
}

// Write before a block's start
func underrun(h quarry.Allocator) {
	first, _ := h.Alloc(40, 0)
	b, _ := h.Alloc(40, 0)
	*(*byte)(unsafe.Add(unsafe.Pointer(&b[0]), -1)) = 1
	h.Free(b)
	h.Free(first)
}

// Write after `Free`
func writeAfterFree(h quarry.Allocator) {
	b, _ := h.Alloc(40, 0)
	h.Free(b)
	b[3] = 1 // want "after the Free"
}

// Write to the old slice after `Realloc`
func writeAfterRealloc(h quarry.Allocator) error {
	b, _ := h.Alloc(40, 0)
	grown, err := h.Realloc(b, 400, 0)
	if err != nil {
		return err
	}
	b[3] = 1 // want "after the Realloc"
	h.Free(grown)
	return nil
}

// Never `Free`
func leak(h quarry.Allocator) error {
	_, err := h.Alloc(40, 0)
	return err
}
