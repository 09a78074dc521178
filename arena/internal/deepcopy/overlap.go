package deepcopy

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// A checkpoint is one in every stride elements of an array. It is chosen by
// address, so that all slices of the array agree on it.
type checkpoint struct {
	elem reflect.Type
	addr uintptr
}

const stride = 16

// coverage says how far the elements from a checkpoint on have been scanned.
type coverage map[checkpoint]uintptr

// unscanned yields the parts of r that hold references and that no earlier call
// yielded, give or take a stride at each end. Without it, the suffixes of one
// slice would cost the square of its length.
func (c coverage) unscanned(r shape.Run) iter.Seq[shape.Run] {
	return func(yield func(shape.Run) bool) {
		if r.Len <= stride || shape.From(r.Elem).PtrBytes == 0 {
			yield(r)
			return
		}
		start, size := uintptr(r.Start), r.Elem.Size()
		for at, end := start, start+r.Size(); at < end; {
			place := at / size % stride
			if place == 0 {
				point := checkpoint{r.Elem, at}
				known := c[point]
				if c[point] = max(known, end); known > at {
					at = known
					continue
				}
			}
			n := min(stride-place, (end-at)/size)
			if !yield(shape.Run{Start: unsafe.Add(r.Start, at-start), Elem: r.Elem, Len: int(n)}) {
				return
			}
			at += n * size
		}
	}
}

// A group is runs that overlap, by rising address and then longest first. They
// are copied as one or not at all.
type group struct {
	members []*node
	end     uintptr
}

// groupRuns sorts the runs among nodes into groups, and chains the members of
// each as one another's parents, so that they all turn stale if one does.
func groupRuns(nodes []*node) []group {
	runs := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		return n.private || n.mapType != nil || n.run.Size() == 0
	})
	slices.SortFunc(runs, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()))
	})
	var groups []group
	for len(runs) > 0 {
		first, n, end := runs[0], 1, runs[0].end()
		for ; n < len(runs) && runs[n].start() < end; n++ {
			end = max(end, runs[n].end())
			first.parents, runs[n].parents = append(first.parents, runs[n]), append(runs[n].parents, first)
		}
		groups, runs = append(groups, group{runs[:n], end}), runs[n:]
	}
	return groups
}

// A sharedRef is a reference that leaves the source and is not followed.
type sharedRef struct {
	from *node
	shape.Ref
}

// attach makes r an edge after all if its target lies within a group, as a
// pointer to a slice's element does. It then follows the slice to its copy.
func (r sharedRef) attach(groups []group) {
	start := uintptr(r.To.Start)
	i, _ := slices.BinarySearchFunc(groups, start+r.To.Size(), func(g group, end uintptr) int { return cmp.Compare(g.end, end) })
	if i == len(groups) || start < groups[i].members[0].start() {
		return
	}
	first := groups[i].members[0]
	first.parents = append(first.parents, r.from)
	r.from.edges = append(r.from.edges, edge{r.Offset, r.Type.Kind() == reflect.Slice, first, start - first.start()})
}

// copy gives the members their places in one copy. Two runs with pointers overlap
// only if one lies inside the other or both are stretches of one array, so the
// first has the element type of the whole. Pointer-free ones can overlap in any
// way, since a slice of a struct's last field may have grown past it.
func (g group) copy() {
	first := g.members[0]
	from, size := first.run, g.end-first.start()
	var to shape.Run
	if shape.From(from.Elem).PtrBytes == 0 {
		lead := first.start() % 8 // keeps every member's alignment
		words := make([]uint64, (lead+size+7)/8)
		from.Elem, from.Len = reflect.TypeFor[byte](), int(size)
		to = shape.Run{Start: unsafe.Add(unsafe.Pointer(&words[0]), lead), Elem: from.Elem, Len: from.Len}
	} else {
		from.Len = int(size / from.Elem.Size())
		to = shape.MakeRun(from.Elem, from.Len)
	}
	reflect.Copy(to.Slice(), from.Slice())
	for _, n := range g.members {
		n.moved = unsafe.Add(to.Start, n.start()-first.start())
	}
}
