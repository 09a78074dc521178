package osmem

import (
	"fmt"
	"math"
	"math/bits"
	"os"

	"golang.org/x/sys/unix"
)

// The Go runtime dies when it is refused memory, so under ulimit -d or ulimit -v an
// allocator must give up first, and leave room for the runtime's next step.
const (
	// The runtime makes its heap writable 4 MiB at a time, and maps its own records
	// in smaller parts. With cgo a new thread has a stack of 8 MiB.
	dataHeadroom = 16 << 20

	// It reserves addresses for its heap 64 MiB at a time, or 4 MiB on 32-bit
	// systems, and may be about to whatever the size of its heap.
	addressHeadroom = dataHeadroom + 4<<20<<(bits.UintSize/64*4)

	// A process may start with fewer spare addresses than that. So that it can still have
	// a few small blocks, the first tinyUse bytes that are mapped need leave only tinyHeadroom.
	tinyUse      = 4 << 20
	tinyHeadroom = 1 << 20
)

// checkHeadroom returns an error if the process cannot spare so many more writable
// bytes, or so many more addresses.
func checkHeadroom(writable, addresses int) error {
	headroom := addressHeadroom
	if int64(addresses) <= tinyUse-Mapped() {
		headroom = tinyHeadroom
	}
	switch {
	case !fits(unix.RLIMIT_DATA, writable, dataHeadroom):
		return fmt.Errorf("the Go runtime needs the last %d MiB of ulimit -d: %w", dataHeadroom>>20, unix.ENOMEM)
	case !fits(unix.RLIMIT_AS, addresses, headroom):
		return fmt.Errorf("the Go runtime needs the last %d MiB of ulimit -v: %w", headroom>>20, unix.ENOMEM)
	}
	return nil
}

var statmPath = "/proc/self/statm" // a test changes it

// fits reports whether a limit leaves room for size bytes and some headroom.
func fits(resource, size, headroom int) bool {
	var limit unix.Rlimit
	if size <= 0 || unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return true
	}
	var all, data, other uint64 // in pages
	text, _ := os.ReadFile(statmPath)
	_, err := fmt.Sscan(string(text), &all, &other, &other, &other, &other, &data)
	used, probe := all, sysReserve
	if resource == unix.RLIMIT_DATA {
		used, probe = data, sysMap
	}
	if err == nil {
		return used*uint64(PageSize())+uint64(size)+uint64(headroom) <= limit.Cur
	}
	// Without /proc the only way to know is to try. That is second best, because
	// for a moment it takes the very room that the runtime may be asking for.
	b, err := probe(min(size, math.MaxInt-headroom) + headroom)
	return err == nil && sysUnmap(b) == nil
}
