package check

import (
	"errors"
	"maps"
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
	pruneAt int // the size of objects at which to drop the dead
}

// A corpse is a released block, with the Watch of its request if it had one.
type corpse struct {
	ghost
	watch *Watch
}

func recordReleased(address uintptr, object corpse) {
	released.Lock()
	defer released.Unlock()
	if released.objects == nil {
		released.objects = make(map[uintptr]corpse)
	}
	if len(released.objects) >= released.pruneAt {
		maps.DeleteFunc(released.objects, func(_ uintptr, c corpse) bool { return c.gone() })
		released.objects = maps.Collect(maps.All(released.objects)) // a map never shrinks
		released.pruneAt = 2*len(released.objects) + 1024
	}
	released.objects[address] = object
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
		recordReleased(goruntime.Object(p), corpse{*g, w})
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
