package offheap

import (
	"sync/atomic"

	"github.com/quarry/quarry/offheap/internal/bitset"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

const (
	pageShift    = sizeclass.PageShift
	pageSize     = sizeclass.PageSize
	segmentSize  = 1 << segmentShift
	segmentPages = segmentSize / pageSize
	noteWords    = sizeclass.NoteBytes / 8
)

// A segment is the header of segmentSize bytes at a multiple of segmentSize, so
// that masking any address in them finds it. Its arrays are indexed by page,
// and their entries for the pages of the header itself are unused.
//
// The page heap's lock guards it, except for the entries and notes of a span.
type segment struct {
	top       int32    // the pages from here on have never been used
	metadata  int32    // bytes of this header that count toward Held
	hugePages bool     // the system may back the segment with huge pages
	_         [55]byte // keeps each note in one cache line

	used      pageBits // in a span or a large block
	committed pageBits // counts toward Held
	dirty     pageBits // may not be zero

	pages [segmentPages]page
	notes [segmentPages * noteWords]uint64
}

type pageBits [segmentPages / 64]uint64

func (b *pageBits) set() bitset.Set { return b[:] }

// A page entry has all that Free needs to know about an address. Free reads it
// with no lock, which is safe because it stays as it is while the page holds a
// live block. The one exception is key, which is then accessed atomically.
type page struct {
	reciprocal uint32 // of the block size
	states     uint32 // offset in the segment of the span's state bytes
	key        uint32 // in a span, its shard and class; otherwise largeKey, shelvedKey or 0
	first      uint16 // where the run starts; set throughout a span, and in the last page of a free run
	blocks     uint16 // in the span; 0 for any other page
}

// These keys mark the first page of a large block. They are above any span's.
const (
	largeKey   = ^uint32(0) // live
	shelvedKey = largeKey - 1
)

func (pg *page) loadKey() uint32     { return atomic.LoadUint32(&pg.key) }
func (pg *page) storeKey(key uint32) { atomic.StoreUint32(&pg.key, key) }

// swapKey changes the key if it is from. Of two racing Frees, it lets one pass.
func (pg *page) swapKey(from, to uint32) bool { return atomic.CompareAndSwapUint32(&pg.key, from, to) }

// A run is a range of pages: a span, a large block or free space. Its record
// is the start of its first page's note.
type run struct {
	next, prev addr   // in a runList
	pages      uint16 // its length
	free       uint16 // span: blocks that are neither live nor cached
	idle       uint32 // free run: by how many bytes releasing it would lower Held
}

const _ = uint(sizeclass.NoteHeader - runBytes) // the record fits

func segmentBase(a addr) addr   { return roundDown(a, segmentSize) }
func segmentOf(a addr) *segment { return at[segment](segmentBase(a)) }
func pageIndex(a addr) int      { return int(a >> pageShift % segmentPages) }

// pageOf returns the entry for a, which must lie in a segment.
func pageOf(a addr) *page { return &segmentOf(a).pages[pageIndex(a)] }

func (s *segment) pageAddr(i int) addr { return addrAt(s).plus(i << pageShift) }

// memory returns the pages from lo up to hi.
func (s *segment) memory(lo, hi int) []byte { return s.pageAddr(lo).bytes((hi - lo) << pageShift) }

// run returns the record of the run that starts at page i.
func (s *segment) run(i int) *run { return at[run](addrAt(&s.notes[i*noteWords])) }

// extent returns r's segment, its first page, and the page after its last.
func (r *run) extent() (s *segment, lo, hi int) {
	a := addrAt(r)
	lo = (int(a%segmentSize) - notesOffset) / sizeclass.NoteBytes
	return segmentOf(a), lo, lo + int(r.pages)
}

// A runList is a doubly linked list of runs. The zero value is empty.
type runList struct{ head addr }

func (l *runList) empty() bool { return l.head == 0 }

// first returns the run that was pushed last. The list must not be empty.
func (l *runList) first() *run { return at[run](l.head) }

func (l *runList) push(r *run) {
	r.next, r.prev = l.head, 0
	if !l.empty() {
		l.first().prev = addrAt(r)
	}
	l.head = addrAt(r)
}

func (l *runList) remove(r *run) {
	if r.prev != 0 {
		at[run](r.prev).next = r.next
	} else {
		l.head = r.next
	}
	if r.next != 0 {
		at[run](r.next).prev = r.prev
	}
}
