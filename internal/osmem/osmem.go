// Package osmem gets memory from the operating system and gives it back. It
// holds every system call that the allocators make.
//
// A range made by [Reserve] moves between two states, page by page:
//
//	          Commit
//	reserved ────────▶ committed: may be used, and reads as zero at first
//	         ◀────────
//	          Release
//
// [Map] gives a range that is committed already, and [ReserveProtected] one that
// needs [Unprotect] first. [Unmap] ends every kind.
//
// Where [OnGoHeap] is true the same calls are served from the Go heap.
package osmem

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
)

// OnGoHeap reports whether memory comes from the Go heap. It does on systems
// that cannot map memory, and under the race detector, which is blind to
// mapped memory. Such memory stays resident until it is unmapped and collected.
const OnGoHeap = raceEnabled || !canMap

var errBadSize = errors.New("size out of range")

// PageSize returns the unit, in bytes, in which memory is mapped and released.
// It is a power of two.
func PageSize() int { return os.Getpagesize() }

// Map returns size bytes that are zeroed, page aligned and ready for use, with
// len == cap == size. A size that is not positive, or that the system refuses,
// gives an error.
func Map(size int) ([]byte, error) { return obtain(size, sysMap) }

// Reserve is like [Map], but each page must be passed to [Commit] before use.
// Unix counts all of it toward ulimit -d, and mlockall makes all of it resident.
func Reserve(size int) ([]byte, error) { return obtain(size, sysReserve) }

func obtain(size int, fromSystem func(int) ([]byte, error)) (b []byte, err error) {
	switch {
	case size <= 0 || size > math.MaxInt-2*PageSize():
		err = errBadSize
	case OnGoHeap:
		b, err = heapMap(size)
	default:
		b, err = fromSystem(size)
	}
	if err != nil {
		return nil, fmt.Errorf("map %d bytes: %w", size, err)
	}
	return b, nil
}

// Unmap ends a range. b must be the whole of it.
func Unmap(b []byte) error {
	if OnGoHeap {
		return nil
	}
	return describe("unmap", b, sysUnmap(b))
}

// Commit makes b usable. It must be whole pages within one range. Pages that
// are committed already keep their contents, and the others read as zero.
func Commit(b []byte) error {
	if OnGoHeap {
		return nil
	}
	return describe("commit", b, sysCommit(b))
}

// Release gives the pages of b back to the system, and keeps their addresses.
// b must be whole pages within one range. After an error the pages are still
// committed, and their contents are unspecified.
func Release(b []byte) error {
	if OnGoHeap {
		clear(b)
		return nil
	}
	return describe("release", b, sysRelease(b))
}

func describe(op string, b []byte, err error) error {
	if err != nil {
		return fmt.Errorf("%s %d bytes: %w", op, len(b), err)
	}
	return nil
}

// HugePageSize returns the size of the transparent huge pages that
// [SetHugePages] asks for, or 0 if there are none.
func HugePageSize() int {
	if OnGoHeap {
		return 0
	}
	return sysHugePageSize()
}

// SetHugePages says whether the system may back b, a whole range, with huge
// pages. While it may, touching one byte can make a whole huge page resident,
// and released pages can come back untouched.
func SetHugePages(b []byte, allow bool) error {
	if OnGoHeap {
		return nil
	}
	return describe("advise", b, sysSetHugePages(b, allow))
}

// CanRemap reports whether [Remap] works on this system.
const CanRemap = !OnGoHeap && runtime.GOOS == "linux"

// Remap changes the length of b, the whole of what [Map] or [Reserve] returned,
// and moves it if it must. It copies nothing, and new pages read as zero. On
// success b is invalid; on error it is intact.
func Remap(b []byte, size int) ([]byte, error) {
	if !CanRemap {
		return nil, errors.ErrUnsupported
	}
	return obtain(size, func(size int) ([]byte, error) { return sysRemap(b, size) })
}

// CheckHeadroom returns an error if taking so many more writable bytes, or so
// many more addresses, would leave the Go runtime next to nothing under ulimit -d
// or ulimit -v. The runtime dies when it is refused memory, so an allocator must
// give up first. It checks only on Linux.
func CheckHeadroom(writable, addresses int) error {
	if OnGoHeap {
		return nil
	}
	return sysCheckHeadroom(writable, addresses)
}
