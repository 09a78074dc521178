package offcache

import (
	"math/bits"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/dev/ulimit"
	"github.com/quarry/quarry/internal/osmem"
)

// The Go heap starts at a random place in its first 64 MiB of addresses, so growing
// by 48 MiB mostly needs the next 64.
func TestTheGoHeapGrowsBesideAFullCacheUnderAnAddressLimit(t *testing.T) {
	if osmem.OnGoHeap || testing.Short() || bits.UintSize < 64 {
		t.Skip("needs mapped memory, and a runtime that reserves 64 MiB at a time")
	}
	if !ulimit.InOwnProcess(t, 3) {
		return
	}
	const room = 128 << 20
	c, err := New(Options{Limit: 256 << 20})
	testkit.Check(t, err)
	value := make([]byte, 256<<10)
	ulimit.Leave(t, unix.RLIMIT_AS, room, func() {
		for i := range room/len(value) + 1 {
			testkit.Check(t, c.Set(key(i), value, 0))
		}
		ulimit.GrowGoHeap(48 << 20) // more can take two of the runtime's steps of 64 MiB
	})
	if st := c.Stats(); st.Bytes < room/8 || st.Evictions == 0 {
		t.Errorf("got %+v", st)
	}
}
