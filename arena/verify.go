package arena

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/guard"
	"github.com/quarry/quarry/internal/callstack"
	"github.com/quarry/quarry/internal/shape"
)

// Verify returns an error that names the type, field and allocation site of
// each pointer in a that the GC could not see: one to a heap object that is
// neither in a nor reached from what [Arena.Keep] holds. It returns nil unless
// a is both checked and untraced.
//
// Verify reads every value in a, and if need be all that the kept values
// reach, so nothing may be changing those. It cannot see through a kept
// closure, channel or unsafe.Pointer, as in a [sync.Map]: Keep such an object
// itself if a value points at it too. Nor does it see what Rewind has released.
func (a *Arena) Verify() error {
	if a == nil || !a.checkedByChoice() {
		return nil
	}
	defer a.enterPooled().leave()
	return a.verify()
}

func (a *Arena) mustVerify() {
	if a.check.watched() {
		return
	}
	if err := a.verify(); err != nil {
		panic(err)
	}
}

// A field is a place where the values of one site hold a pointer.
type field struct {
	site *site
	slot shape.Slot
}

func (a *Arena) verify() error {
	if !a.opts.Untraced {
		return nil
	}
	visible := a.visibleObjects()
	var fields []field
	counts := make(map[field]int)
	a.eachSolo(func(s *solo) {
		values := s.values()
		slots := shape.Slots(values.Elem)
		for start := uintptr(0); len(slots) > 0 && start < s.off; start += values.Elem.Size() {
			for _, slot := range slots {
				if visible.has(*(*unsafe.Pointer)(unsafe.Add(s.base, start+slot.Word()))) {
					continue
				}
				f := field{s.block.site, slot}
				if counts[f]++; counts[f] == 1 {
					fields = append(fields, f)
				}
			}
		}
	})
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
	own, kept map[uintptr]bool
	queue     []shape.Run // reached from Keep, and not yet searched
	seen      map[shape.Run]bool
}

func (a *Arena) visibleObjects() *objectSet {
	set := &objectSet{own: map[uintptr]bool{}, kept: map[uintptr]bool{}, seen: map[shape.Run]bool{}}
	a.eachSolo(func(s *solo) { set.own[guard.Object(s.base)] = true })
	// An unchecked arena keeps the chunks that it rewound.
	for i := len(a.check.ghosts) - 1; i >= 0 && a.check.ghosts[i].epoch == a.epoch; i-- {
		set.own[guard.Object(unsafe.Pointer(a.check.ghosts[i].object.Value()))] = true
	}
	if r := a.root; r != nil {
		set.own[guard.Object(unsafe.Pointer(r.owner))] = true
		set.queue = []shape.Run{{
			Start: unsafe.Pointer(unsafe.SliceData(r.kept.items)),
			Elem:  reflect.TypeFor[any](), Len: len(r.kept.items),
		}}
	}
	return set
}

// has reports whether p needs no keeping alive, or is kept alive. It searches
// the kept values breadth first, and only as far as it must.
func (set *objectSet) has(p unsafe.Pointer) bool {
	object := guard.Object(p)
	if object == 0 || set.own[object] {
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
		ref.To.Len += ref.Spare
		object := guard.Object(ref.To.Start)
		// The GC would not look inside the arena's own values.
		if object != 0 && set.own[object] || set.seen[ref.To] {
			continue
		}
		set.kept[object], set.seen[ref.To] = true, true
		if ref.Type.Kind() == reflect.Map {
			keys, values := ref.Entries()
			set.queue = append(set.queue, keys, values)
		} else if ref.To.Elem != nil {
			set.queue = append(set.queue, ref.To)
		}
	}
}
