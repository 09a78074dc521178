package osmem

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const canMap = true

// CanProtect reports whether [Protect] and [Trap] work on this system.
const CanProtect = true

func sysMap(size int) ([]byte, error) {
	return virtualAlloc(size, windows.MEM_RESERVE|windows.MEM_COMMIT)
}

func sysReserve(size int) ([]byte, error) { return virtualAlloc(size, windows.MEM_RESERVE) }

// A reserved page is protected already, and committing it lifts that.
func sysReserveAligned(size, align int) ([]byte, error) { return sysReserve(size + align) }
func sysUnprotect([]byte) error                         { return nil }

func sysCommit(b []byte) error {
	_, err := windows.VirtualAlloc(address(b), uintptr(len(b)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func sysRelease(b []byte) error {
	return windows.VirtualFree(address(b), uintptr(len(b)), windows.MEM_DECOMMIT)
}

// sysUnmap passes size 0, as MEM_RELEASE demands: it frees the whole range.
func sysUnmap(b []byte) error { return windows.VirtualFree(address(b), 0, windows.MEM_RELEASE) }

func virtualAlloc(size int, kind uint32) ([]byte, error) {
	addr, err := windows.VirtualAlloc(0, uintptr(size), kind, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	// The range is outside the Go heap and never moves, so it is sound to make
	// a pointer from its address.
	return unsafe.Slice((*byte)(unsafe.Add(nil, addr)), size), nil
}

// sysProtect goes page by page if it must: one call cannot span two of the
// reservations that the Go heap is made of.
func sysProtect(b []byte, open bool) error {
	var mode, old uint32 = windows.PAGE_NOACCESS, 0
	if open {
		mode = windows.PAGE_READWRITE
	}
	if windows.VirtualProtect(address(b), uintptr(len(b)), mode, &old) == nil {
		return nil
	}
	for i := 0; i < len(b); i += PageSize() {
		if err := windows.VirtualProtect(address(b[i:]), 1, mode, &old); err != nil {
			return err
		}
	}
	return nil
}
