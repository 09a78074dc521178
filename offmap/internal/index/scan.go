package index

import (
	"math"
	"math/bits"
)

// Scan appends to dst the entries whose hashes lie from first up to some last,
// which it returns. last is at most limit, and is chosen so that the entries fill
// up to 1<<groupsLog groups. The index must have a table.
//
// An entry's hash never changes, however the entry moves. So calls for ranges
// that follow one another meet each entry once, even if the index changes between
// them.
func (x *Index[S]) Scan(dst []S, first, limit uint64, groupsLog int) (_ []S, last uint64) {
	t := &x.directory[x.element(first)]
	last = min(first|math.MaxUint64>>(int(t.depth)+max(bits.Len16(t.size)-groupsLog, 0)), limit)

	i, homes := t.home(first), t.home(last)-t.home(first)+1
	for seen, passedRoom := 1, false; ; seen++ {
		// No entry overflows past a group with room. So once the scan has passed one, and
		// until it reaches the home of last, every entry is in the range and needs no hashing.
		g, inside := t.groups.At(i), passedRoom && seen < homes
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			if s := &g.Slots[set.First()]; inside || x.Hash(s)-first <= last-first {
				dst = append(dst, *s)
			}
		}
		passedRoom = passedRoom || !g.Tags.Full()
		if seen >= homes && !g.Tags.Full() || seen == int(t.size) {
			return dst, last
		}
		i = t.next(i)
	}
}
