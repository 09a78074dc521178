package pageheap

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quarry/quarry/offheap/internal/mem"
)

// Verify checks the heap's records, and returns the first fault. It calls span for
// each run whose entries its owner has overwritten; no owner may be doing so now.
func (p *Heap) Verify(span func(*Run) error) error {
	defer p.lockAll()()
	v := verifier{p: p, span: span, listed: Listing{}, keyless: map[mem.Addr]bool{}}
	for base := range p.all {
		if err := v.segment(segmentOf(base)); err != nil {
			return fmt.Errorf("segment %#x: %w", base, err)
		}
	}
	for _, runs := range []*freeRuns{&p.warm, &p.cold} {
		for i := range runs.lists {
			if runs.occupied().Has(i) == runs.lists[i].Empty() {
				return fmt.Errorf("free list %d disagrees with its bit", i)
			}
			if err := v.listed.Check(&runs.lists[i]); err != nil {
				return err
			}
		}
	}
	if len(v.listed) != 0 {
		return fmt.Errorf("%d free runs are missing from their lists", len(v.listed))
	}
	for i := range p.shelves {
		for j, a := range p.shelves[i].starts[:p.shelves[i].count] {
			if !v.keyless[a] || RunAt(a).pages != p.shelves[i].lengths[j] {
				return fmt.Errorf("shelf %d has a run at %#x that is not waiting for reuse", i, a)
			}
			delete(v.keyless, a)
		}
	}
	return v.totals()
}

// A Listing says which list each run should be in, by the address of its record.
type Listing map[mem.Addr]*List

// Check walks l and deletes its runs from the listing. It follows a link only to
// a run that belongs in l, and only once.
func (listed Listing) Check(l *List) error {
	for prev, a := mem.Addr(0), l.head; a != 0; prev, a = a, mem.At[Run](a).next {
		if listed[a] != l || mem.At[Run](a).prev != prev {
			return fmt.Errorf("a list has a bad link to %#x", a)
		}
		delete(listed, a)
	}
	return nil
}

// A verifier walks every segment, and adds up what the totals should be.
type verifier struct {
	p       *Heap
	span    func(*Run) error
	listed  Listing
	keyless map[mem.Addr]bool // used runs with key 0: shelved, or being freed just now
	found   Stats
}

func (v *verifier) segment(s *segment) error {
	top := int(s.top)
	if top <= v.p.firstPage || s.top > s.writable || s.writable > s.end || s.end > segmentPages {
		return fmt.Errorf("its top is page %d, of %d writable and %d in all", top, s.writable, s.end)
	}
	v.found.Held += int64(s.metadata) + int64(s.committed.set().Count(0, segmentPages))<<PageShift
	for i, word := range s.committed {
		if s.used[i]&^s.dirty[i] != 0 || s.dirty[i]&^word != 0 {
			return fmt.Errorf("near page %d, a used page is not dirty or a dirty one is not committed", i*64)
		}
	}
	for lo := v.p.firstPage; lo < top; {
		hi := lo + s.run(lo).Pages()
		if hi == lo || hi > top {
			return fmt.Errorf("the run at page %d ends at page %d", lo, hi)
		}
		if err := v.run(s, lo, hi); err != nil {
			return fmt.Errorf("run at page %d: %w", lo, err)
		}
		lo = hi
	}
	return nil
}

func (v *verifier) run(s *segment, lo, hi int) error {
	r, key, used := s.run(lo), s.entries[lo].Key(), s.used.set().Count(lo, hi)
	if used != 0 && used != hi-lo {
		return fmt.Errorf("%d of its %d pages are used", used, hi-lo)
	}
	v.found.Blocks += int64(min(used, 1))
	v.found.InUse += int64(used) << PageShift
	if used != 0 && key != 0 && key != Whole {
		return v.span(r)
	}
	for i := lo; i < hi; i++ {
		if e := &s.entries[i]; e.Reciprocal != 0 || (used == 0 || i != lo) && e.Key() != 0 {
			return fmt.Errorf("page %d has a stray entry", i)
		}
	}
	switch {
	case used != 0:
		v.keyless[r.Start()] = key == 0
		return nil
	case s.freeEnd(hi) != hi:
		return fmt.Errorf("it is not merged with the free run at page %d", hi)
	case s.run(hi-1).pages != r.pages:
		return fmt.Errorf("its last page gives its length as %d", s.run(hi-1).pages)
	case r.idle != v.p.idleBytes(s, lo, hi):
		return fmt.Errorf("it has %d idle bytes, and records %d", v.p.idleBytes(s, lo, hi), r.idle)
	}
	v.found.Idle += int64(r.idle)
	v.listed[mem.AddrAt(r)] = &v.p.runsLike(r).lists[listFor(hi-lo)]
	return nil
}

func (v *verifier) totals() error {
	found, recorded := v.found, v.p.totals
	for _, m := range slices.AppendSeq(slices.Clone(v.p.leaving), maps.Values(v.p.mappings)) {
		found.Blocks++
		found.InUse += int64(m.size)
		found.Held += int64(m.held - v.p.idleIn(m))
	}
	for _, m := range v.p.spare {
		found.Held += int64(v.p.idleIn(m))
		found.Idle += int64(v.p.idleIn(m))
	}
	if found.PeakHeld, found.Released = recorded.PeakHeld, recorded.Released; found != recorded {
		return fmt.Errorf("its totals are %+v, and it records %+v", found, recorded)
	}
	if found.Held > v.p.ceiling {
		return fmt.Errorf("it holds %d bytes, over its limit of %d", found.Held, v.p.ceiling)
	}
	return nil
}
