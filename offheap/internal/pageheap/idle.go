package pageheap

import (
	"math"
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/mem"
)

// Idle pages stay resident for reuse up to minIdle plus 1/idleShare of the pages
// in use. Beyond that they are released, releaseStep further than needed so that
// system calls are few.
const (
	minIdle     = 32 << 20
	idleShare   = 8
	releaseStep = 2 << 20
)

// The system refuses to release locked pages. release gives up after maxRefusals,
// so it gets past a few locked runs, and is still cheap if all pages are locked.
const maxRefusals = 4

var processHeld atomic.Int64

// ProcessHeld returns the sum of Held over all heaps.
func ProcessHeld() int64 { return processHeld.Load() }

// Limit returns the bound on Held.
func (p *Heap) Limit() int64 { return p.limit.Load() }

// OverLimit reports whether Held exceeds a limit that was lowered. The heap then
// takes no more memory, and releases every page as soon as it is free.
func (p *Heap) OverLimit() bool { return p.over.Load() }

// SetLimit changes the bound on Held, and releases idle pages to meet it.
func (p *Heap) SetLimit(limit int64) {
	p.mu.Lock()
	defer p.unlock()
	p.limit.Store(limit)
	p.over.Store(p.room() < 0)
	p.boundIdle()
	p.ceiling = max(limit, p.totals.Held)
}

// Recent returns how many idle bytes were in use at some time since the last Trim.
func (p *Heap) Recent() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.totals.Idle - p.leastIdle
}

// Trim empties the shelves, and releases all idle pages but keep bytes of them.
func (p *Heap) Trim(keep int64) {
	p.mu.Lock()
	defer p.unlock()
	p.emptyShelves(0, nil)
	p.releasePast(p.totals.Idle-keep, math.MaxInt)
	p.leastIdle = p.totals.Idle
}

// charge changes Held. Memory is charged before it is touched and after a check
// of room, and is credited only once the system has it back.
func (p *Heap) charge(bytes int64) {
	if bytes != 0 {
		p.totals.Held += bytes
		p.totals.PeakHeld = max(p.totals.PeakHeld, p.totals.Held)
		p.totals.Released += max(0, -bytes)
		processHeld.Add(bytes)
	}
}

func (p *Heap) room() int64 { return p.limit.Load() - p.totals.Held }

// couldAfford reports whether there would be room after releasing all idle pages.
func (p *Heap) couldAfford(bytes int64) bool { return bytes <= p.room()+p.totals.Idle }

// makeRoom releases idle pages, if that is needed and enough, so that bytes can
// be charged.
func (p *Heap) makeRoom(bytes int64) bool {
	return bytes <= p.room() || p.couldAfford(bytes) && p.release(bytes-p.room())
}

// idleBytes returns by how much releasing a free run would lower Held: its
// whole committed grains, and the header too if it is all of its segment.
func (p *Heap) idleBytes(s *segment, lo, hi int) uint32 {
	bytes := s.committed.set().Count(mem.RoundUp(lo, p.grain), mem.RoundDown(hi, p.grain)) << PageShift
	if p.isWhole(s, lo, hi) {
		bytes += int(s.metadata)
	}
	return uint32(bytes)
}

func (p *Heap) isWhole(s *segment, lo, hi int) bool { return lo == p.firstPage && hi == int(s.top) }

func (p *Heap) idleBound(inUse int64) int64 { return minIdle + inUse/idleShare }

// boundIdle releases the idle pages that the limit or the bound on them forbids.
func (p *Heap) boundIdle() {
	if p.room() < 0 {
		p.emptyShelves(0, nil)
		p.release(-p.room())
	}
	if excess := p.totals.Idle - p.idleBound(p.totals.InUse); excess > 0 {
		p.release(excess + releaseStep)
	}
}

// release lowers Held by at least bytes, and reports whether it could. It starts
// with mappings, and goes on to the longest runs, which allocation turns to last.
// If the system refuses, the pages stay idle and counted.
func (p *Heap) release(bytes int64) bool { return p.releasePast(bytes, maxRefusals) }

// releasePast is release, and gives up once the system has refused so many runs.
func (p *Heap) releasePast(bytes int64, refusals int) bool {
	if bytes <= 0 {
		return true
	}
	target := p.totals.Held - bytes
	for i := 0; i < min(len(p.spare), refusals) && p.totals.Held > target; {
		if !p.releaseSpare(p.spare[i]) {
			i++
		}
	}
	var refused List
	for p.totals.Held > target && refusals > 0 {
		r := p.warm.longest()
		if r == nil {
			break
		}
		if p.releaseFrom(r, p.totals.Held-target) != nil {
			p.warm.remove(r)
			refused.Push(r)
			refusals--
		}
	}
	for !refused.Empty() {
		r := refused.First()
		refused.Remove(r)
		p.warm.add(r)
	}
	return p.totals.Held <= target
}

// releaseFrom releases one stretch of a warm run: about bytes, or less.
func (p *Heap) releaseFrom(r *Run, bytes int64) error {
	s, lo, hi := r.extent()
	if p.isWhole(s, lo, hi) && bytes >= int64(r.idle)-int64(s.metadata) {
		return p.unmapSegment(r)
	}
	committed := s.committed.set()
	from := committed.Next(mem.RoundUp(lo, p.grain), hi)
	want := mem.RoundUp(int(min(bytes, SegmentSize)), p.grainBytes()) >> PageShift
	to := committed.NextClear(from, min(from+want, mem.RoundDown(hi, p.grain)))

	p.forbidHugePages(s)
	if err := p.sys.Release(s.memory(from, to)); err != nil {
		s.dirty.set().AddRange(from, to)
		if p.isWhole(s, lo, hi) {
			return p.unmapSegment(r) // locked pages cannot be released, but can be unmapped
		}
		return err
	}
	p.unfile(r)
	committed.RemoveRange(from, to)
	s.dirty.set().RemoveRange(from, to)
	p.file(s, lo, hi)
	p.charge(-int64(to-from) << PageShift)
	return nil
}
