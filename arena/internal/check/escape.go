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
	Type  reflect.Type
	Count int
	Stack []runtime.Frame
}

// A ghost watches a released block without keeping it alive.
type ghost struct {
	object weak.Pointer[byte]
	site   *site
	cycle  uint64
}

func (g ghost) gone() bool { return g.object.Value() == nil }

func (c *Checker) haunt(b *Block) ghost {
	g := ghost{weak.Make((*byte)(b.Start)), b.site, c.cycle}
	c.addGhost(g)
	return g
}

func (c *Checker) addGhost(g ghost) {
	if len(c.ghosts) >= c.pruneAt {
		c.ghosts = slices.DeleteFunc(c.ghosts, ghost.gone)
		c.pruneAt = 2*len(c.ghosts) + 1024
	}
	c.ghosts = append(c.ghosts, g)
}

// Adopt makes what a fork's checker has released c's own.
func (c *Checker) Adopt(fork *Checker) {
	for _, g := range fork.ghosts {
		g.cycle = c.cycle
		c.addGhost(g)
	}
	fork.ghosts, fork.sites = nil, nil
}

// settleCycles is how many whole GC cycles a released value gets to die in. A
// sync.Pool holds what it was given for two.
const settleCycles = 3

// Escapes runs the GC, and returns what was released and is still reachable.
func (c *Checker) Escapes() []Escape {
	for i := 0; i < settleCycles && len(c.ghosts) > 0; i++ {
		runtime.GC()
		c.ghosts = slices.DeleteFunc(c.ghosts, ghost.gone)
	}
	return group(c.ghosts)
}

// group returns the ghosts that are still reachable, by site.
func group(ghosts []ghost) []Escape {
	var escapes []Escape
	index := make(map[origin]int)
	for _, g := range ghosts {
		if g.gone() {
			continue
		}
		i, ok := index[g.site.origin]
		if !ok {
			i = len(escapes)
			index[g.site.origin] = i
			escapes = append(escapes, Escape{Type: g.site.typ(), Stack: g.site.stack.Frames()})
		}
		escapes[i].Count++
	}
	slices.SortStableFunc(escapes, func(x, y Escape) int { return cmp.Compare(y.Count, x.Count) })
	return escapes
}

// EndCycle follows a Reset. A watcher has its ghosts reported once the GC has had
// its chance.
func (c *Checker) EndCycle() {
	c.sites, c.live = nil, nil
	c.cycle++
	if !c.Watches() || len(c.ghosts) == 0 {
		return
	}
	ghosts, report := c.ghosts, c.report
	c.ghosts = nil
	afterCycles(settleCycles+1, func() { // one may be under way
		for _, e := range group(ghosts) {
			report(e)
		}
	})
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
