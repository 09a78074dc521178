// Package deepcopy moves what a value reaches in some memory to the Go heap.
//
// It works in three passes, none recursive, so depth is no limit. The first
// finds every run of values that is reached. The second merges runs that
// overlap, such as a struct and a pointer to its field, and copies each group
// once, which keeps sharing. The third points the copies at one another.
//
// Values are copied as their types and pointers stored as pointers, so the GC
// sees every step. The source is never written.
package deepcopy

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// A Source is the memory to copy out of.
type Source struct {
	// Contains reports whether a pointer leads into the memory.
	Contains func(unsafe.Pointer) bool

	// Copied is called with each run of copies once its pointers are final.
	Copied func(shape.Run)
}

// A node is a run or a map that the root reaches.
type node struct {
	run     shape.Run
	edges   []edge
	parents []*node
	stale   bool           // it lies in the source or leads there, so it is copied
	private bool           // run is this package's own copy, so it is mended in place
	moved   unsafe.Pointer // where the copy is

	// For a map only.
	mapType      reflect.Type
	keys, values *node
	newMap       reflect.Value
}

// An edge is a reference from one node to another.
type edge struct {
	offset uintptr
	slice  bool
	to     *node
	inner  uintptr // how far past the start of to it points
}

type copier struct {
	Source
	nodes   []*node
	index   map[shape.Run]*node
	scanned coverage
	shared  []sharedRef
}

// Copy returns v with all that it reaches in src replaced by copies. Slices,
// maps and interfaces outside src are followed, and copied if they lead into
// it. Other references are shared, unless they point into such a copy. Copied
// slices have no spare capacity.
func Copy[T any](v T, src Source) (T, error) {
	c := copier{Source: src, index: make(map[shape.Run]*node), scanned: coverage{}}
	c.private(shape.Run{Start: unsafe.Pointer(&v), Elem: reflect.TypeFor[T](), Len: 1})
	for i := 0; i < len(c.nodes); i++ {
		if err := c.scan(c.nodes[i]); err != nil {
			return v, err
		}
	}
	groups := groupRuns(c.nodes)
	for _, ref := range c.shared {
		ref.attach(groups)
	}
	stale := c.spreadStale()
	place(stale, groups)
	for _, n := range stale {
		n.relink()
	}
	// Keys are hashed last, when all that they point at is complete.
	for _, n := range stale {
		if n.mapType != nil {
			n.fillMap()
		} else {
			src.Copied(shape.Run{Start: n.moved, Elem: n.run.Elem, Len: n.run.Len})
		}
	}
	return v, nil
}

func (c *copier) private(r shape.Run) *node {
	n := &node{run: r, private: true, moved: r.Start}
	c.nodes = append(c.nodes, n)
	return n
}

// scan adds the edges that leave n, and the nodes that they lead to. What it skips
// is left to a node that overlaps n, and so will share its copy.
func (c *copier) scan(n *node) error {
	if n.mapType != nil {
		return nil
	}
	for part := range c.scanned.unscanned(n.run) {
		for ref := range part.Refs(nil) {
			ref.Offset += uintptr(part.Start) - n.start()
			if err := c.follow(n, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) follow(n *node, ref shape.Ref) error {
	inside, kind := c.Contains(ref.To.Start), ref.Type.Kind()
	switch {
	case inside && ref.To.Elem == nil:
		return fmt.Errorf("%v%s is an %v, so the size of what it points at is unknown",
			n.run.Elem, shape.PathTo(n.run.Elem, ref.Offset%n.run.Elem.Size()), ref.Type)
	case inside, kind == reflect.Map,
		(kind == reflect.Slice || kind == reflect.Interface) && shape.From(ref.To.Elem).PtrBytes != 0:
		to := c.target(ref)
		to.stale = to.stale || inside
		to.parents = append(to.parents, n)
		n.edges = append(n.edges, edge{ref.Offset, kind == reflect.Slice, to, 0})
	case (kind == reflect.Pointer || kind == reflect.Slice) && ref.To.Size() != 0:
		c.shared = append(c.shared, sharedRef{n, ref})
	}
	return nil
}

func (c *copier) target(ref shape.Ref) *node {
	if n := c.index[ref.To]; n != nil {
		return n
	}
	n := &node{run: ref.To}
	c.index[ref.To] = n
	c.nodes = append(c.nodes, n)
	if ref.Type.Kind() == reflect.Map {
		keys, values := ref.Entries()
		n.mapType, n.keys, n.values = ref.Type, c.private(keys), c.private(values)
		n.keys.parents, n.values.parents = []*node{n}, []*node{n}
		return n
	}
	// Overlapping runs must agree on their element, so arrays are flattened.
	for n.run.Elem.Kind() == reflect.Array {
		n.run.Len *= n.run.Elem.Len()
		n.run.Elem = n.run.Elem.Elem()
	}
	return n
}

// spreadStale marks what leads to a stale node, and returns all stale nodes.
func (c *copier) spreadStale() []*node {
	stale := slices.DeleteFunc(c.nodes, func(n *node) bool { return !n.stale })
	for i := 0; i < len(stale); i++ {
		for _, p := range stale[i].parents {
			if !p.stale {
				p.stale = true
				stale = append(stale, p)
			}
		}
	}
	return stale
}

func (n *node) start() uintptr { return uintptr(n.run.Start) }
func (n *node) end() uintptr   { return n.start() + n.run.Size() }

// place gives each stale node its copy.
func place(stale []*node, groups []group) {
	for _, n := range stale {
		switch {
		case n.private:
		case n.mapType != nil:
			n.newMap = reflect.MakeMapWithSize(n.mapType, n.keys.run.Len)
			n.moved = n.newMap.UnsafePointer()
		case n.run.Size() == 0:
			n.moved = shape.MakeRun(n.run.Elem, 0).Start
		}
	}
	for _, g := range groups {
		if g.members[0].stale {
			g.copy()
		}
	}
}

// relink points the copy of n at the copies of its targets.
func (n *node) relink() {
	for _, e := range n.edges {
		if !e.to.stale {
			continue
		}
		word := unsafe.Add(n.moved, e.offset)
		if e.slice { // clip it first: what lay beyond its length was not copied
			s := (*[]struct{})(word)
			*s = slices.Clip(*s)
		}
		*(*unsafe.Pointer)(word) = unsafe.Add(e.to.moved, e.inner)
	}
}

func (n *node) fillMap() {
	keys, values := n.keys.run.Slice(), n.values.run.Slice()
	for i := range keys.Len() {
		n.newMap.SetMapIndex(keys.Index(i), values.Index(i))
	}
}
