package check

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/guard"
	"github.com/quarry/quarry/internal/goruntime"
)

// ErrReleased is the error for a pointer into released memory.
var ErrReleased = errors.New("arena: use of a value after its arena's Reset, Rewind or Put")

// released has the heap objects that strict checkers have released, by address. It
// serves the whole process, since a Pool gives each request a new checked arena.
var released struct {
	sync.Mutex
	objects map[uintptr]corpse
}

// A corpse is a released block, with the Watch of its request if it had one.
type corpse struct {
	ghost
	watch *Watch
}

// recordReleased notes c, which lies at p, until the GC has collected it. A cleanup tells
// of that. Asking the weak pointers would keep their objects alive if a cycle were under
// way, and so make another request's search report them.
func recordReleased(p unsafe.Pointer, c corpse) {
	released.Lock()
	defer released.Unlock()
	if released.objects == nil {
		released.objects = make(map[uintptr]corpse)
	}
	address, object := goruntime.Object(p), c.object
	released.objects[address] = c
	runtime.AddCleanup((*byte)(p), func(address uintptr) {
		released.Lock()
		defer released.Unlock()
		if released.objects[address].object == object { // or else the address has gone to another
			delete(released.objects, address)
		}
		if len(released.objects) == 0 {
			released.objects = nil // a map never shrinks
		}
	}, address)
}

// Released reports whether p points into memory that a strict checker has
// released, or is a poisoned pointer.
func Released(p unsafe.Pointer) bool {
	if guard.InTrap(uintptr(p)) {
		return true
	}
	released.Lock()
	defer released.Unlock()
	// A dead object's address may since have gone to another.
	return !released.objects[goruntime.Object(p)].gone()
}

// Release does to the blocks of w's request that are still reachable what a strict
// checker's Release would have done. Their arena has been freed.
func (gs *Ghosts) Release(w *Watch) {
	intact := make(map[*ghost]unsafe.Pointer)
	for i, g := range gs.list {
		if p := unsafe.Pointer(g.object.Value()); p != nil && !Released(p) {
			intact[&gs.list[i]] = p
		}
	}
	for g, p := range intact {
		(&Block{Start: p, site: g.site}).Poison(0, g.room)
		recordReleased(p, corpse{*g, w})
		if g.paged {
			guard.PagesAt(p, int(g.room)).Seal()
		}
	}
}

// Faulted reports whether a fault at an address came from released memory. If so it
// says what lay there, unless the address was that of a poisoned pointer.
func Faulted(address uintptr) (what Escape, ok bool) {
	released.Lock()
	defer released.Unlock()
	for _, c := range released.objects {
		if c.covers(address) {
			what = c.site.escape()
			what.Request, what.Count = c.watch.name(), 1
			return what, true
		}
	}
	return what, guard.InTrap(address)
}
