package osmem

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// sysHugePageSize is 0 too where splitHugePages would not work: before Linux 5.4.
var sysHugePageSize = sync.OnceValue(func() int {
	_, _, errno := unix.Syscall(unix.SYS_MADVISE, 0, 0, unix.MADV_COLD) // for no pages, so it fails only if unknown
	const dir = "/sys/kernel/mm/transparent_hugepage/"
	mode, err := os.ReadFile(dir + "enabled")
	if err != nil || strings.Contains(string(mode), "[never]") || errno != 0 {
		return 0
	}
	text, _ := os.ReadFile(dir + "hpage_pmd_size")
	size, _ := strconv.Atoi(strings.TrimSpace(string(text))) // 0 after either error
	return size
})

func sysSetHugePages(b []byte, allow bool) error {
	if allow && sysHugePageSize() != 0 {
		return unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
	return unix.Madvise(b, unix.MADV_NOHUGEPAGE)
}

// splitHugePages breaks up the huge pages, if any, that hold the first and the last
// page of b. When only part of a huge page is released, Linux lowers the resident
// size at once, but keeps the whole page until it runs short of memory.
//
// MADV_COLD splits a huge page that it covers in part, and changes no contents. It
// fails for locked pages, which cannot be released either.
func splitHugePages(b []byte) {
	if sysHugePageSize() != 0 {
		_ = unix.Madvise(b[:1], unix.MADV_COLD)
		_ = unix.Madvise(b[(len(b)-1)&^(PageSize()-1):], unix.MADV_COLD)
	}
}
