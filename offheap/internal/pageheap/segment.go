package pageheap

import (
	"sync/atomic"
	"unsafe" // for sizes and offsets only

	"github.com/quarry/quarry/offheap/internal/bitset"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/sizeclass"
)

const (
	PageShift   = sizeclass.PageShift
	PageSize    = sizeclass.PageSize
	SegmentSize = 1 << segmentShift
	MaxRun      = SegmentSize / 4 // bounds the size and the alignment of a run

	segmentPages = SegmentSize / PageSize
	noteWords    = sizeclass.NoteBytes / 8

	entriesOffset = int(unsafe.Offsetof(segment{}.entries))
	notesOffset   = int(unsafe.Offsetof(segment{}.notes))
	entryBytes    = int(unsafe.Sizeof(Entry{}))
	headerBytes   = int(unsafe.Sizeof(segment{}))

	_ = sizeclass.NoteHeader - unsafe.Sizeof(Run{}) // fails to compile unless a Run fits
)

// A segment is the header of up to SegmentSize bytes at a multiple of SegmentSize,
// so that masking any address in them finds it. Its arrays are indexed by page,
// and their elements for the pages of the header itself are unused.
//
// The heap's lock guards it, except for the entries and notes of a run in use.
type segment struct {
	top       int32    // the first page that has never been used
	writable  int32    // the first page that is still protected
	end       int32    // the first page that is not reserved
	metadata  int32    // bytes of this header that count toward Held
	hugePages bool     // the system may back the segment with huge pages
	_         [47]byte // keeps each note in one cache line

	used      pageBits // in a block, a span or a shelved run
	committed pageBits // counts toward Held
	dirty     pageBits // may not be zero

	entries [segmentPages]Entry
	notes   [segmentPages * noteWords]uint64
}

type pageBits [segmentPages / 64]uint64

func (b *pageBits) set() bitset.Set { return b[:] }

// An Entry describes a page, and is read with no lock. All entries are zero,
// except that the first of an allocated run has the key [Whole].
//
// The owner of a run may overwrite its entries, to cut it into a span. It must
// call [Run.Restore] before it frees the run.
type Entry struct {
	Reciprocal uint32 // of the span's block size
	Start      uint32 // the low bits of the span's address
	States     uint32 // the offset in the segment of the span's state bytes
	key        uint32
}

// Whole is the key of the first page of a run that is one block.
const Whole = ^uint32(0)

// Key returns the entry's key, which may change while others read it.
func (e *Entry) Key() uint32 { return atomic.LoadUint32(&e.key) }

// SetKey changes the key of an entry that others may be reading.
func (e *Entry) SetKey(key uint32) { atomic.StoreUint32(&e.key, key) }

// WithKey returns a copy of e that has the given key.
func (e Entry) WithKey(key uint32) Entry { e.key = key; return e }

func (e *Entry) swapKey(from, to uint32) bool { return atomic.CompareAndSwapUint32(&e.key, from, to) }

// SegmentBase returns the start of the segment that would hold a.
func SegmentBase(a mem.Addr) mem.Addr { return mem.RoundDown(a, SegmentSize) }

func segmentOf(a mem.Addr) *segment { return mem.At[segment](SegmentBase(a)) }
func pageIndex(a mem.Addr) int      { return int(a >> PageShift % segmentPages) }

// EntryOf returns the entry for a, which must lie in a segment.
func EntryOf(a mem.Addr) *Entry { return &segmentOf(a).entries[pageIndex(a)] }

// RunAt returns the record of the run that starts at a.
func RunAt(a mem.Addr) *Run { return segmentOf(a).run(pageIndex(a)) }

func (s *segment) pageAddr(i int) mem.Addr { return mem.AddrAt(s).Plus(i << PageShift) }
func (s *segment) run(i int) *Run          { return mem.At[Run](mem.AddrAt(&s.notes[i*noteWords])) }

// memory returns the pages from lo up to hi.
func (s *segment) memory(lo, hi int) []byte { return s.pageAddr(lo).Range((hi - lo) << PageShift) }

// A Run is the record of a range of pages. It lies at the start of the first
// page's note. While the run is allocated, the rest of its notes are the owner's.
type Run struct {
	next, prev mem.Addr // in a List
	pages      uint16
	Free       uint16 // for the owner of an allocated run; 0 at first
	idle       uint32 // in a free run, by how many bytes releasing it would lower Held
}

// Pages returns the length of r.
func (r *Run) Pages() int { return int(r.pages) }

// Start returns the address of r's first page.
func (r *Run) Start() mem.Addr { s, lo, _ := r.extent(); return s.pageAddr(lo) }

// Entries returns the entries of r's pages.
func (r *Run) Entries() []Entry { s, lo, hi := r.extent(); return s.entries[lo:hi] }

// Restore makes r one block again, after its owner has overwritten its entries.
func (r *Run) Restore() {
	entries := r.Entries()
	clear(entries)
	entries[0].key = Whole
}

// extent returns r's segment, its first page, and the page after its last.
func (r *Run) extent() (s *segment, lo, hi int) {
	a := mem.AddrAt(r)
	lo = int((a%SegmentSize - mem.Addr(notesOffset)) / sizeclass.NoteBytes)
	return segmentOf(a), lo, lo + int(r.pages)
}

// A List is a doubly linked list of runs. The zero value is empty.
type List struct{ head mem.Addr }

// Empty reports whether l has no run.
func (l *List) Empty() bool { return l.head == 0 }

// First returns the run that was pushed last. The list must not be empty.
func (l *List) First() *Run { return mem.At[Run](l.head) }

// Push adds r, which is in no list.
func (l *List) Push(r *Run) {
	r.next, r.prev = l.head, 0
	if !l.Empty() {
		l.First().prev = mem.AddrAt(r)
	}
	l.head = mem.AddrAt(r)
}

// Remove takes out r, which is in l.
func (l *List) Remove(r *Run) {
	if r.prev != 0 {
		mem.At[Run](r.prev).next = r.next
	} else {
		l.head = r.next
	}
	if r.next != 0 {
		mem.At[Run](r.next).prev = r.prev
	}
}
