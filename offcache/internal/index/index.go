// Package index maps hashes to the addresses of entries, at the cost of one
// cache miss for a lookup.
//
// It is an extendible hash table. The top bits of a hash pick a [Page] in the
// directory. A page is one block of buckets, and a bucket is one cache line of
// seven slots. A slot that finds its home bucket full goes to the next with
// room, within the page. A full page splits and sparse ones merge, so the index
// grows and shrinks a block at a time, and never needs twice its memory.
//
// A slot keeps enough of the hash, its tag, to be moved without a look at the
// entry. Keys may share a tag, so the caller compares the keys.
//
// A bucket also holds ghosts: fingerprints of the last keys evicted from it.
package index

import (
	"math/bits"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

// A Slot refers to an entry. From the top, its bits are the tag, the address,
// a bit that is set if the slot is taken, and a count of uses.
type Slot uint64

const (
	// MaxUses is where the count of uses stops.
	MaxUses = 3

	taken     = 4
	addrShift = 3
)

// Uses returns the count of uses.
func (s Slot) Uses() int { return int(s & MaxUses) }

// Use adds one to the count of uses. At MaxUses it does not write, so that the
// buckets of popular keys stay shared between the caches of the CPUs.
func (s *Slot) Use() {
	if *s&MaxUses != MaxUses {
		*s++
	}
}

const (
	bucketSlots = 7
	bucketBytes = 64
)

type bucket struct {
	slots  [bucketSlots]Slot
	passed uint16    // slots that found this bucket full; at 0 a search ends here
	ghosts [3]uint16 // the newest first; 0 is none
}

// A Page is an element of the directory. A page whose depth is less than the
// directory's has several adjacent elements, and only the first has its count.
type Page struct {
	block blocks.ID
	count uint16 // of taken slots
	depth uint8  // the top bits that all its tags share
}

// A Layout is what the indexes of one cache share.
type Layout struct {
	mem        *blocks.Pool
	free       func(blocks.ID)
	tagShift   uint
	tagMask    Slot
	bucketMask int
	splitAt    int // the most slots that a page may have taken
	mergeAt    int // two halves with no more than this between them merge
	maxDepth   uint8
}

// NewLayout describes indexes whose pages are blocks of mem, of blockSize bytes.
// Addresses fit in addrBits, and directories have room for pages elements, a
// power of two. An index calls free with each block that it is done with.
func NewLayout(mem *blocks.Pool, blockSize, addrBits, pages int, free func(blocks.ID)) *Layout {
	buckets, tagShift := blockSize/bucketBytes, addrBits+addrShift
	return &Layout{
		mem: mem, free: free,
		tagShift: uint(tagShift), tagMask: ^Slot(0) << tagShift,
		bucketMask: buckets - 1,
		splitAt:    buckets * bucketSlots * 7 / 8,
		mergeAt:    buckets * bucketSlots / 2,
		// The low bits of a tag pick the bucket, so they cannot pick the page too.
		maxDepth: uint8(min(log2(pages), 64-tagShift-log2(buckets))),
	}
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

// Addr returns the address of the entry that s refers to.
func (l *Layout) Addr(s Slot) blocks.Addr { return blocks.Addr(s &^ l.tagMask >> addrShift) }

// Renew points s at a, with the given count of uses.
func (l *Layout) Renew(s *Slot, a blocks.Addr, uses int) {
	*s = *s&l.tagMask | Slot(a)<<addrShift | taken | Slot(uses)
}

// tag maps a hash x, read as a fraction, to (2x + x²)/3. Tags are then twice as
// dense at one end of their range as at the other. With even tags all pages
// would split at about the same time, and the index would double in size.
func (l *Layout) tag(hash uint64) Slot {
	square, _ := bits.Mul64(hash, hash)
	return Slot(hash/3*2+square/3) & l.tagMask
}

func (l *Layout) home(s Slot) int { return int(s>>(l.tagShift&63)) & l.bucketMask }

func (l *Layout) buckets(b blocks.ID) []bucket { return blocks.View[bucket](l.mem.At(l.mem.Start(b))) }

// An Index is for one goroutine at a time. The zero Index is empty, and must be
// given to [Index.Start] before anything is inserted. It returns to zero, with
// all its blocks freed, when its last slot is removed.
type Index struct {
	layout *Layout
	dir    []Page // 1<<depth elements
	depth  uint8
}

// Started reports whether x has a page.
func (x *Index) Started() bool { return x.dir != nil }

// Start gives an empty index its first page, and the room for its directory.
func (x *Index) Start(l *Layout, dir []Page, b blocks.ID) {
	*x = Index{layout: l, dir: dir[:1]}
	x.dir[0] = Page{block: b}
	clear(l.buckets(b))
}

// place returns the directory element for a tag.
func (x *Index) place(tag Slot) int { return int(tag >> 1 >> ((63 - x.depth) & 63)) }

// span returns the number of directory elements that a page of some depth has.
func (x *Index) span(depth uint8) int { return 1 << ((x.depth - depth) & 31) }

// first returns the first directory element of the page for a tag.
func (x *Index) first(tag Slot) int {
	i := x.place(tag)
	return i &^ (x.span(x.dir[i].depth) - 1)
}

// A Probe is a search for the slots that may belong to one hash. Any change to
// the index, other than to a slot's address or uses, ends its validity.
type Probe struct {
	page         []bucket
	want, mask   Slot
	home         int
	steps, after int // buckets gone past, and slots gone past in the current one
}

// Probe starts the search p in x, which must be started.
func (x *Index) Probe(p *Probe, hash uint64) {
	l := x.layout
	tag := l.tag(hash)
	p.page = l.buckets(x.dir[x.place(tag)].block)
	p.want, p.mask = tag|taken, l.tagMask|taken
	p.home, p.steps, p.after = l.home(tag), 0, 0
}

// Next returns the next slot with the tag of the hash, or nil.
func (p *Probe) Next() *Slot {
	want, mask := p.want, p.mask
	for ; p.steps < len(p.page); p.steps, p.after = p.steps+1, 0 {
		b := &p.page[(p.home+p.steps)&(len(p.page)-1)]
		for i := uint(p.after); i < bucketSlots; i++ {
			if b.slots[i]&mask == want {
				p.after = int(i) + 1
				return &b.slots[i]
			}
		}
		if b.passed == 0 {
			break
		}
	}
	return nil
}

// Touch reads the home bucket, and returns a number that means nothing. A loop
// that touches many probes waits for their cache misses all at once.
func (p *Probe) Touch() uint8 { return uint8(p.page[p.home].passed) }

// Insert adds a slot for the hash of p, whose page must not be [Index.Full].
func (x *Index) Insert(p *Probe, a blocks.Addr, uses int) {
	x.dir[x.first(p.want)].count++
	put(p.page, p.home, p.want|Slot(a)<<addrShift|Slot(uses))
}

func put(page []bucket, home int, s Slot) {
	for i := home; ; i = (i + 1) & (len(page) - 1) {
		b := &page[i]
		for j := range b.slots {
			if b.slots[j] == 0 {
				b.slots[j] = s
				return
			}
		}
		b.passed++
	}
}

// vacate empties slot j of bucket i, whose home bucket is given.
func vacate(page []bucket, home, i, j int) {
	page[i].slots[j] = 0
	for ; home != i; home = (home + 1) & (len(page) - 1) {
		page[home].passed--
	}
}

// Remove empties the slot that p.Next returned last. It reports whether pages
// were freed; if not, the probes of other hashes are still valid.
func (x *Index) Remove(p *Probe) (shrunk bool) {
	vacate(p.page, p.home, (p.home+p.steps)&(len(p.page)-1), p.after-1)
	i := x.first(p.want)
	x.dir[i].count--
	return int(x.dir[i].count) <= x.layout.mergeAt && x.shrink(i)
}

// fingerprint takes bits of the hash that have next to no bearing on its tag,
// and that lie above the 16 which the caller may use to pick an index.
func fingerprint(hash uint64) uint16 { return max(uint16(hash>>16), 1) }

// AddGhost remembers the hash of p, in place of its bucket's oldest ghost.
func (p *Probe) AddGhost(hash uint64) {
	g := &p.page[p.home].ghosts
	g[0], g[1], g[2] = fingerprint(hash), g[0], g[1]
}

// TakeGhost reports whether the hash of p is remembered, and forgets it.
func (p *Probe) TakeGhost(hash uint64) bool {
	g, f := &p.page[p.home].ghosts, fingerprint(hash)
	switch f {
	case g[0]:
		g[0], g[1], g[2] = g[1], g[2], 0
	case g[1]:
		g[1], g[2] = g[2], 0
	case g[2]:
		g[2] = 0
	default:
		return false
	}
	return true
}
