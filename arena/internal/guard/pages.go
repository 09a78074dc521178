// Package guard makes the use of released memory fail: whole pages fault, and
// values that hold pointers are poisoned.
//
// The pages belong to the Go heap, so that the GC can tell whether they are
// still reachable. Protecting them is safe on two conditions. They lie inside
// one unscanned object, which the GC never reads. And they are opened again
// before the object is freed, which a finalizer ensures: unlike a cleanup, it
// runs while its object still exists.
package guard

import (
	"container/list"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/osmem"
)

// Each sealed range can split a mapping in three, and Linux allows a process
// 65,530 mappings by default.
const (
	maxSealed  = 4096          // beyond this the oldest ranges are opened
	hardSealed = 3 * maxSealed // reached only while finalizers lag; nothing more is sealed
)

// Pages are whole pages inside one object of the Go heap.
type Pages struct {
	object *byte // its first byte, as SetFinalizer requires
	Bytes  []byte
}

// NewPages returns at least size zeroed bytes.
func NewPages(size int) Pages {
	page := osmem.PageSize()
	size = (size + page - 1) &^ (page - 1)
	b := make([]byte, size)
	if padding(b, page) != 0 { // the system's pages are larger than the heap's
		b = make([]byte, size+page)
	}
	return Pages{&b[0], b[padding(b, page):][:size:size]}
}

// PagesAt returns the Pages whose Bytes start at p, and have the given size.
func PagesAt(p unsafe.Pointer, size int) Pages {
	return Pages{(*byte)(unsafe.Add(p, -int(uintptr(p)-goruntime.Object(p)))), unsafe.Slice((*byte)(p), size)}
}

func padding(b []byte, align int) int {
	return int(-uintptr(unsafe.Pointer(&b[0])) & uintptr(align-1))
}

// A seal describes protected pages without keeping them alive.
type seal struct {
	object       weak.Pointer[byte]
	offset, size int
	queued       *list.Element
	open         bool
}

var seals struct {
	sync.Mutex
	count int       // those not yet open
	queue list.List // of *seal, oldest first
	stuck []*byte   // objects that could not be opened, and must never be reused
}

// Seal makes any access to p fault, where the OS allows it, until p is
// unreachable or some thousands of later ranges are sealed. It is called once.
func (p Pages) Seal() {
	if !osmem.CanProtect {
		return
	}
	seals.Lock()
	defer seals.Unlock()
	for seals.queue.Len() >= maxSealed {
		oldest := seals.queue.Remove(seals.queue.Front()).(*seal)
		if object := oldest.object.Value(); object != nil { // or else its finalizer is due
			oldest.lift(object)
		}
	}
	if seals.count >= hardSealed {
		return
	}
	s := &seal{
		object: weak.Make(p.object),
		offset: int(uintptr(unsafe.Pointer(&p.Bytes[0])) - uintptr(unsafe.Pointer(p.object))),
		size:   len(p.Bytes),
	}
	s.queued = seals.queue.PushBack(s)
	seals.count++
	if osmem.Protect(p.Bytes, false) != nil {
		s.lift(p.object) // it may have failed half way
		return
	}
	runtime.SetFinalizer(p.object, s.finalize)
}

func (s *seal) finalize(object *byte) {
	seals.Lock()
	defer seals.Unlock()
	s.lift(object)
}

func (s *seal) lift(object *byte) {
	if s.open {
		return
	}
	s.open = true
	seals.count--
	seals.queue.Remove(s.queued)
	if osmem.Protect(unsafe.Slice(object, s.offset+s.size)[s.offset:], true) != nil {
		seals.stuck = append(seals.stuck, object)
	}
}
