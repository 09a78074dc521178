package pageheap

import (
	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/mem"
)

// A Request describes a block to allocate.
type Request struct {
	Size  int // bytes; for a run, a multiple of PageSize
	Align int // a power of two
	Shelf int // where to look first

	// Growing says that the block is growing in small steps. It then gets free
	// addresses after it, if possible, so that it moves ever more seldom.
	Growing bool
}

func (q Request) inPages() (n, align int) { return q.Size >> PageShift, max(1, q.Align>>PageShift) }

// Alloc allocates a run if one could serve q, and otherwise a mapping.
func (p *Heap) Alloc(q Request) (Grant, error) {
	if q.Size%PageSize == 0 && p.Admits(q) {
		return p.AllocRun(q)
	}
	return p.allocMapping(q)
}

// Admits reports whether a run could serve q if the heap were empty. It takes no lock.
func (p *Heap) Admits(q Request) bool {
	if q.Size > MaxRun || q.Align > MaxRun {
		return false
	}
	n, align := q.inPages()
	limit := p.limit.Load()
	return limit >= SegmentSize ||
		p.metadataBytes(p.topAfter(p.firstPage, n, align))+int64(mem.RoundUp(n, p.grain)<<PageShift) <= limit
}

// AllocRun allocates a run for a request that [Heap.Admits].
func (p *Heap) AllocRun(q Request) (Grant, error) {
	n, align := q.inPages()
	if !q.Growing {
		if a := p.shelves[q.Shelf].get(n, q.Align); a != 0 {
			return Grant{a, 0, q.Size}, nil
		}
	}
	p.mu.Lock()
	defer p.unlock()
	r := p.warm.find(n, align)
	if r == nil {
		p.emptyShelves(q.Shelf, func() bool { r = p.warm.find(n, align); return r != nil })
	}
	if q.Growing && align == 1 {
		// The gap before the block leaves room to a neighbour that is growing too.
		if g, err := p.place(n, 1, n/2); err == nil {
			return g, nil
		}
	} else if r != nil {
		if g, err := p.carve(r, n, align, 0); err == nil {
			return g, nil
		}
	}
	// If releasing all idle pages would not make room, refuse and keep them: the
	// caller will probably free a block and retry. The run costs less than n pages
	// if the grain at either end is committed already.
	p.emptyShelves(0, nil)
	if !p.couldAfford(int64(n-2*(p.grain-1)) << PageShift) {
		return Grant{}, p.explain(quarry.ErrLimit)
	}
	return p.insist(func() (Grant, error) { return p.place(n, align, 0) })
}

// insist is the last resort of an allocation. If try fails, it releases all idle
// pages, which the system may need, and tries once more.
func (p *Heap) insist(try func() (Grant, error)) (Grant, error) {
	g, err := try()
	if err != nil && p.totals.Idle > 0 {
		p.release(p.totals.Idle)
		g, err = try()
	}
	if err != nil {
		return Grant{}, p.explain(err)
	}
	return g, nil
}

// place allocates n pages with gap free pages on either side. It prefers pages
// that are resident, then addresses that were used before.
func (p *Heap) place(n, align, gap int) (Grant, error) {
	for _, runs := range [...]*freeRuns{&p.warm, &p.cold} {
		if r := runs.find(n+2*gap, align); r != nil {
			if g, err := p.carve(r, n, align, gap); err == nil {
				return g, nil
			}
		}
	}
	r, err := p.grow(n+2*gap, align)
	if err != nil {
		return Grant{}, err
	}
	return p.carve(r, n, align, gap)
}

// carve allocates out of the free run r, as near as it can to r's first
// committed page.
func (p *Heap) carve(r *Run, n, align, gap int) (Grant, error) {
	s, lo, hi := r.extent()
	start := mem.RoundUp(lo+gap, align)
	if resident := s.committed.set().Next(lo, hi); resident < hi {
		start = max(start, mem.RoundDown(min(resident, hi-gap-n), align))
	}
	if err := p.use(r, start, start+n); err != nil {
		return Grant{}, err
	}
	*s.run(start) = Run{pages: uint16(n)}
	s.entries[start].key = Whole
	p.totals.Blocks++
	from, to := s.markDirty(start, start+n)
	return Grant{s.pageAddr(start), from, to}, nil
}

// liveRun returns the run that is one block and starts at a, or nil.
func (p *Heap) liveRun(a mem.Addr) *Run {
	if a%PageSize != 0 || !p.Contains(a) || EntryOf(a).Key() != Whole {
		return nil
	}
	return RunAt(a)
}

