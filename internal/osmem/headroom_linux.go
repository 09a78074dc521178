package osmem

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// The runtime maps its heap 4 MiB at a time, and its own records in smaller parts.
const (
	dataHeadroom    = 8 << 20
	addressHeadroom = 1 << 20
)

func sysCheckHeadroom(writable, addresses int) error {
	if err := probe(unix.RLIMIT_DATA, writable, dataHeadroom, sysReserve); err != nil {
		return err
	}
	return probe(unix.RLIMIT_AS, addresses, addressHeadroom, sysReserveProtected)
}

// probe maps and unmaps size bytes and some headroom, if the resource is limited.
func probe(resource, size, headroom int, mapping func(int) ([]byte, error)) error {
	var limit unix.Rlimit
	if size <= 0 || unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return nil
	}
	b, err := mapping(min(size, math.MaxInt-headroom) + headroom)
	if err != nil {
		return fmt.Errorf("map %d bytes and leave %d to the Go runtime: %w", size, headroom, err)
	}
	return sysUnmap(b)
}
