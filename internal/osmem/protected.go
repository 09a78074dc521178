package osmem

import "math"

// ReserveProtected is like [Reserve], but the range takes only address space on
// every system: it does not count toward ulimit -d, and mlockall does not make
// it resident. Each page must be passed to [Unprotect], and then to [Commit].
//
// align is a power of two, or 0 for a page. The result has size bytes from its
// first multiple of align on. It is longer than size only on systems that cannot
// give back part of a range.
func ReserveProtected(size, align int) ([]byte, error) {
	page := PageSize()
	if align <= page {
		return obtain(size, sysReserveProtected)
	}
	if size <= 0 || size > math.MaxInt-align-2*page {
		return obtain(0, nil)
	}
	if OnGoHeap {
		return obtain(size+align-page, nil)
	}
	return obtain(size, func(size int) ([]byte, error) { return sysReserveAligned(size, align) })
}

// Unprotect prepares pages from [ReserveProtected] for [Commit]. b must be whole
// pages within one range, and none of them may have been unprotected before.
//
// It is a system call, and each boundary between protected and unprotected pages
// costs the kernel a mapping. So unprotect a range from its start, in large steps.
func Unprotect(b []byte) error {
	if OnGoHeap {
		return nil
	}
	return describe("unprotect", b, sysUnprotect(b))
}
