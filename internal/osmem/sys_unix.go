//go:build unix

package osmem

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// canMap leaves out the systems on which sysRelease is not known to work.
const canMap = runtime.GOOS != "aix" && runtime.GOOS != "solaris" && runtime.GOOS != "illumos"

// CanProtect reports whether [Protect] and [Trap] work on this system.
const CanProtect = true

const readWrite = unix.PROT_READ | unix.PROT_WRITE

func sysMap(size int) ([]byte, error)     { return mmap(0, size, readWrite, 0) }
func sysReserve(size int) ([]byte, error) { return mmap(0, size, unix.PROT_NONE, noReserve) }

func sysProtect(b []byte, open bool) error {
	if open {
		return unix.Mprotect(b, readWrite)
	}
	return unix.Mprotect(b, unix.PROT_NONE)
}

// sysCommit has nothing to do: a page is backed when it is first touched.
// Leaving protections alone also keeps each range one mapping in the kernel.
func sysCommit([]byte) error { return nil }

func sysUnmap(b []byte) error {
	return unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b)))
}

// mmap maps private, zeroed memory: near at, or exactly there if flags has
// MAP_FIXED. The pointer made from at is only an argument to the system call. It
// avoids unix.Mmap, which records every mapping in a table under one lock.
func mmap(at uintptr, size, protection, flags int) ([]byte, error) {
	p, err := unix.MmapPtr(-1, 0, unsafe.Add(nil, at), uintptr(size), protection, unix.MAP_ANON|unix.MAP_PRIVATE|flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), size), nil
}

// sysReserveAligned reserves enough to be sure of an aligned part, and gives the
// rest back. If address space is too short for that, it asks for aligned
// addresses by name.
func sysReserveAligned(size, align int) ([]byte, error) {
	size = (size + PageSize() - 1) &^ (PageSize() - 1)
	if checkHeadroom(0, size+align) != nil {
		return reserveByHint(size, align)
	}
	b, err := sysReserve(size + align)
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
		b, err := mmap(hint, size, unix.PROT_NONE, noReserve)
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
