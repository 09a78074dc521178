package deepcopy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// A link says that the value at from, which is outside the source, is stale if
// the bytes from first to last lie in one stale group.
type link struct{ from, first, last uintptr }

// A mapCopy is a map that was reached, with its entries copied out. The map
// itself counts as a group of one byte, at its address.
type mapCopy struct {
	typ          reflect.Type
	at           unsafe.Pointer
	keys, values shape.Run
}

// reach marks r, and queues those of its values that are new and hold pointers.
func (c *copier) reach(r shape.Run) {
	start := uintptr(r.Start)
	if r.Elem.PtrBytes == 0 {
		c.marks.cover(start, start+r.Size(), nil)
		return
	}
	// Runs that overlap must agree on their element, so arrays are flattened.
	for r.Elem.Reflect().Kind() == reflect.Array {
		t := r.Elem.Reflect()
		r.Len, r.Elem = r.Len*t.Len(), shape.From(t.Elem())
	}
	queued := 0 // the elements before this one are already queued
	c.marks.cover(start, start+r.Size(), func(first, last uintptr) {
		from, to := 0, 1
		if r.Len > 1 {
			from, to = int((first-start)/r.Elem.Size), int((last-start)/r.Elem.Size)+1
		}
		if from = max(from, queued); from < to {
			c.runs.push(shape.Run{Start: unsafe.Add(r.Start, uintptr(from)*r.Elem.Size), Elem: r.Elem, Len: to - from})
			queued = to
		}
	})
}

// trace follows the references of every queued run, which queues more.
func (c *copier) trace() error {
	for i := 0; i < c.runs.len; i++ {
		run := *c.runs.at(i)
		outside, leadsIn := !c.contains(run.Start), false
		for ref := range run.Refs(nil) {
			switch {
			case !c.contains(ref.To.Start):
				if size := c.leave(ref); size != 0 && outside {
					c.link(run.Start, ref.To.Start, size)
				}
			case ref.To.Elem == nil:
				elem := run.Elem.Reflect()
				return fmt.Errorf("%v%s is an %v, so the size of what it points at is unknown",
					elem, shape.PathTo(elem, (uintptr(ref.At)-uintptr(run.Start))%elem.Size()), ref.Type)
			default:
				leadsIn = true
				if ref.To.Size() != 0 {
					c.reach(ref.To)
					c.marks.setStale(uintptr(ref.To.Start))
				}
			}
		}
		if outside && leadsIn {
			c.leadsIn = append(c.leadsIn, uintptr(run.Start))
		}
	}
	return nil
}

// leave handles a reference to memory outside the source. It returns the size
// of the target, or 0 if that can never be part of a copy.
func (c *copier) leave(ref shape.Ref) uintptr {
	switch {
	case ref.Kind == reflect.Map:
		c.reachMap(ref)
		return 1
	case ref.To.Elem == nil || ref.Kind == reflect.String:
		return 0
	case ref.To.Elem.PtrBytes == 0 || ref.To.Len == 0:
	case ref.Kind != reflect.Pointer || c.Writes.overlaps(ref.To.Start, ref.To.Size()):
		c.reach(ref.To)
	}
	return ref.To.Size()
}

func (c *copier) reachMap(ref shape.Ref) {
	at := uintptr(ref.To.Start)
	if c.marks.covers(at) || shape.From(ref.Type.Key()).PtrBytes == 0 && shape.From(ref.Type.Elem()).PtrBytes == 0 {
		return
	}
	c.marks.cover(at, at+1, nil)
	keys, values := ref.Entries()
	c.maps = append(c.maps, mapCopy{ref.Type, ref.To.Start, keys, values})
	for _, r := range [...]shape.Run{keys, values} {
		if r.Elem.PtrBytes != 0 && r.Len > 0 {
			c.reach(r)
			c.link(ref.To.Start, r.Start, r.Size())
		}
	}
}

func (c *copier) link(from, to unsafe.Pointer, size uintptr) {
	c.links = append(c.links, link{uintptr(from), uintptr(to), uintptr(to) + size - 1})
}

// spreadStale marks the groups outside the source that lead into it, whether
// directly or through other such groups.
func (c *copier) spreadStale() {
	links := c.links[:0]
	for _, l := range c.links {
		if g, ok := c.marks.groupOf(l.first, l.last); ok {
			l.first = g.start
			links = append(links, l)
		}
	}
	slices.SortFunc(links, func(x, y link) int { return cmp.Compare(x.first, y.first) })
	for queue := c.leadsIn; len(queue) > 0; {
		at := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		g, _ := c.marks.groupOf(at, at)
		if g.stale {
			continue
		}
		c.marks.setStale(g.start)
		i, _ := slices.BinarySearchFunc(links, g.start, func(l link, start uintptr) int { return cmp.Compare(l.first, start) })
		for ; i < len(links) && links[i].first == g.start; i++ {
			queue = append(queue, links[i].from)
		}
	}
}

// A runList is a list that grows without copying more than its first block.
type runList struct {
	blocks [][]shape.Run
	len    int
}

const blockLen = 1024

func (l *runList) at(i int) *shape.Run { return &l.blocks[i/blockLen][i%blockLen] }

func (l *runList) push(r shape.Run) {
	if l.len%blockLen == 0 {
		l.blocks = append(l.blocks, make([]shape.Run, 0, min(max(l.len, 4), blockLen)))
	}
	last := &l.blocks[len(l.blocks)-1]
	*last = append(*last, r)
	l.len++
}
