package index

import (
	"math"
	"math/bits"
)

// Scan appends to dst the entries whose hashes lie from first up to some last,
// which it returns. last is at most limit, and is chosen so that the entries fill
// up to 1<<groupsLog groups. The index must not be empty.
//
// An entry's hash never changes, however the entry moves. So calls for ranges
// that follow one another meet each entry once, even if the index changes between
// them.
func (x *Index[S]) Scan(dst []S, first, limit uint64, groupsLog int) (_ []S, last uint64) {
	t := &x.directory[x.element(first)]
	last = min(first|math.MaxUint64>>(int(t.depth)+max(bits.Len16(t.size)-groupsLog, 0)), limit)

	i, homes := t.home(first), t.home(last)-t.home(first)+1
	for seen, settled := 1, false; ; seen++ {
		// Past a group with room, no entry comes from an earlier home. So until the last
		// home all are in the range, and need no hashing.
		g, inside := t.groups.At(i), settled && seen < homes
		for set := g.Tags.Used(); set != 0; set = set.Rest() {
			if s := g.Slot(set); inside || x.Hash(s)-first <= last-first {
				dst = append(dst, *s)
			}
		}
		settled = settled || !g.Tags.Full()
		if seen >= homes && !g.Tags.Full() || seen == int(t.size) {
			return dst, last
		}
		i = t.next(i)
	}
}
