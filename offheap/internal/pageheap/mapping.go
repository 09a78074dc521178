package pageheap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/offheap/internal/mem"
)

// A mapping holds one block that no run can, or none once that is freed.
//
//	┌╌╌╌╌╌╌╌╌╌╌╌┬───────┬──────┬╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌┐
//	╎ alignment │ block │ idle │ addresses to spare ╎
//	└╌╌╌╌╌╌╌╌╌╌╌┴───────┴──────┴╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌┘
//	            ↑ start ↑ size ↑ held
type mapping struct {
	reserved   []byte
	start      mem.Addr
	size, held int // held is whole grains, and counts toward Held
	hugePages  bool
}

func (m *mapping) capacity() int { return len(m.reserved) - int(m.start-mem.AddrOf(m.reserved)) }

func (p *Heap) idleIn(m *mapping) int { return m.held - mem.RoundUp(m.size, p.grainBytes()) }

// allocMapping allocates a block of any size that has a mapping to itself.
func (p *Heap) allocMapping(q Request) (Grant, error) {
	rounded := mem.RoundUp(q.Size, p.grainBytes())
	if limit := p.limit.Load(); int64(rounded) > limit {
		return Grant{}, fmt.Errorf("%w: it takes %d bytes of pages, and the limit is %d", quarry.ErrSize, rounded, limit)
	}
	p.mu.Lock()
	defer p.unlock()
	p.emptyShelves(0, nil)
	if m := p.bestSpare(rounded, q.Align); m != nil {
		if g, err := p.resizeMapping(m, q.Size, q.Align); err == nil {
			return g, nil
		}
	}
	if !p.makeRoom(int64(rounded)) {
		return Grant{}, p.explain(quarry.ErrLimit)
	}
	if q.Growing && !p.sys.CanRemap() && rounded < (mem.MaxSize-q.Align)/2 {
		if g, err := p.newMapping(q, 2*rounded); err == nil {
			return g, nil
		}
	}
	return p.insist(func() (Grant, error) { return p.newMapping(q, rounded) })
}

// bestSpare returns the empty mapping that is closest in size, or nil.
func (p *Heap) bestSpare(size, align int) (best *mapping) {
	distance := func(m *mapping) int { return max(m.held-size, size-m.held) }
	for _, m := range p.spare {
		fits := m.size == 0 && m.start%mem.Addr(align) == 0 && size >= len(m.reserved)/8 &&
			(size <= m.capacity() || p.canRemap(m, align))
		if fits && (best == nil || distance(m) < distance(best)) {
			best = m
		}
	}
	return best
}

func (p *Heap) canRemap(m *mapping, align int) bool {
	return p.sys.CanRemap() && align <= p.grainBytes() && m.start == mem.AddrOf(m.reserved)
}

// newMapping serves q, for which there is room, from so many fresh addresses.
func (p *Heap) newMapping(q Request, capacity int) (Grant, error) {
	held, align := mem.RoundUp(q.Size, p.grainBytes()), max(q.Align, p.grainBytes())
	obtain := p.sys.Map
	if capacity > held {
		obtain = func(size int) ([]byte, error) { return p.sys.Reserve(size, 0) }
	}
	reserved, err := obtain(capacity + align - p.grainBytes())
	if err != nil {
		return Grant{}, err
	}
	m := &mapping{reserved: reserved, start: mem.RoundUp(mem.AddrOf(reserved), mem.Addr(align))}
	if capacity > held {
		if err := p.open(reserved, reserved, m.start.Range(held)); err != nil {
			return Grant{}, err
		}
	}
	p.update(m, q.Size, held)
	m.hugePages = p.wantsHugePages(m)
	_ = p.sys.SetHugePages(reserved, m.hugePages) // advice that is refused leaves the system's default
	return Grant{Start: m.start}, nil
}

// wantsHugePages keeps a huge page from reaching addresses that Held omits.
func (p *Heap) wantsHugePages(m *mapping) bool {
	return m.held == len(m.reserved) && wantHugePages(p.totals.Held)
}

