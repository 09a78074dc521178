package check

import (
	"cmp"
	"reflect"
	"runtime"
	"slices"
	"weak"
)

// An Escape is arena.Escape, which has the documentation.
type Escape struct {
	Request string
	Field   string
	Type    reflect.Type
	Count   int
	Stack   []runtime.Frame
}

// A ghost follows a block without keeping it alive.
type ghost struct {
	object      weak.Pointer[byte]
	site        *site
	start, room uintptr
	shared      bool // values from other sites may have joined the first
	paged       bool // it is a whole set of pages
}

func ghostOf(b *Block) ghost {
	return ghost{weak.Make((*byte)(b.Start)), b.site, uintptr(b.Start), b.Room, b.shared, b.pages != nil && int(b.Room) == len(b.pages.Bytes)}
}

func (g ghost) gone() bool { return g.object.Value() == nil }

func (g ghost) covers(address uintptr) bool { return address-g.start < g.room && !g.gone() }

// Ghosts follow blocks that should soon be unreachable.
type Ghosts struct {
	list    []ghost
	pruneAt int // the length of list at which to drop the dead
}

func (gs *Ghosts) add(g ghost) {
	if len(gs.list) >= gs.pruneAt {
		gs.prune()
		gs.pruneAt = 2*len(gs.list) + 1024
	}
	gs.list = append(gs.list, g)
}

// take moves the ghosts of from to gs.
func (gs *Ghosts) take(from *Ghosts) {
	for _, g := range from.list {
		gs.add(g)
	}
	*from = Ghosts{}
}

func (gs *Ghosts) prune() { gs.list = slices.DeleteFunc(gs.list, ghost.gone) }

// Kinds yields the field of each block or, if it has none, its type.
func (gs *Ghosts) Kinds(yield func(string) bool) {
	for _, g := range gs.list {
		kind := g.site.elem.Reflect().String()
		if f := g.site.field; f != nil {
			kind = f.name
		}
		if !yield(kind) {
			return
		}
	}
}

// settleCycles is how many whole GC cycles a released value gets to die in. A
// sync.Pool holds what it was given for two.
const settleCycles = 3

// Settle runs the GC until all the blocks are gone, or have had their chance.
func (gs *Ghosts) Settle() {
	for i := 0; i < settleCycles && len(gs.list) > 0; i++ {
		runtime.GC()
		gs.prune()
	}
}

// AfterSettling calls f once the GC, at its own pace, has had that chance.
func (gs *Ghosts) AfterSettling(f func()) {
	if len(gs.list) == 0 {
		f()
		return
	}
	afterCycles(settleCycles+1, f) // one may be under way
}

// afterCycles calls f in a new goroutine once n GC cycles have ended. It counts
// them by dropping an object and waiting for it to be collected.
func afterCycles(n int, f func()) {
	if n == 0 {
		go f()
		return
	}
	runtime.AddCleanup(new([minObject]byte), func(n int) { afterCycles(n, f) }, n-1)
}

// Escapes returns the blocks that are still reachable, the largest group first: a
// decoder's by field, and others by site.
//
// A value that is intact keeps alive all that it reaches, so then only a decoder's
// outermost fields are given. Poisoned values reach nothing.
func (gs *Ghosts) Escapes(intact bool) []Escape {
	gs.prune()
	kept := make(map[*field]bool) // the fields that certainly have a reachable value
	for _, g := range gs.list {
		if g.site.field != nil && !g.shared {
			kept[g.site.field] = true
		}
	}
	type key struct {
		field string
		origin
	}
	var escapes []Escape
	index := make(map[key]int)
	for _, g := range gs.list {
		k, f, typ := key{origin: g.site.origin}, g.site.field, g.site.typ()
		if f != nil {
			if intact && f.liesWithin(kept) || g.shared && len(kept) > 0 {
				continue
			}
			k = key{f.name, origin{stack: *f.stack}}
		}
		i, ok := index[k]
		if !ok {
			i, index[k] = len(escapes), len(escapes)
			escapes = append(escapes, g.site.escape())
		}
		// One field may have values of several types, as []*T does.
		if e := &escapes[i]; typ == e.Type {
			e.Count++
		} else if holds(typ, e.Type) {
			e.Type, e.Count = typ, 1
		}
	}
	slices.SortStableFunc(escapes, func(x, y Escape) int { return cmp.Compare(y.Count, x.Count) })
	return escapes
}

// holds reports whether outer is a list of inner, or of pointers to it.
func holds(outer, inner reflect.Type) bool {
	return outer.Kind() == reflect.Slice && (outer.Elem() == inner || outer.Elem() == reflect.PointerTo(inner))
}

// Adopt makes what a fork's checker has released c's own.
func (c *Checker) Adopt(fork *Checker) {
	c.ghosts.take(&fork.ghosts)
	c.ghosts.take(&fork.recent)
	fork.sites = nil
}

// Escapes runs the GC, and returns what a strict checker has released and is still
// reachable.
func (c *Checker) Escapes() []Escape {
	all := Ghosts{list: slices.Concat(c.ghosts.list, c.recent.list)}
	all.Settle()
	return all.Escapes(c.abandoned)
}
