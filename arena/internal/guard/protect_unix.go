//go:build unix

package guard

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const canProtect = true

func protect(b []byte, open bool) error {
	if open {
		return unix.Mprotect(b, unix.PROT_READ|unix.PROT_WRITE)
	}
	return unix.Mprotect(b, unix.PROT_NONE)
}

func mapTrap() unsafe.Pointer {
	b, err := unix.Mmap(-1, 0, trapSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	return unsafe.Pointer(&b[0])
}
