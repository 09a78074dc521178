package replay

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/bytedance/gopkg/lang/mcache"
	"modernc.org/memory"

	"github.com/quarry/quarry/bench/internal/cmalloc"
	"github.com/quarry/quarry/bench/internal/trace"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

// An Allocator is one contender.
type Allocator struct {
	Name       string
	Concurrent bool // goroutines may share a Heap
	ZeroedOnly bool // it has no uninitialised form

	// Open returns a heap with room for about peak live bytes, or why this
	// machine has none. The same goroutine must close it.
	Open func(peak int64) (*Heap, error)
}

// OpenFor is Open with room for t, however small or aligned its blocks are.
func (a Allocator) OpenFor(t *trace.Trace) (*Heap, error) {
	if a.Name == "tlsf" { // the others have no limit
		return openTLSFFor(t)
	}
	return a.Open(t.PeakLive)
}

// A Heap is an open [Allocator].
type Heap struct {
	NewPlayer func(slots int, mode Mode) Player
	Close     func() error // Quarry's heaps report blocks that are still live
}

// Allocators lists every contender. Those named "-cgo" cross into C for each
// operation, as a Go program must. Those named "-c" never leave C, and so show
// a limit that no Go program reaches with them.
var Allocators = []Allocator{
	{Name: "tlsf", Open: openTLSF},
	{Name: "offheap", Concurrent: true, Open: openOffheap},
	{Name: "offheap-local", Open: openLocal},
	{Name: "make", Concurrent: true, ZeroedOnly: true, Open: openMake},
	{Name: "make-gogc400", Concurrent: true, ZeroedOnly: true, Open: openRoomyMake},
	{Name: "mcache", Concurrent: true, Open: openMcache},
	{Name: "modernc", Open: openModernc},
	{Name: "modernc-mutex", Concurrent: true, Open: openLockedModernc},
	throughCgo(cmalloc.Glibc), throughCgo(cmalloc.Jemalloc), throughCgo(cmalloc.Mimalloc),
	fromC(cmalloc.Glibc), fromC(cmalloc.Jemalloc), fromC(cmalloc.Mimalloc),
}

// Named returns the allocator with a name.
func Named(name string) (Allocator, error) {
	for _, a := range Allocators {
		if a.Name == name {
			return a, nil
		}
	}
	return Allocator{}, fmt.Errorf("no allocator is named %q", name)
}

// An AbsentError means that an allocator is not installed or not built in.
type AbsentError struct{ Err error }

func (e *AbsentError) Error() string { return "not available: " + e.Err.Error() }
func (e *AbsentError) Unwrap() error { return e.Err }

func goHeap(player func(table) Player, closeHeap func() error) *Heap {
	return &Heap{
		NewPlayer: func(slots int, mode Mode) Player { return player(table{make([][]byte, slots), mode}) },
		Close:     closeHeap,
	}
}

func nothingToClose() error { return nil }

func openTLSF(peak int64) (*Heap, error) {
	return openTLSFFor(&trace.Trace{PeakLive: peak})
}

func openTLSFFor(t *trace.Trace) (*Heap, error) {
	const (
		perBlock = 64                              // twice the smallest block
		largest  = min(1<<40, math.MaxInt) - 1<<20 // that tlsf.New accepts
	)
	size := 2*t.PeakLive + 1<<20
	// Only MaxSize allows for the overheads, since the OS may refuse to commit
	// gigabytes of padding at once.
	most := max(8*size, size+perBlock*int64(t.Slots)) + 2*t.PeakPadding
	h, err := tlsf.New(tlsf.Options{Size: min(size, largest), MaxSize: min(most, largest)})
	if err != nil {
		return nil, err
	}
	return TLSF(h), nil
}

// TLSF returns a Heap that plays on h.
func TLSF(h *tlsf.Heap) *Heap {
	return goHeap(func(t table) Player { return &tlsfPlayer{t, h} }, h.Close)
}

func openOffheap(int64) (*Heap, error) {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		return nil, err
	}
	return Offheap(h), nil
}

// Offheap returns a Heap that plays on h.
func Offheap(h *offheap.Heap) *Heap {
	return goHeap(func(t table) Player { return &offheapPlayer{t, h} }, h.Close)
}

func openLocal(int64) (*Heap, error) {
	h, err := offheap.New(offheap.Options{})
	if err != nil {
		return nil, err
	}
	l := h.Local()
	return goHeap(func(t table) Player { return &localPlayer{t, l} }, func() error { l.Flush(); return h.Close() }), nil
}

func openMake(int64) (*Heap, error) {
	return goHeap(func(t table) Player { return &makePlayer{t} }, nothingToClose), nil
}

// openRoomyMake trades memory for fewer collections, as one would to tune make.
// The setting holds for the whole process until Close.
func openRoomyMake(int64) (*Heap, error) {
	was := debug.SetGCPercent(400)
	restore := func() error { debug.SetGCPercent(was); return nil }
	return goHeap(func(t table) Player { return &makePlayer{t} }, restore), nil
}

// remake is realloc on the Go heap.
func remake(b []byte, size int) []byte {
	if size > cap(b) {
		return append(b, make([]byte, size-len(b))...)
	}
	clear(b[min(len(b), size):size])
	return b[:size]
}

func openMcache(int64) (*Heap, error) {
	return goHeap(func(t table) Player { return &mcachePlayer{t} }, nothingToClose), nil
}

func mcacheRealloc(b []byte, size int) []byte {
	if size <= cap(b) {
		return b[:size]
	}
	grown := mcache.Malloc(size)
	copy(grown, b)
	mcache.Free(b)
	return grown
}

func openModernc(int64) (*Heap, error) {
	h := new(memory.Allocator)
	return goHeap(func(t table) Player { return &moderncPlayer{t, h} }, h.Close), nil
}

type lockedModernc struct {
	sync.Mutex
	memory.Allocator
}

func openLockedModernc(int64) (*Heap, error) {
	h := new(lockedModernc)
	return goHeap(func(t table) Player { return &lockedModerncPlayer{t, h} }, h.Close), nil
}

func throughCgo(lib cmalloc.Library) Allocator {
	return cAllocator(lib, "-cgo", func(slots int, mode Mode) Player {
		return &cgoPlayer{table{make([][]byte, slots), mode}, lib}
	})
}

func fromC(lib cmalloc.Library) Allocator {
	return cAllocator(lib, "-c", func(slots int, mode Mode) Player {
		return lib.NewLoop(slots, mode.Zeroed, mode.Fill)
	})
}

func cAllocator(lib cmalloc.Library, suffix string, newPlayer func(int, Mode) Player) Allocator {
	return Allocator{Name: lib.String() + suffix, Concurrent: true, Open: func(int64) (*Heap, error) {
		if err := cmalloc.Open(lib); err != nil {
			return nil, &AbsentError{err}
		}
		// The C allocators cache by thread, so they do best if we stay on one.
		runtime.LockOSThread()
		return &Heap{newPlayer, func() error { runtime.UnlockOSThread(); return nil }}, nil
	}}
}
