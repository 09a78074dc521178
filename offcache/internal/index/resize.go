package index

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

// Full reports whether the page of p must split, or lose a slot, before Insert.
func (x *Index) Full(p *Probe) bool { return int(x.dir[x.first(p)].count) >= x.layout.splitAt }

// CanSplit reports whether the directory has room for the page of p to split.
// With a good hash it always has.
func (x *Index) CanSplit(p *Probe) bool { return x.dir[p.place].depth < x.layout.maxDepth }

// Split moves about half of the page of p to the block b.
func (x *Index) Split(p *Probe, b blocks.ID) {
	if x.dir[p.place].depth == x.depth {
		x.double()
		p.place *= 2
	}
	l, i := x.layout, x.first(p)
	old := x.dir[i]
	low, high := p.page, l.buckets(b)
	for j := range high {
		high[j] = bucket{ghosts: low[j].ghosts} // a ghost does not tell which half is its own
	}
	var moved uint16
	for j := range low {
		for k, s := range low[j].slots {
			if s<<old.depth>>63 != 0 {
				vacate(low, l.home(s), j, k)
				put(high, l.home(s), s)
				moved++
			}
		}
	}
	x.fill(i, Page{old.block, old.count - moved, old.depth + 1})
	x.fill(i+x.span(old.depth+1), Page{b, moved, old.depth + 1})
}

// double gives each element of the directory a twin, in place.
func (x *Index) double() {
	x.dir = x.dir[:2*len(x.dir)]
	for i := len(x.dir) - 1; i > 0; i-- {
		x.dir[i] = x.dir[i/2]
	}
	x.depth++
}

// fill writes all the directory elements of a page, the first of which is i.
func (x *Index) fill(i int, page Page) {
	for j := range x.span(page.depth) {
		x.dir[i+j] = page
	}
}

// shrink merges the page at i with its other half for as long as they are
// sparse, frees the last page if it is empty, and reports whether it did either.
func (x *Index) shrink(i int) (shrunk bool) {
	l := x.layout
	for x.dir[i].depth > 0 {
		page := x.dir[i]
		span := x.span(page.depth)
		other := x.dir[i^span]
		if other.depth != page.depth || int(page.count+other.count) > l.mergeAt {
			return shrunk
		}
		into := l.buckets(page.block)
		for s := range slots(l.buckets(other.block)) {
			put(into, l.home(*s), *s)
		}
		l.free(other.block)
		i &^= span
		x.fill(i, Page{page.block, page.count + other.count, page.depth - 1})
		shrunk = true
	}
	return x.StopIfEmpty() || shrunk
}

// StopIfEmpty frees the only page of an index with no slot taken, and reports
// whether it did.
func (x *Index) StopIfEmpty() bool {
	if !x.Started() || x.dir[0].depth > 0 || x.dir[0].count > 0 {
		return false
	}
	x.layout.free(x.dir[0].block)
	*x = Index{}
	return true
}

// Neighbour returns some slot of the page of p, or nil if none is taken.
func (p *Probe) Neighbour() *Slot {
	for s := range slots(p.page) {
		return s
	}
	return nil
}

// Tags appends to dst, in order and once each, the tags of one page that are no
// less than from. It returns where the next page's begin, or 0 after the last.
func (x *Index) Tags(dst []Slot, from Slot) (tags []Slot, next Slot) {
	if !x.Started() {
		return dst, 0
	}
	page := x.dir[x.place(from)]
	for s := range slots(x.layout.buckets(page.block)) {
		if tag := s.load() & -x.layout.leastTag; tag >= from {
			dst = append(dst, tag)
		}
	}
	slices.Sort(dst)
	return slices.Compact(dst), (from | ^Slot(0)>>page.depth) + 1
}

func slots(page []bucket) iter.Seq[*Slot] {
	return func(yield func(*Slot) bool) {
		for i := range page {
			for j := range bucketSlots {
				if s := &page[i].slots[j]; s.load() != 0 && !yield(s) {
					return
				}
			}
		}
	}
}
