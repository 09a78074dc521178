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
	"sync/atomic"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

// A Slot refers to an entry. From the top, its bits are the tag, the address and
// a count of uses. An empty slot is 0, and no tag is.
type Slot uint64

const (
	// MaxUses is where the count of uses stops.
	MaxUses = 3

	addrShift = 2
)

// Uses returns the count of uses.
func (s Slot) Uses() int { return int(s & MaxUses) }

// load reads a slot that other readers of the index may be calling Use on.
func (s *Slot) load() Slot { return Slot(atomic.LoadUint64((*uint64)(s))) }

// Use adds one to the count of uses, unless another goroutine does so at that
// moment. At MaxUses it does not write, so that the buckets of popular keys stay
// shared between the caches of the CPUs.
func (s *Slot) Use() {
	if old := s.load(); old.Uses() != MaxUses {
		atomic.CompareAndSwapUint64((*uint64)(s), uint64(old), uint64(old+1))
	}
}

const (
	bucketSlots = 7
	bucketBytes = 64
)

type bucket struct {
	slots  [bucketSlots]Slot
	passed uint16   // slots that found this bucket full; at 0 a search ends here
	ghosts [3]ghost // the newest first; 0 is none
}

// match returns a number in which bit i is set if slot i, XORed with want, is less
// than below. A loop that stopped at a match would mispredict a branch each time.
func (b *bucket) match(want, below Slot) uint {
	var m uint64
	next := func(s Slot) {
		_, less := bits.Sub64(uint64(s^want), uint64(below), 0)
		m, _ = bits.Add64(m, m, less)
	}
	next(b.slots[6].load())
	next(b.slots[5].load())
	next(b.slots[4].load())
	next(b.slots[3].load())
	next(b.slots[2].load())
	next(b.slots[1].load())
	next(b.slots[0].load())
	return uint(m)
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
	leastTag   Slot // 1<<tagShift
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
		tagShift: uint(tagShift), leastTag: 1 << tagShift,
		bucketMask: buckets - 1,
		// In a fuller page, a search for an absent key goes through many buckets.
		splitAt: buckets * bucketSlots * 3 / 4,
		mergeAt: buckets * bucketSlots / 2,
		// The low bits of a tag pick the bucket, so they cannot pick the page too.
		maxDepth: uint8(min(log2(pages), 64-tagShift-log2(buckets))),
	}
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

// Addr returns the address of the entry that s refers to.
func (l *Layout) Addr(s *Slot) blocks.Addr {
	return blocks.Addr(s.load() & (l.leastTag - 1) >> addrShift)
}

// Renew points s at a, with the given count of uses.
func (l *Layout) Renew(s *Slot, a blocks.Addr, uses int) {
	*s = *s&-l.leastTag | Slot(a)<<addrShift | Slot(uses)
}

// tag maps a hash x, read as a fraction, to (2x + x²)/3. Tags are then twice as
// dense at one end of their range as at the other. With even tags all pages
// would split at about the same time, and the index would double in size.
func (l *Layout) tag(hash uint64) Slot {
	bend, _ := bits.Mul64(hash, -hash) // x - x²
	return max(Slot(hash-bend/3)&-l.leastTag, l.leastTag)
}

func (l *Layout) home(s Slot) int { return int(s>>(l.tagShift&63)) & l.bucketMask }

func (l *Layout) buckets(b blocks.ID) []bucket { return blocks.View[bucket](l.mem.At(l.mem.Start(b))) }

// An Index may be searched, and its slots used, by many goroutines while none
// changes it. The zero Index is empty, and must be given to [Index.Start] before
// anything is inserted. It returns to zero, with all its blocks freed, when its
// last slot is removed.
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

// first returns the first directory element of the page of p.
func (x *Index) first(p *Probe) int { return p.place &^ (x.span(x.dir[p.place].depth) - 1) }

// A Probe is a search for the slots that may belong to one hash. An insertion,
// a split or a merge ends its validity.
type Probe struct {
	page    []bucket
	tag     Slot
	place   int  // in the directory
	home    int  // in the page
	at      int  // the bucket that the search has reached
	matches uint // of that bucket; the lowest is the slot that was found last
}

// Probe starts the search p in x, which must be started.
func (x *Index) Probe(p *Probe, hash uint64) { x.ProbeTag(p, x.layout.tag(hash)) }

// ProbeTag is Probe for a tag from [Index.Tags].
func (x *Index) ProbeTag(p *Probe, tag Slot) {
	l := x.layout
	place := x.place(tag)
	p.tag, p.place, p.home, p.at, p.matches = tag, place, l.home(tag), l.home(tag), 0
	p.page = l.buckets(x.dir[place].block)
}

// Next returns the next slot with the tag of p, or nil if there is no more.
func (x *Index) Next(p *Probe) *Slot {
	m := p.matches & (p.matches - 1)
	if p.matches == 0 {
		m = p.page[p.at].match(p.tag, x.layout.leastTag)
	}
	for m == 0 {
		if !p.advance() {
			return nil
		}
		m = p.page[p.at].match(p.tag, x.layout.leastTag)
	}
	return p.found(m)
}

// Seek takes a new probe to the slot that refers to a, which must be there.
func (p *Probe) Seek(a blocks.Addr) *Slot {
	for {
		if m := p.page[p.at].match(p.tag|Slot(a)<<addrShift, MaxUses+1); m != 0 {
			return p.found(m)
		}
		if !p.advance() {
			panic("offcache: memory is corrupt: an entry is missing from the index")
		}
	}
}

// advance goes to the next bucket, and reports whether the search goes on there.
func (p *Probe) advance() bool {
	passed := p.page[p.at].passed
	p.at = (p.at + 1) & (len(p.page) - 1)
	return passed != 0 && p.at != p.home
}

func (p *Probe) found(matches uint) *Slot {
	p.matches = matches
	return &p.page[p.at].slots[bits.TrailingZeros(matches)]
}

// Touch reads the home bucket, and returns a number that means nothing. A loop
// that touches many probes waits for their cache misses all at once.
func (p *Probe) Touch() uint8 { return uint8(p.page[p.home].passed) }

// Insert adds a slot for the hash of p, whose page must not be [Index.Full].
func (x *Index) Insert(p *Probe, a blocks.Addr, uses int) {
	x.dir[x.first(p)].count++
	put(p.page, p.home, p.tag|Slot(a)<<addrShift|Slot(uses))
}

func put(page []bucket, home int, s Slot) {
	for i := home; ; i = (i + 1) & (len(page) - 1) {
		b := &page[i]
		if empty := b.match(0, 1); empty != 0 {
			b.slots[bits.TrailingZeros(empty)] = s
			return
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

// Remove empties the slot that p found last. It reports whether pages were
// freed; if not, the probes of other hashes are still valid.
func (x *Index) Remove(p *Probe) (shrunk bool) {
	vacate(p.page, p.home, p.at, bits.TrailingZeros(p.matches))
	i := x.first(p)
	x.dir[i].count--
	return int(x.dir[i].count) <= x.layout.mergeAt && x.shrink(i)
}
