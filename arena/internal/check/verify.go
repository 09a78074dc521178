package check

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/guard"
	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// A hidden is a place where the values of one site hold a pointer.
type hidden struct {
	site *site
	slot *shape.Slot
}

// Verify returns an error for each place where the live values of the checkers, which
// are those of an untraced arena and its forks, point at a heap object that the
// arena does not keep alive. holds says which objects are the arena's own, and kept
// is what Keep was given.
func Verify(checkers []*Checker, holds func(object uintptr) bool, kept []any) error {
	visible := newObjectSet(checkers, holds, kept)
	var fields []hidden
	counts := make(map[hidden]int)
	for _, c := range checkers {
		for _, b := range c.live {
			elem := b.site.elem
			slots := shape.Slots(elem)
			for start := uintptr(0); len(slots) > 0 && start < b.Room; start += elem.Size {
				for i := range slots {
					if visible.has(*(*unsafe.Pointer)(unsafe.Add(b.Start, start+slots[i].Word))) {
						continue
					}
					f := hidden{b.site, &slots[i]}
					if counts[f]++; counts[f] == 1 {
						fields = append(fields, f)
					}
				}
			}
		}
	}
	var errs []error
	for _, f := range fields {
		elem := f.site.elem.Reflect()
		errs = append(errs, fmt.Errorf(
			"arena: %v%s (%v) points from an untraced arena to the heap, where the GC cannot see it; "+
				"put the target in the arena, or pass it to Keep\n%d such in values of type %v allocated at\n%s",
			elem, shape.PathTo(elem, f.slot.Offset), f.slot.Type, counts[f], f.site.typ(),
			callstack.Format(f.site.stack.Frames())))
	}
	return errors.Join(errs...)
}

// An objectSet holds the heap objects that an untraced arena keeps alive.
type objectSet struct {
	holds         func(object uintptr) bool
	rewound, kept map[uintptr]bool
	queue         []shape.Run // reached from Keep, and not yet searched
	seen          map[shape.Run]bool
}

func newObjectSet(checkers []*Checker, holds func(uintptr) bool, kept []any) *objectSet {
	set := &objectSet{
		holds: holds, rewound: map[uintptr]bool{}, kept: map[uintptr]bool{}, seen: map[shape.Run]bool{},
		queue: []shape.Run{{Start: unsafe.Pointer(unsafe.SliceData(kept)), Elem: shape.Of[any](), Len: len(kept)}},
	}
	// An unchecked arena keeps the chunks that it rewound.
	for _, c := range checkers {
		for _, g := range c.recent.list {
			set.rewound[goruntime.Object(unsafe.Pointer(g.object.Value()))] = true
		}
	}
	return set
}

func (set *objectSet) owns(object uintptr) bool { return set.holds(object) || set.rewound[object] }

// has reports whether p needs no keeping alive, or is kept alive. It searches
// the kept values breadth first, and only as far as it must.
func (set *objectSet) has(p unsafe.Pointer) bool {
	object := goruntime.Object(p)
	if object == 0 || set.owns(object) {
		return true
	}
	for !set.kept[object] && len(set.queue) > 0 {
		run := set.queue[0]
		set.queue = set.queue[1:]
		set.search(run)
	}
	return set.kept[object]
}

func (set *objectSet) search(run shape.Run) {
	for ref := range run.Refs(guard.Trap()) {
		ref.To.Len += ref.Spare()
		object := goruntime.Object(ref.To.Start)
		// The GC would not look inside the arena's own values.
		if object != 0 && set.owns(object) || set.seen[ref.To] {
			continue
		}
		set.kept[object], set.seen[ref.To] = true, true
		if ref.Kind == reflect.Map {
			keys, values := ref.Entries()
			set.queue = append(set.queue, keys, values)
		} else if ref.To.Elem != nil {
			set.queue = append(set.queue, ref.To)
		}
	}
}