// resizeMapping gives m a block of the given size. On error m is as it was.
func (p *Heap) resizeMapping(m *mapping, size, align int) (Grant, error) {
	oldSize, dirty, held := m.size, m.held, max(m.held, mem.RoundUp(size, p.grainBytes()))
	if held > dirty {
		p.update(m, dirty, dirty) // so that making room does not release m's own pages
		if err := p.lengthen(m, held, align); err != nil {
			p.update(m, oldSize, dirty)
			return Grant{}, err
		}
	}
	p.update(m, size, held)
	if !m.hugePages && p.wantsHugePages(m) {
		m.hugePages = true
		_ = p.sys.SetHugePages(m.reserved, true)
	}
	return Grant{m.start, 0, dirty}, nil
}

// lengthen makes the first held bytes of m usable, and may move it.
func (p *Heap) lengthen(m *mapping, held, align int) error {
	if held > m.capacity() && !p.canRemap(m, align) {
		return errors.ErrUnsupported
	}
	if p.emptyShelves(0, nil); !p.makeRoom(int64(held - m.held)) {
		return quarry.ErrLimit
	}
	if held <= m.capacity() {
		return p.sys.Commit(m.start.Plus(m.held).Range(held - m.held))
	}
	reserved, err := p.sys.Remap(m.reserved, held)
	if err == nil {
		delete(p.mappings, m.start)
		m.reserved, m.start = reserved, mem.AddrOf(reserved)
	}
	return err
}

// update changes m's size and held bytes, and every total and table that they
// decide. With both 0, the heap forgets m.
func (p *Heap) update(m *mapping, size, held int) {
	idle := p.idleIn(m)
	if idle > 0 {
		p.spare = without(p.spare, m)
	}
	p.totals.Blocks += int64(min(size, 1) - min(m.size, 1))
	p.totals.InUse += int64(size - m.size)
	p.charge(int64(held - m.held))
	m.size, m.held = size, held
	p.totals.Idle += int64(p.idleIn(m) - idle)
	if p.idleIn(m) > 0 {
		p.spare = append(p.spare, m)
	}
	if size > 0 {
		p.mappings[m.start] = m
	} else if p.mappings[m.start] == m {
		delete(p.mappings, m.start)
	}
}

// freeMapping frees the block that starts at a, and reports whether a mapping
// has one. If the bound on idle memory allows, the mapping stays for reuse.
func (p *Heap) freeMapping(a mem.Addr) bool {
	p.mu.Lock()
	defer p.unlock()
	m := p.mappings[a]
	if m == nil {
		return false
	}
	held := m.held
	p.update(m, held, held) // none of it is idle yet, so the release below takes older pages
	if bound := p.idleBound(p.totals.InUse - int64(held)); int64(held) <= bound && p.room() >= 0 {
		p.release(p.totals.Idle + int64(held) - bound)
	} else {
		// Unmapping so much is slow, so it is done without the lock. Meanwhile the
		// block still counts, and a refusal is ErrLimit.
		delete(p.mappings, a)
		p.leaving = append(p.leaving, m)
		p.mu.Unlock()
		if p.sys.Unmap(m.reserved) == nil {
			held = 0
		}
		p.mu.Lock()
		p.leaving = without(p.leaving, m)
	}
	p.update(m, 0, held)
	p.boundIdle()
	return true
}

// releaseSpare gives the idle pages of m back to the system.
func (p *Heap) releaseSpare(m *mapping) bool {
	if m.size == 0 && p.sys.Unmap(m.reserved) == nil {
		p.update(m, 0, 0)
		return true
	}
	// Linux refuses to unmap if that would leave the process too many mappings.
	// An empty m then keeps one grain, so that it stays listed for another try.
	keep := mem.RoundUp(max(m.size, 1), p.grainBytes())
	if m.hugePages {
		m.hugePages = false
		_ = p.sys.SetHugePages(m.reserved, false)
	}
	if keep == m.held || p.sys.Release(m.start.Plus(keep).Range(m.held-keep)) != nil {
		return false
	}
	p.update(m, m.size, keep)
	return true
}

func without(list []*mapping, m *mapping) []*mapping {
	return slices.DeleteFunc(list, func(other *mapping) bool { return other == m })
}
