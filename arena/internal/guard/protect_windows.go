package guard

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const canProtect = true

// protect goes page by page if it must: one call cannot span two of the
// reservations that the Go heap is made of.
func protect(b []byte, open bool) error {
	mode := uint32(windows.PAGE_NOACCESS)
	if open {
		mode = windows.PAGE_READWRITE
	}
	var old uint32
	if windows.VirtualProtect(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), mode, &old) == nil {
		return nil
	}
	for i := 0; i < len(b); i += windows.Getpagesize() {
		if err := windows.VirtualProtect(uintptr(unsafe.Pointer(&b[i])), 1, mode, &old); err != nil {
			return err
		}
	}
	return nil
}

func mapTrap() unsafe.Pointer {
	addr, err := windows.VirtualAlloc(0, trapSize, windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil
	}
	return unsafe.Add(nil, addr) // outside the Go heap, so the GC has no interest in it
}
