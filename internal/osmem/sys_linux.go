package osmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const noReserve = unix.MAP_NORESERVE

// sysRelease relies on Linux refilling private anonymous pages with zeros.
func sysRelease(b []byte) error { return unix.Madvise(b, unix.MADV_DONTNEED) }

func sysUnprotect(b []byte) error { return sysProtect(b, true) }

// sysRemap avoids unix.Mremap, which accepts only what unix.Mmap returned.
func sysRemap(b []byte, size int) ([]byte, error) {
	p, err := unix.MremapPtr(unsafe.Pointer(&b[0]), uintptr(len(b)), nil, uintptr(size), unix.MREMAP_MAYMOVE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), size), nil
}
