package pageheap

import "github.com/quarry/quarry/offheap/internal/mem"

// Transparent huge pages save page faults and TLB misses, but the first touch
// makes a whole one resident. So a segment that has them grows by whole huge
// pages, which count toward Held at once, and it gives them up for good before
// any of it is released. Every other segment forbids them, whatever the
// system's default is.
//
// Refused advice is ignored: a kernel without huge pages refuses all of it.

// wantHugePages is the whole policy. A small heap does without, since rounding
// up to a huge page would be a large share of it.
func wantHugePages(held int64) bool { return held >= 24<<20 }

// chooseHugePages advises the system on a new segment that is about to grow to
// top, and reports whether it may have huge pages.
func (p *Heap) chooseHugePages(reserved []byte, top, end int) bool {
	size := p.sys.HugePageSize()
	allow := wantHugePages(p.totals.Held) && size >= p.firstPage<<PageShift && size <= SegmentSize &&
		end == segmentPages &&
		int64(mem.RoundUp(top<<PageShift, size)) <= p.room()
	return p.sys.SetHugePages(reserved, allow) == nil && allow
}

// fillHugePage rounds a segment's new top up to a huge page and counts all
// below it as resident. If the limit forbids that, it leaves top as it is.
func (p *Heap) fillHugePage(s *segment, top int) int {
	lo, hi := int(s.top), mem.RoundUp(top, p.sys.HugePageSize()>>PageShift)
	header := int32(p.firstPage << PageShift)
	cost := int64(header-s.metadata) + int64((hi-lo)<<PageShift)
	if cost > p.room() || p.sys.Commit(s.memory(lo, hi)) != nil {
		p.forbidHugePages(s)
		return top
	}
	p.charge(cost)
	s.metadata = header
	s.committed.set().AddRange(lo, hi)
	return hi
}

func (p *Heap) forbidHugePages(s *segment) {
	if s.hugePages {
		s.hugePages = false
		_ = p.sys.SetHugePages(p.reserved(mem.AddrAt(s)), false)
	}
}
