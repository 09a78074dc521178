// Package deepcopy moves what a value reaches in some memory, the source, to
// the Go heap.
//
// A run is the values that one pointer, slice, string or interface refers to. A
// group is runs that overlap, such as a struct and a pointer to its field. Each
// group is copied once, as a whole, which keeps cycles and sharing. A group is
// stale if it lies in the source or leads there, and only stale ones are copied.
//
// Copy works in passes, none recursive, so depth is no limit:
//
//  1. trace.go marks, in bitmaps, every byte that is reached.
//  2. spreadStale finds the stale groups outside the source.
//  3. move.go copies the stale groups, and points the copies at one another.
//
// Values are copied as their types and pointers stored as pointers, so the GC
// sees every step. The source is never written.
package deepcopy

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// A Source is the memory to copy out of.
type Source struct {
	// Holds reports whether a heap object, given by its address, is part of it.
	Holds func(object uintptr) bool

	// Writes has the values outside it that may be entered through a pointer.
	Writes *Writes

	// Copied is called with each copy that holds pointers, once they are final.
	Copied func(shape.Run)
}

type copier struct {
	Source
	marks marks
	runs  runList // the reached values that hold pointers
	maps  []mapCopy

	// What memory outside the source refers to.
	links   []link
	leadsIn []uintptr // addresses of values that point into the source

	copies []unsafe.Pointer // by the number of the group

	inside [4]uintptr // the latest objects that Holds said yes to
}

// contains reports whether p points into the source.
func (c *copier) contains(p unsafe.Pointer) bool {
	switch object := goruntime.Object(p); {
	case object == 0:
		return false
	case slices.Contains(c.inside[:], object):
		return true
	case c.Holds(object):
		c.inside = [...]uintptr{object, c.inside[0], c.inside[1], c.inside[2]}
		return true
	}
	return false
}

// Copy replaces *v by a value in which all that it reaches in src is a copy.
// Slices, maps and interfaces outside src are followed, and copied if they lead
// into it. So are *v itself if it is a pointer, and pointers whose targets overlap
// src.Writes. Other references are shared, unless they point into such a copy.
// Copied slices have no spare capacity.
func Copy[T any](v *T, src Source) error {
	c := copier{Source: src}
	return c.copy(shape.Run{Start: unsafe.Pointer(v), Elem: shape.Of[T](), Len: 1})
}

func (c *copier) copy(root shape.Run) error {
	c.reach(root)
	if kind := root.Elem.Reflect().Kind(); kind == reflect.Pointer || kind == reflect.Interface {
		for ref := range root.Refs(nil) {
			if ref.Kind == reflect.Pointer && ref.To.Elem.PtrBytes != 0 {
				c.reach(ref.To)
			}
		}
	}
	if err := c.trace(); err != nil {
		return err
	}
	c.copies = make([]unsafe.Pointer, c.marks.numberGroups())
	c.spreadStale()
	c.move(root)
	return nil
}