// resizeRun shortens r, or lengthens it into the free pages that follow it.
func (p *Heap) resizeRun(r *Run, size int) (Grant, bool) {
	if size > MaxRun {
		return Grant{}, false
	}
	s, lo, hi := r.extent()
	end := lo + size>>PageShift
	g := Grant{Start: s.pageAddr(lo), DirtyTo: r.Pages() << PageShift}
	switch {
	case end < hi:
		p.unuse(s, end, hi)
	case end > hi:
		if s.freeEnd(hi) < end || !p.couldAfford(int64(end-hi)<<PageShift) {
			p.emptyShelves(0, nil)
		}
		if free := s.freeEnd(hi); free < end && (free < int(s.top) || p.extend(s, end) != nil) {
			return Grant{}, false
		}
		if p.use(s.run(hi), hi, end) != nil {
			return Grant{}, false
		}
		_, dirtyTo := s.markDirty(hi, end)
		g.DirtyTo += dirtyTo
	}
	r.pages = uint16(end - lo)
	return g, true
}

// use moves the pages from start up to end out of the free run r, and commits
// them. If that fails they are free again.
func (p *Heap) use(r *Run, start, end int) error {
	s, lo, hi := r.extent()
	p.unfile(r)
	s.used.set().AddRange(start, end)
	p.totals.InUse += int64(end-start) << PageShift
	p.file(s, lo, start)
	p.file(s, end, hi)
	err := p.commit(s, start, end)
	if err != nil {
		p.unuse(s, start, end)
	}
	return err
}

// commit makes used pages ready for use, with the rest of their grains.
func (p *Heap) commit(s *segment, lo, hi int) error {
	lo, hi = mem.RoundDown(lo, p.grain), mem.RoundUp(hi, p.grain)
	committed := s.committed.set()
	if committed.NextClear(lo, hi) == hi {
		return nil
	}
	cost := int64(hi-lo-committed.Count(lo, hi)) << PageShift
	if !p.makeRoom(cost) {
		return quarry.ErrLimit
	}
	if err := p.sys.Commit(s.memory(lo, hi)); err != nil {
		return err
	}
	committed.AddRange(lo, hi)
	p.charge(cost)
	return nil
}

// markDirty notes that pages are about to be written, and returns the range of
// bytes in them that may have been written before.
func (s *segment) markDirty(lo, hi int) (from, to int) {
	dirty := s.dirty.set()
	if first := dirty.Next(lo, hi); first < hi {
		from, to = (first-lo)<<PageShift, (dirty.End(first, hi)-lo)<<PageShift
	}
	dirty.AddRange(lo, hi)
	return from, to
}

// retire turns a run that was a block into a free run.
func (p *Heap) retire(r *Run) {
	p.totals.Blocks--
	p.unuse(r.extent())
}

func (p *Heap) unuse(s *segment, lo, hi int) {
	s.used.set().RemoveRange(lo, hi)
	p.totals.InUse -= int64(hi-lo) << PageShift
	p.merge(s, lo, hi)
}

// merge files unused pages as one free run together with their free neighbours.
func (p *Heap) merge(s *segment, lo, hi int) *Run {
	if lo > p.firstPage && !s.used.set().Has(lo-1) {
		lo -= s.run(lo - 1).Pages()
		p.unfile(s.run(lo))
	}
	if end := s.freeEnd(hi); end > hi {
		p.unfile(s.run(hi))
		hi = end
	}
	p.file(s, lo, hi)
	return s.run(lo)
}

// freeEnd returns where the free run that starts at page i ends, or i if none does.
func (s *segment) freeEnd(i int) int {
	if i >= int(s.top) || s.used.set().Has(i) {
		return i
	}
	return i + s.run(i).Pages()
}

// file records the pages from lo up to hi, if there are any, as a free run. The
// last page's note repeats the length, so that merge can find the run's start.
func (p *Heap) file(s *segment, lo, hi int) {
	if lo == hi {
		return
	}
	r := s.run(lo)
	*r = Run{pages: uint16(hi - lo), idle: p.idleBytes(s, lo, hi)}
	s.run(hi - 1).pages = r.pages
	p.totals.Idle += int64(r.idle)
	p.runsLike(r).add(r)
}

func (p *Heap) unfile(r *Run) {
	p.runsLike(r).remove(r)
	p.totals.Idle -= int64(r.idle)
}

func (p *Heap) runsLike(r *Run) *freeRuns {
	if r.idle > 0 {
		return &p.warm
	}
	return &p.cold
}
