package pageheap

import (
	"errors"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

// unprotectStep is how many pages of a segment are unprotected at a time. They
// count toward ulimit -d, and under mlockall they are resident.
const unprotectStep = segmentPages / 64

// grow raises the top of a segment, which may be a new one, and returns a free
// run with room for n pages at a multiple of align. It adds the new pages' part
// of the header to Held. The pages themselves count once they are committed.
func (p *Heap) grow(n, align int) (*Run, error) {
	for {
		s, top := p.nextTop(n, align)
		cost := p.headerCost(s, top)
		if !p.couldAfford(cost + int64(n<<PageShift)) {
			return nil, quarry.ErrLimit
		}
		if cost == 0 || cost <= p.room() {
			return p.raise(s, top)
		}
		// Releasing may unmap s, so the plan is made again.
		if !p.release(cost - p.room()) {
			return nil, quarry.ErrLimit
		}
	}
}

// extend raises the top of s, which has a block, to at least the given page.
func (p *Heap) extend(s *segment, top int) error {
	top = mem.RoundUp(top, p.grain)
	if top > int(s.end) || !p.makeRoom(p.headerCost(s, top)) {
		return quarry.ErrLimit
	}
	_, err := p.raise(s, top)
	return err
}

// nextTop returns the segment to grow, or nil for a new one, and its new top.
func (p *Heap) nextTop(n, align int) (*segment, int) {
	if p.rising != 0 {
		s := segmentOf(p.rising)
		if top := p.topAfter(int(s.top), n, align); top <= int(s.end) {
			return s, top
		}
	}
	return nil, p.topAfter(p.firstPage, n, align)
}

func (p *Heap) topAfter(top, n, align int) int {
	return mem.RoundUp(mem.RoundUp(top, align)+n, p.grain)
}

// raise moves the top of s, or of a new segment if s is nil. The caller has made
// room under the limit for the longer header.
func (p *Heap) raise(s *segment, top int) (*Run, error) {
	var err error
	if s == nil {
		s, err = p.mapSegment(top)
	} else {
		err = p.unprotect(s, top)
	}
	if err != nil {
		return nil, err
	}
	cost := p.headerCost(s, top)
	p.charge(cost)
	s.metadata += int32(cost)
	if s.hugePages {
		top = p.fillHugePage(s, top)
	}
	lo := int(s.top)
	s.top = int32(top)
	return p.merge(s, lo, top), nil
}

// unprotect makes s writable at least as far as top.
func (p *Heap) unprotect(s *segment, top int) error {
	if top <= int(s.writable) {
		return nil
	}
	writable := p.writableFor(top, int(s.end), s.hugePages)
	if err := p.sys.Unprotect(s.memory(int(s.writable), writable)); err != nil {
		return err
	}
	s.writable = int32(writable)
	return nil
}

// writableFor returns how far to unprotect a segment that grows to top. The system
// uses a huge page only if all of it is unprotected when it is first touched.
func (p *Heap) writableFor(top, end int, hugePages bool) int {
	step := max(unprotectStep, p.grain)
	if hugePages {
		step = max(step, p.sys.HugePageSize()>>PageShift)
	}
	return min(mem.RoundUp(top, step), end)
}

// headerCost returns what raising s to top adds to Held. A nil s is a new segment.
func (p *Heap) headerCost(s *segment, top int) int64 {
	if s == nil {
		return p.metadataBytes(top)
	}
	return max(0, p.metadataBytes(top)-int64(s.metadata))
}

// metadataBytes returns how much of a header has been written, in whole grains,
// once its segment has grown to top.
func (p *Heap) metadataBytes(top int) int64 {
	unit := p.grainBytes()
	entries := mem.RoundUp(entriesOffset+top*entryBytes, unit)
	notesFrom := mem.RoundDown(notesOffset+p.firstPage*sizeclass.NoteBytes, unit)
	notesTo := mem.RoundUp(notesOffset+top*sizeclass.NoteBytes, unit)
	return int64(entries + notesTo - max(notesFrom, entries))
}

// mapSegment makes a segment with no pages, which is about to grow to top. If the
// system refuses a whole one, it settles for a shorter one.
func (p *Heap) mapSegment(top int) (*segment, error) {
	end := segmentPages
	reserved, err := p.sys.Reserve(end<<PageShift, SegmentSize)
	for err != nil && end > top {
		end = max(end/2, top)
		reserved, err = p.sys.Reserve(end<<PageShift, SegmentSize)
	}
	if err != nil {
		return nil, err
	}
	base := mem.RoundUp(mem.AddrOf(reserved), SegmentSize)
	hugePages := p.chooseHugePages(reserved, top, end)
	writable := p.writableFor(top, end, hugePages)
	// All of the header must be readable, as Free looks up any address.
	if err := p.open(reserved, base.Range(writable<<PageShift), base.Range(p.firstPage<<PageShift)); err != nil {
		return nil, err
	}
	s := segmentOf(base)
	s.top, s.writable, s.end, s.hugePages = int32(p.firstPage), int32(writable), int32(end), hugePages
	p.add(base, reserved)
	p.rising = base
	return s, nil
}

// open unprotects and commits parts of a range that was just reserved. If that
// fails, it unmaps the range.
func (p *Heap) open(reserved, writable, committed []byte) error {
	err := p.sys.Unprotect(writable)
	if err == nil {
		err = p.sys.Commit(committed)
	}
	if err != nil {
		return errors.Join(err, p.sys.Unmap(reserved))
	}
	return nil
}

// unmapSegment ends the segment of which r, a free run, is the whole.
func (p *Heap) unmapSegment(r *Run) error {
	s, lo, hi := r.extent()
	base, held := mem.AddrAt(s), int64(r.idle)
	p.unfile(r)
	reserved := p.reserved(base)
	p.remove(base)
	if err := p.sys.Unmap(reserved); err != nil {
		p.add(base, reserved)
		p.file(s, lo, hi)
		return err
	}
	if p.rising == base {
		p.rising = 0
	}
	p.charge(-held)
	return nil
}
