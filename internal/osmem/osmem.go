// Package osmem makes every system call for memory in Quarry's allocators and in
// the arena's checker. It counts what they have mapped, and on Linux it refuses a
// request that would leave the Go runtime too little (see headroom_linux.go).
//
// The pages of a range made by [Reserve] move between three states:
//
//	          Unprotect           Commit
//	protected ────────▶ reserved ────────▶ committed: may be used, and zero at first
//	                             ◀────────
//	                              Release
//
// [Map] gives a range that is committed already. [Unmap] ends either kind.
//
// Where [OnGoHeap] is true the same calls are served from the Go heap.
package osmem

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/quarry/quarry/internal/race"
)

// OnGoHeap reports whether memory comes from the Go heap. It does on systems
// that cannot map memory, and under the race detector, which is blind to
// mapped memory. Such memory stays resident until it is unmapped and collected.
const OnGoHeap = race.Enabled || !canMap

// CanRemap reports whether [Remap] works on this system.
const CanRemap = !OnGoHeap && runtime.GOOS == "linux"

var (
	// growing is held from a check of the headroom until the memory is taken, so
	// that two allocators cannot both be promised the same room.
	growing sync.Mutex
	mapped  atomic.Int64
)

// Mapped returns the length of all ranges that are not yet unmapped, or 0 if [OnGoHeap].
func Mapped() int64 { return mapped.Load() }

// PageSize returns the unit, in bytes, in which memory is mapped and released.
// It is a power of two.
func PageSize() int { return os.Getpagesize() }

// Map returns size bytes that are zeroed, page aligned and ready for use, with
// len == cap == size. A size that is not positive, or that is refused, gives an error.
func Map(size int) ([]byte, error) {
	return obtain(nil, size, size, 0, func() ([]byte, error) { return sysMap(size) })
}

// Reserve is like [Map], but the range takes only addresses: it does not count
// toward ulimit -d, and mlockall does not make it resident.
//
// align is a power of two, or 0 for a page. The result has size bytes from its
// first multiple of align on. It is longer than size only where the system cannot
// give back part of a range, or size is not whole pages.
func Reserve(size, align int) ([]byte, error) {
	if align <= PageSize() {
		return obtain(nil, size, 0, 0, func() ([]byte, error) { return sysReserve(size) })
	}
	return obtain(nil, size, 0, align, func() ([]byte, error) { return sysReserveAligned(size, align) })
}

// Remap lengthens b, a whole range with no protected page, and moves it if it must.
// It copies nothing, and new pages read as zero. On success b is invalid; on error
// it is intact.
func Remap(b []byte, size int) ([]byte, error) {
	if !CanRemap {
		return nil, errors.ErrUnsupported
	}
	return obtain(b, size, size-len(b), 0, func() ([]byte, error) { return sysRemap(b, size) })
}

// obtain checks the headroom, calls fromSystem for a range of size bytes, and counts it.
// The range replaces old, which may be nil. writable is how many bytes it adds toward ulimit -d.
func obtain(old []byte, size, writable, align int, fromSystem func() ([]byte, error)) (b []byte, err error) {
	switch {
	case size <= 0 || size > math.MaxInt-align-2*PageSize():
		err = errors.New("size out of range")
	case OnGoHeap:
		b, err = heapMap(size + max(align-PageSize(), 0))
	default:
		growing.Lock()
		defer growing.Unlock()
		if err = checkHeadroom(writable, size-len(old)); err == nil {
			if b, err = fromSystem(); err == nil {
				mapped.Add(int64(len(b) - len(old)))
			}
		}
	}
	return b, describe("map", size, err)
}

// Unmap ends a range. b must be the whole of it. After an error it is intact.
func Unmap(b []byte) error {
	if OnGoHeap {
		return nil
	}
	splitHugePages(b) // the kernel joins adjacent ranges, so a huge page can lie across two
	err := sysUnmap(b)
	if err == nil {
		mapped.Add(-int64(len(b)))
	}
	return describe("unmap", len(b), err)
}

// Unprotect prepares protected pages for [Commit]. b must be whole pages within one
// range. From now on they count toward ulimit -d, and mlockall makes them resident.
//
// Each boundary between protected and unprotected pages costs the kernel a mapping.
// So unprotect a range from its start, in large steps.
func Unprotect(b []byte) error {
	if OnGoHeap {
		return nil
	}
	growing.Lock()
	defer growing.Unlock()
	err := checkHeadroom(len(b), 0)
	if err == nil {
		err = sysUnprotect(b)
	}
	return describe("unprotect", len(b), err)
}

// Commit makes b usable. It must be whole pages within one range. Pages that
// are committed already keep their contents, and the others read as zero.
func Commit(b []byte) error {
	if OnGoHeap {
		return nil
	}
	return describe("commit", len(b), sysCommit(b))
}

// Release gives the pages of b back to the system, and keeps their addresses.
// b must be whole pages within one range. After an error the pages are still
// committed, and their contents are unspecified.
func Release(b []byte) error {
	if OnGoHeap {
		clear(b)
		return nil
	}
	splitHugePages(b)
	return describe("release", len(b), sysRelease(b))
}

// HugePageSize returns the size of the transparent huge pages that
// [SetHugePages] asks for, or 0 if it asks for none.
func HugePageSize() int {
	if OnGoHeap {
		return 0
	}
	return sysHugePageSize()
}

// SetHugePages says whether the system may back b, whole pages within one range,
// with huge pages. While it may, touching one byte can make a whole huge page
// resident, and released pages can come back untouched.
func SetHugePages(b []byte, allow bool) error {
	if OnGoHeap {
		return nil
	}
	return describe("advise", len(b), sysSetHugePages(b, allow))
}

// Protect makes any access to b fault, or allows access again. b is whole pages,
// which may be the Go heap's. It works where [CanProtect] is true.
func Protect(b []byte, open bool) error { return describe("protect", len(b), sysProtect(b, open)) }

// Trap returns the start of size bytes that fault when touched, and are never
// unmapped or counted. They are not the Go heap's, even if [OnGoHeap]. It may return nil.
func Trap(size int) unsafe.Pointer {
	b, _ := sysReserve(size)
	return unsafe.Pointer(unsafe.SliceData(b))
}

func describe(op string, size int, err error) error {
	if err != nil {
		return fmt.Errorf("%s %d bytes: %w", op, size, err)
	}
	return nil
}

// address is for measuring and for system calls: the result never becomes a pointer.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
