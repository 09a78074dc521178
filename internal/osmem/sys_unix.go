//go:build linux || darwin || dragonfly || freebsd || netbsd || openbsd

package osmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const canMap = true

func sysMap(size int) ([]byte, error) { return mmap(nil, size, 0) }

// sysCommit has nothing to do: a page is backed when it is first touched.
// Leaving protections alone also keeps each range one mapping in the kernel.
func sysCommit([]byte) error { return nil }

func sysUnmap(b []byte) error {
	return unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b)))
}

// mmap maps private, zeroed memory: anywhere, or over the bytes from at on if
// flags has MAP_FIXED. It avoids unix.Mmap, which records every mapping in a
// table under one lock.
func mmap(at *byte, size, flags int) ([]byte, error) {
	return mmapAs(unix.PROT_READ|unix.PROT_WRITE, unsafe.Pointer(at), size, flags)
}

func mmapAs(protection int, at unsafe.Pointer, size, flags int) ([]byte, error) {
	p, err := unix.MmapPtr(-1, 0, at, uintptr(size), protection, unix.MAP_ANON|unix.MAP_PRIVATE|flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), size), nil
}

func sysReserveProtected(size int) ([]byte, error) {
	return mmapAs(unix.PROT_NONE, nil, size, noReserve)
}

// sysReserveAligned reserves enough to be sure of an aligned part, and gives the
// rest back. If address space is too short for that, it asks for aligned
// addresses by name.
func sysReserveAligned(size, align int) ([]byte, error) {
	size = (size + PageSize() - 1) &^ (PageSize() - 1)
	b, err := sysReserveProtected(size + align)
	if err != nil {
		return reserveByHint(size, align)
	}
	// Take the last aligned part. Linux maps downward, so that part adjoins the
	// range before it, and the kernel can join the two.
	skip := align - int(address(b)&uintptr(align-1))
	if skip < align && sysUnmap(b[skip+size:]) == nil {
		b = b[: skip+size : skip+size]
	}
	if sysUnmap(b[:skip]) == nil {
		b = b[skip:]
	}
	return b, nil
}

// maxHints bounds the search for a free, aligned address.
const maxHints = 256

// reserveByHint tries the aligned addresses around the one that the system would
// pick. Without MAP_FIXED an address is only a hint, so nothing is overwritten.
func reserveByHint(size, align int) ([]byte, error) {
	var near, hint uintptr
	for i := range maxHints {
		// The pointer is only an argument to the system call.
		b, err := mmapAs(unix.PROT_NONE, unsafe.Add(nil, hint), size, noReserve)
		if err != nil || address(b)&uintptr(align-1) == 0 {
			return b, err
		}
		if i == 0 {
			near = address(b) &^ uintptr(align-1)
		}
		if err := sysUnmap(b); err != nil {
			return nil, err
		}
		if hint = near - uintptr(i/2*align); i%2 == 1 {
			hint = near + uintptr((i/2+1)*align)
		}
	}
	return nil, unix.ENOMEM
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
