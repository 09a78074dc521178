//go:build unix && !linux

package osmem

import "golang.org/x/sys/unix"

const noReserve = 0

// sysRelease maps fresh pages over b. On these systems MADV_DONTNEED and
// MADV_FREE are hints, which promise neither zeros nor a smaller resident set.
//
// POSIX lets such a call unmap part of b if it fails for want of memory. That
// is taken not to happen, as the new pages need no more than the old ones did.
func sysRelease(b []byte) error {
	_, err := mmap(address(b), len(b), readWrite, unix.MAP_FIXED)
	return err
}

// sysUnprotect maps over b too, as NetBSD can forbid mprotect to add rights.
func sysUnprotect(b []byte) error { return sysRelease(b) }
