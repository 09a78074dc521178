package deepcopy

import (
	"cmp"
	"math/bits"
	"slices"
)

// marks records which bytes have been reached, in bitmaps with a bit for each
// byte. They exist only for the pages that are touched, so the cost follows the
// size of the copy, and not that of the source.
type marks struct {
	pages  map[uintptr]*page // by address
	recent [4]*page
	unused []page
}

const (
	pageSize  = 1024
	pageWords = pageSize / 64
)

type bitmap [pageWords]uint64

// A page has the marks of pageSize bytes. A group starts at a byte that is first
// and not inner, and goes on through the inner bytes that follow.
type page struct {
	first bitmap // a run starts here
	inner bitmap // a run includes both this byte and the one before
	stale bitmap // of use only where a group starts

	address uintptr

	// All bytes from address up to innerUntil are inner. Skipping them keeps the
	// suffixes of one long slice from costing the square of its length.
	innerUntil uintptr

	// These are set by numberGroups.
	before   [pageWords]uint16 // the groups that start in this page, before each word
	earlier  int               // the groups that start in earlier pages
	entering uintptr           // where the last of those starts
}

func (p *page) starts(word uintptr) uint64 { return p.first[word] &^ p.inner[word] }

// bitOf returns the place of an address in its page's bitmaps.
func bitOf(at uintptr) (word uintptr, bit uint64) { return at % pageSize / 64, 1 << (at % 64) }

// find returns the page of an address, or nil.
func (m *marks) find(at uintptr) *page {
	address := at &^ (pageSize - 1)
	for _, p := range &m.recent {
		if p != nil && p.address == address {
			return p
		}
	}
	p := m.pages[address]
	if p != nil {
		m.recent = [...]*page{p, m.recent[0], m.recent[1], m.recent[2]}
	}
	return p
}

func (m *marks) findOrAdd(at uintptr) *page {
	p := m.find(at)
	if p == nil {
		if m.pages == nil {
			m.pages = make(map[uintptr]*page)
		}
		if len(m.unused) == 0 {
			m.unused = make([]page, min(len(m.pages)/4+1, 64))
		}
		p, m.unused = &m.unused[0], m.unused[1:]
		p.address = at &^ (pageSize - 1)
		m.pages[p.address] = p
	}
	return p
}

// cover marks the run from start to end, if it is not empty. For each page in
// which that makes bytes inner, it calls added with the first and last of them.
func (m *marks) cover(start, end uintptr, added func(first, last uintptr)) {
	if start == end {
		return
	}
	word, bit := bitOf(start)
	m.findOrAdd(start).first[word] |= bit
	for at := start + 1; at < end; {
		p := m.findOrAdd(at)
		if at == p.address {
			known := p.innerUntil
			if p.innerUntil = max(known, end); known > at {
				at = known
				continue
			}
		}
		var first, last uintptr
		for stop := at + min(end-at, pageSize-at%pageSize); at < stop; {
			n := min(stop-at, 64-at%64)
			word, _ := bitOf(at)
			if fresh := ^uint64(0) >> (64 - n) << (at % 64) &^ p.inner[word]; fresh != 0 {
				p.inner[word] |= fresh
				last = at&^63 + uintptr(bits.Len64(fresh)) - 1
				first = cmp.Or(first, at&^63+uintptr(bits.TrailingZeros64(fresh)))
			}
			at += n
		}
		if first != 0 && added != nil {
			added(first, last)
		}
	}
}

func (m *marks) covers(at uintptr) bool {
	word, bit := bitOf(at)
	p := m.find(at)
	return p != nil && (p.first[word]|p.inner[word])&bit != 0
}

// setStale marks the group that starts at a covered address, if one does.
func (m *marks) setStale(at uintptr) {
	word, bit := bitOf(at)
	m.find(at).stale[word] |= bit
}

// numberGroups numbers the groups by address, and returns how many there are.
// Nothing may be covered afterwards.
func (m *marks) numberGroups() (n int) {
	pages := make([]*page, 0, len(m.pages))
	for _, p := range m.pages {
		pages = append(pages, p)
	}
	slices.SortFunc(pages, func(x, y *page) int { return cmp.Compare(x.address, y.address) })
	var latest uintptr
	for _, p := range pages {
		p.earlier, p.entering = n, latest
		for word := range uintptr(pageWords) {
			p.before[word] = uint16(n - p.earlier)
			if starts := p.starts(word); starts != 0 {
				n += bits.OnesCount64(starts)
				latest = p.address + word*64 + uintptr(bits.Len64(starts)) - 1
			}
		}
	}
	return n
}

type group struct {
	number int
	start  uintptr
	stale  bool
}

// groupOf returns the group that holds both of two bytes, if there is one.
func (m *marks) groupOf(first, last uintptr) (g group, ok bool) {
	p, number := m.locate(first)
	if p == nil {
		return g, false
	}
	if last != first {
		if q, other := m.locate(last); q == nil || other != number {
			return g, false
		}
	}
	word, bit := bitOf(first)
	starts := p.starts(word) & (bit<<1 - 1)
	for starts == 0 && word > 0 {
		word--
		starts = p.starts(word)
	}
	start := p.address + word*64 + uintptr(bits.Len64(starts)) - 1
	if starts == 0 {
		start = p.entering
		p = m.find(start)
	}
	word, bit = bitOf(start)
	return group{number, start, p.stale[word]&bit != 0}, true
}

// locate returns the page of a covered byte and the number of its group, or nil.
func (m *marks) locate(at uintptr) (*page, int) {
	word, bit := bitOf(at)
	p := m.find(at)
	if p == nil || (p.first[word]|p.inner[word])&bit == 0 {
		return nil, 0
	}
	return p, p.earlier + int(p.before[word]) + bits.OnesCount64(p.starts(word)&(bit<<1-1)) - 1
}

// groupSize returns the size of the group that starts at an address.
func (m *marks) groupSize(start uintptr) uintptr {
	at := start + 1
	for p := m.find(at); p != nil; p = m.find(at) {
		word, _ := bitOf(at)
		if gaps := ^p.inner[word] >> (at % 64); gaps != 0 {
			return at + uintptr(bits.TrailingZeros64(gaps)) - start
		}
		at += 64 - at%64
	}
	return at - start
}
