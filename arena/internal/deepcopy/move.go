package deepcopy

import (
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/shape"
)

// move copies the stale groups, and makes root lead to the copies.
func (c *copier) move(root shape.Run) {
	c.copyGroupsWithPointers()
	maps := make([]reflect.Value, len(c.maps))
	for i, m := range c.maps {
		if g, _ := c.marks.groupOf(uintptr(m.at), uintptr(m.at)); g.stale {
			maps[i] = reflect.MakeMapWithSize(m.typ, m.keys.Len)
			c.copies[g.number] = maps[i].UnsafePointer()
		}
	}
	for i := range c.runs.len {
		if r := c.runs.at(i); r.Len > 0 {
			c.relink(*r)
		}
	}

	// Keys are hashed last, when all that they point at is complete.
	for i := range c.runs.len {
		if r := c.runs.at(i); r.Len > 0 {
			c.Copied(*r)
		}
	}
	for i, m := range c.maps {
		if maps[i].IsValid() {
			keys, values := c.latest(m.keys).Slice(), c.latest(m.values).Slice()
			for j := range keys.Len() {
				maps[i].SetMapIndex(keys.Index(j), values.Index(j))
			}
		}
	}
	bulk.CopyValues(root.Elem, root.Start, c.latest(root).Start, 1)
}

// copyGroupsWithPointers replaces one run of each such stale group by the
// group's copy, and empties the other runs.
//
// Two runs with pointers overlap only if one lies inside an element of the other,
// or both are stretches of one array. A run is queued only if it adds something.
// So the last one queued at a group's start has the element type of the whole.
func (c *copier) copyGroupsWithPointers() {
	for i := c.runs.len - 1; i >= 0; i-- {
		r := c.runs.at(i)
		start := uintptr(r.Start)
		g, _ := c.marks.groupOf(start, start)
		if !g.stale || g.start != start || c.copies[g.number] != nil {
			r.Len = 0
			continue
		}
		n := 1
		if size := c.marks.groupSize(start); size > r.Elem.Size {
			n = int(size / r.Elem.Size)
		}
		to := shape.MakeRun(r.Elem, n)
		bulk.CopyValues(r.Elem, to.Start, r.Start, n)
		*r, c.copies[g.number] = to, to.Start
	}
}

// relink points the references in r, which is a copy, at the other copies.
func (c *copier) relink(r shape.Run) {
	for ref := range r.Refs(nil) {
		var to unsafe.Pointer
		switch {
		case ref.Kind == reflect.Map:
			to = c.copyOf(ref.To.Start, 1)
		case ref.To.Elem == nil:
		case ref.To.Size() != 0:
			to = c.copyOf(ref.To.Start, ref.To.Size())
		case c.contains(ref.To.Start):
			to = ref.To.Elem.New(0)
		}
		if to == nil {
			continue
		}
		if ref.Kind == reflect.Slice { // what lay beyond its length was not copied
			s := (*[]struct{})(ref.At)
			*s = slices.Clip(*s)
		}
		*(*unsafe.Pointer)(ref.At) = to
	}
}

// latest returns the copy of r, or r if it has none.
func (c *copier) latest(r shape.Run) shape.Run {
	if r.Size() != 0 {
		if to := c.copyOf(r.Start, r.Size()); to != nil {
			r.Start = to
		}
	}
	return r
}

// copyOf returns the copy of the size bytes at p, or nil if they do not lie in
// one stale group. A pointer-free group is copied when it is first asked for.
func (c *copier) copyOf(p unsafe.Pointer, size uintptr) unsafe.Pointer {
	g, ok := c.marks.groupOf(uintptr(p), uintptr(p)+size-1)
	if !ok || !g.stale {
		return nil
	}
	offset := uintptr(p) - g.start
	if c.copies[g.number] == nil {
		c.copies[g.number] = copyBytes(unsafe.Add(p, -int(offset)), c.marks.groupSize(g.start))
	}
	return unsafe.Add(c.copies[g.number], offset)
}

// copyBytes copies a pointer-free group, whose runs may be of any types. It keeps
// every alignment that a value of at most size bytes can have.
func copyBytes(from unsafe.Pointer, size uintptr) unsafe.Pointer {
	align := min(uintptr(1)<<(bits.Len(uint(size))-1), 8)
	lead := uintptr(from) & (align - 1)
	to := make([]byte, (lead+size+align-1)&^(align-1))[lead:] // the heap aligns an object as its size allows
	bulk.Copy(to, unsafe.Slice((*byte)(from), size))
	return unsafe.Pointer(&to[0])
}
