package index

import "math/bits"

// A ghost is what is left of an evicted key: a fingerprint, and two flags. 0 is none.
type ghost uint16

const (
	marked ghost = 1 << iota // the caller gives it its meaning
	missed
	flags = marked | missed
)

// fingerprint takes bits of the hash that have next to no bearing on its tag,
// and that lie above the 16 which the caller may use to pick an index.
func fingerprint(hash uint64) ghost { return max(ghost(hash>>16)&^flags, flags+1) }

// ghosts returns the ghosts among which that of p belongs. A sparse page uses only
// some of its buckets, about one for four slots. Otherwise a cache of few, large
// entries would take a key that was evicted many laps ago for one that is popular.
func (x *Index) ghosts(p *Probe) []ghost {
	return p.page[p.home&(1<<bits.Len16(x.dir[x.first(p)].count/4)-1)].ghosts[:]
}

// ghostsFrom returns the ghost of the hash of p followed by the older ones, or nil.
func (x *Index) ghostsFrom(p *Probe, hash uint64) []ghost {
	all := x.ghosts(p)
	for i, g := range all {
		if g&^flags == fingerprint(hash) {
			return all[i:]
		}
	}
	return nil
}

// AddGhost remembers the hash of p, in place of its bucket's oldest ghost.
func (x *Index) AddGhost(p *Probe, hash uint64, mark bool) {
	g := x.ghosts(p)
	if g[0], g[1], g[2] = fingerprint(hash), g[0], g[1]; mark {
		g[0] |= marked
	}
}

// HasNewGhost reports whether the hash of p has a ghost that has not been missed.
func (x *Index) HasNewGhost(p *Probe, hash uint64) bool {
	g := x.ghostsFrom(p, hash)
	return g != nil && g[0]&missed == 0
}

// MissGhost notes that the ghost of the hash of p was missed, and returns its mark.
func (x *Index) MissGhost(p *Probe, hash uint64) (mark bool) {
	g := x.ghostsFrom(p, hash)
	g[0] |= missed
	return g[0]&marked != 0
}

// TakeGhost forgets the ghost of the hash of p, if it has one.
func (x *Index) TakeGhost(p *Probe, hash uint64) (found, mark bool) {
	g := x.ghostsFrom(p, hash)
	if g == nil {
		return false, false
	}
	mark = g[0]&marked != 0
	g[copy(g, g[1:])] = 0
	return true, mark
}
