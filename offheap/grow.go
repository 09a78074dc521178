package offheap

import (
	"errors"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// grow raises the top of a segment, which may be a new one, and returns a free
// run with room for n pages at a multiple of align. Only the header of the new
// pages counts toward Held; they do themselves once they are committed.
func (p *pageHeap) grow(n, align int) (*run, error) {
	for {
		s, top := p.nextTop(n, align)
		cost := p.metadataBytes(top)
		if s != nil {
			cost = max(0, cost-int64(s.metadata))
		}
		if !p.couldAfford(cost + int64(n<<pageShift)) {
			return nil, quarry.ErrLimit
		}
		if cost <= p.room() {
			return p.raise(s, top, cost)
		}
		// Releasing may unmap s, so the plan is made again.
		if !p.release(cost - p.room()) {
			return nil, quarry.ErrLimit
		}
	}
}

// nextTop returns the segment to grow, or nil for a new one, and its new top.
func (p *pageHeap) nextTop(n, align int) (*segment, int) {
	if p.growing != 0 {
		s := segmentOf(p.growing)
		if top := p.topAfter(int(s.top), n, align); top <= segmentPages {
			return s, top
		}
	}
	return nil, p.topAfter(p.firstPage, n, align)
}

func (p *pageHeap) topAfter(top, n, align int) int {
	return roundUp(roundUp(top, align)+n, p.grain)
}

// raise carries out the plan that grow made.
func (p *pageHeap) raise(s *segment, top int, cost int64) (*run, error) {
	if s == nil {
		var err error
		if s, err = p.mapSegment(top); err != nil {
			return nil, err
		}
	}
	p.charge(cost)
	s.metadata += int32(cost)
	if s.hugePages {
		top = p.fillHugePage(s, top)
	}
	lo := int(s.top)
	s.top = int32(top)
	return p.merge(s, lo, top), nil
}

// metadataBytes returns how much of a header has been written, in whole grains,
// once its segment has grown to top.
func (p *pageHeap) metadataBytes(top int) int64 {
	unit := p.grainBytes()
	entries := roundUp(pagesOffset+top*pageEntryBytes, unit)
	notesFrom := roundDown(notesOffset+p.firstPage*sizeclass.NoteBytes, unit)
	notesTo := roundUp(notesOffset+top*sizeclass.NoteBytes, unit)
	return int64(entries + notesTo - max(notesFrom, entries))
}

// admits reports whether an empty heap has room for a run. It needs no lock.
func (p *pageHeap) admits(n, align int) bool {
	return p.limit >= segmentSize ||
		p.metadataBytes(p.topAfter(p.firstPage, n, align))+int64(roundUp(n, p.grain)<<pageShift) <= p.limit
}

// mapSegment makes a segment with no pages, which is about to grow to top.
//
// It reserves twice the size so as to find an aligned half. The slack is only
// address space, and keeping it lets the kernel join neighbouring mappings.
func (p *pageHeap) mapSegment(top int) (*segment, error) {
	mapping, err := p.sys.Reserve(2 * segmentSize)
	if err != nil {
		return nil, err
	}
	base := roundUp(addrOf(mapping), segmentSize)
	hugePages := p.chooseHugePages(mapping, top)
	// All of the header must be readable, as Free looks up any address.
	if err := p.sys.Commit(base.bytes(p.firstPage << pageShift)); err != nil {
		return nil, errors.Join(err, p.sys.Unmap(mapping))
	}
	s := segmentOf(base)
	s.top, s.hugePages = int32(p.firstPage), hugePages
	p.mappings[base] = mapping
	p.index.add(base)
	p.growing = base
	return s, nil
}

// unmapSegment ends the segment of which r, a free run, is the whole.
func (p *pageHeap) unmapSegment(r *run) error {
	s, lo, hi := r.extent()
	base, held := addrAt(s), int64(r.idle)
	p.unfile(r)
	p.index.remove(base)
	if err := p.sys.Unmap(p.mappings[base]); err != nil {
		p.index.add(base)
		p.file(s, lo, hi)
		return err
	}
	delete(p.mappings, base)
	if p.growing == base {
		p.growing = 0
	}
	p.charge(-held)
	return nil
}

// unmapAll gives everything back to the system, whether it is in use or not.
func (p *pageHeap) unmapAll() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for base, mapping := range p.mappings {
		p.index.remove(base)
		errs = append(errs, p.sys.Unmap(mapping))
	}
	for _, b := range p.direct {
		errs = append(errs, p.sys.Unmap(b.mapping))
	}
	for _, b := range p.stranded {
		errs = append(errs, p.sys.Unmap(b.mapping))
	}
	clear(p.mappings)
	clear(p.direct)
	p.warm, p.cold, p.growing, p.stranded, p.shelves = freeRuns{}, freeRuns{}, 0, nil, nil
	p.idle, p.usedPages, p.spans, p.unmapping, p.big = 0, 0, 0, 0, tally{}
	p.charge(-p.held)
	return errors.Join(errs...)
}
