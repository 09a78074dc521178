package osmem

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/dev/ulimit"
)

const mib = 1 << 20

func inOwnProcess(t *testing.T, runs int) bool {
	if OnGoHeap {
		t.Skip("needs mapped memory")
	}
	return ulimit.InOwnProcess(t, runs)
}

// takers has each way to take size bytes more.
var takers = map[string]func(size int, ranges *[][]byte) error{
	"Map": func(size int, ranges *[][]byte) error { return keep(ranges)(Map(size)) },
	"Reserve and Unprotect": func(size int, ranges *[][]byte) error {
		if err := keep(ranges)(Reserve(size, 32*mib)); err != nil {
			return err
		}
		return Unprotect((*ranges)[len(*ranges)-1])
	},
	"Remap": func(size int, ranges *[][]byte) error {
		if len(*ranges) == 0 {
			return keep(ranges)(Map(size))
		}
		b, err := Remap((*ranges)[0], len((*ranges)[0])+size)
		if err == nil {
			(*ranges)[0] = b
		}
		return err
	},
}

func keep(ranges *[][]byte) func([]byte, error) error {
	return func(b []byte, err error) error {
		if err == nil {
			*ranges = append(*ranges, b)
		}
		return err
	}
}

func TestEveryCallStopsShortOfEitherLimit(t *testing.T) {
	if !inOwnProcess(t, 1) {
		return
	}
	const room = 160 * mib
	for _, statmPath = range []string{statmPath, "/proc/self/absent"} {
		for name, take := range takers {
			for _, c := range []struct {
				resource   int
				flag, used string
				headroom   int64
			}{{unix.RLIMIT_AS, "-v", "VmSize", addressHeadroom}, {unix.RLIMIT_DATA, "-d", "VmData", dataHeadroom}} {
				// The runtime may grow into the headroom meanwhile, so one good try is enough.
				var err error
				var left int64
				for try := 0; try < 5 && (left < c.headroom-mib || left > c.headroom+5*mib); try++ {
					var ranges [][]byte
					limit := ulimit.Status(t, c.used) + room
					ulimit.Leave(t, c.resource, room, func() {
						for err = nil; err == nil; {
							err = take(4*mib, &ranges)
						}
					})
					left = limit - ulimit.Status(t, c.used)
					for _, b := range ranges {
						testkit.Check(t, Unmap(b))
					}
				}
				if left < c.headroom-mib || left > c.headroom+5*mib || Mapped() != 0 ||
					!errors.Is(err, unix.ENOMEM) || !strings.Contains(err.Error(), "ulimit "+c.flag) {
					t.Errorf("%s, reading %s: %d MiB left, %d bytes still mapped: %v", name, statmPath, left/mib, Mapped(), err)
				}
			}
		}
	}
}

// The Go heap starts at a random place in its first 64 MiB of addresses, so growing
// by 48 MiB mostly needs the next 64. The headroom is for that one step, and more growth
// can need two: the heap may start at the very end, and is extended 8 MiB at a time here.
func TestTheGoHeapGrowsWhileOthersTakeAllThatTheyMay(t *testing.T) {
	if !inOwnProcess(t, 5) {
		return
	}
	growth := (addressHeadroom - dataHeadroom) * 3 / 4
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 5e6}, nil) }) // starts threads, whose stacks count
	}
	group.Wait()
	ulimit.Leave(t, unix.RLIMIT_AS, 256*mib, func() {
		for _, take := range takers {
			group.Go(func() {
				for ranges := new([][]byte); take(mib, ranges) == nil; {
				}
			})
		}
		group.Wait()
		ulimit.GrowGoHeap(growth)
	})
}
