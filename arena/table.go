package arena

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/arena/internal/account"
	"github.com/quarry/quarry/internal/goruntime"
)

// A table has an arena's lanes, and finds that of a type. It is open-addressed by the type's hash,
// which the compiler knows, so the fast path computes next to nothing.
//
// The fast path looks only at the slot that a hash points to. Giving every type
// that slot takes a sparse table, which would cost a short-lived arena more than
// it saves. So a table starts dense, and is spread once displaced types have taken
// the slow path often enough to pay for it, or at a Reset.
type table struct {
	raw lane // for all pointer-free values, and the head of the list of lanes

	slots    []slot  // a power of two of them, some empty; nil if the fast path is off
	byteMask uintptr // their number less one, times slotSize
	unused   *lane   // lanes that were allocated ahead, linked by next

	count     int32 // the lanes of types
	misses    int32 // lookups of displaced types since the table was last spread
	displaced bool  // a type was displaced since then
}

type slot struct {
	typ  *goruntime.Type
	lane *lane
}

const (
	minSlots      = 4
	maxSparseness = 64 // slots for each type
	missesPerType = 8
	laneBatch     = 8
)

// laneFor returns the lane for values of type t, adding it if need be. With slowOnly
// it makes no slots, so that the fast path finds nothing.
func (tab *table) laneFor(t *goruntime.Type, slowOnly bool) *lane {
	if l := tab.find(t); l != nil {
		return l
	}
	switch {
	case slowOnly:
		return tab.add(new(lane), t)
	case tab.slots == nil:
		// One object for both: it shows in an arena of a few values.
		first := new(struct {
			slots [minSlots]slot
			lane  lane
		})
		tab.setSlots(first.slots[:])
		tab.unused = &first.lane
	case tab.unused == nil:
		batch := make([]lane, min(tab.count+1, laneBatch))
		for i := range batch {
			batch[i].next, tab.unused = tab.unused, &batch[i]
		}
	}
	l := tab.unused
	tab.unused = l.next
	tab.add(l, t)
	if int(tab.count) > len(tab.slots)/2 {
		tab.resize(4 * len(tab.slots))
	} else {
		tab.insert(l)
	}
	return l
}

func (tab *table) add(l *lane, t *goruntime.Type) *lane {
	l.typ, l.next, tab.raw.next = t, tab.raw.next, l
	tab.count++
	return l
}

// find returns the lane for values of type t, or nil.
func (tab *table) find(t *goruntime.Type) *lane {
	if t.PtrBytes == 0 {
		return &tab.raw
	}
	if tab.slots == nil {
		l := tab.raw.next
		for l != nil && l.typ != t {
			l = l.next
		}
		return l
	}
	s, displaced := tab.slot(t)
	l := s.lane
	if displaced && tab.displaced && l != nil {
		if tab.misses++; tab.misses > missesPerType*tab.count {
			tab.spread()
		}
	}
	return l
}

// slot returns the slot that holds t, or the empty one where it belongs.
func (tab *table) slot(t *goruntime.Type) (s *slot, displaced bool) {
	for i := uint(t.Hash); ; i++ {
		if s := &tab.slots[i&uint(len(tab.slots)-1)]; s.typ == t || s.typ == nil {
			return s, i != uint(t.Hash)
		}
	}
}

func (tab *table) insert(l *lane) {
	s, displaced := tab.slot(l.typ)
	*s = slot{l.typ, l}
	tab.displaced = tab.displaced || displaced
}

func (tab *table) setSlots(s []slot) {
	tab.slots, tab.byteMask = s, uintptr(len(s)-1)*uintptr(slotSize)
}

// resize makes new slots for the list of lanes.
func (tab *table) resize(size int) {
	tab.setSlots(make([]slot, size))
	for l := tab.raw.next; l != nil; l = l.next {
		tab.insert(l)
	}
}

// spread gives the table the least size at which no two types want the same
// slot, leaving out the pairs that would take more than maxSparseness allows.
func (tab *table) spread() {
	// Sorted by their low bits, the hashes that are hardest to part are neighbours.
	hashes := make([]uint32, 0, 32)
	for l := tab.raw.next; l != nil; l = l.next {
		hashes = append(hashes, bits.Reverse32(l.typ.Hash))
	}
	slices.Sort(hashes)
	size := max(minSlots, 2<<bits.Len(uint(max(len(hashes), 1)-1)))
	for i := 1; i < len(hashes); i++ {
		if apart := uint64(2) << bits.LeadingZeros32(hashes[i-1]^hashes[i]); apart <= uint64(len(hashes))*maxSparseness {
			size = max(size, int(apart))
		}
	}
	tab.resize(size)
	tab.misses, tab.displaced = 0, false
}

// used returns the bytes in use in all the lanes.
func (tab *table) used() (n int64) {
	for l := &tab.raw; l != nil; l = l.next {
		n += l.used()
	}
	return n
}

func (tab *table) closeWindows(c *account.Account) {
	for l := &tab.raw; l != nil; l = l.next {
		l.closeWindow(c)
	}
}
