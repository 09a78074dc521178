package offheap

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/dev/ulimit"
	"github.com/quarry/quarry/internal/osmem"
)

// inChild runs f in a process of its own, which may change its own limits.
func inChild(t *testing.T, f func()) {
	if osmem.OnGoHeap {
		t.Skip("needs mapped memory")
	}
	if ulimit.InOwnProcess(t, 1) {
		f()
	}
}

func TestHeapsGetMostOfALimitOnData(t *testing.T) {
	inChild(t, func() {
		const left = 900 * mib
		for _, c := range []struct{ heaps, size int }{{1, 16 * kib}, {1, mib}, {1, maxLarge}, {1, 20 * mib}, {40, 100 * kib}} {
			var heaps []*Heap
			for range c.heaps {
				heaps = append(heaps, openOn(t, 0, smallPages{}))
			}
			got := 0
			ulimit.Leave(t, unix.RLIMIT_DATA, left, func() {
				for i := 0; got <= 2*left; i, got = i+1, got+c.size {
					if _, err := heaps[i%c.heaps].AllocUninit(c.size, 0); err != nil {
						break
					}
				}
			})
			if t.Logf("%+v: %d%%", c, got/(left/100)); got < left/100*85 || got > left {
				t.Fail()
			}
			for _, h := range heaps {
				_ = h.Close() // it reports the blocks
			}
		}
	})
}

func TestASmallBlockNeedsLittleAddressSpace(t *testing.T) {
	inChild(t, func() {
		// The runtime takes addresses for its threads and its heap in large parts.
		runtime.KeepAlive(make([]byte, 16*mib))
		runtime.GC()
		for _, left := range []int64{63 * mib, 40 * mib, 20 * mib, 3 * mib} {
			h := openOn(t, 0, smallPages{})
			ulimit.Leave(t, unix.RLIMIT_AS, left, func() {
				fill(alloc(t, h, 100), 7)
				fillUp(t, h, 16*kib) // the runtime must survive that
			})
			_ = h.Close() // it reports the blocks
		}
	})
}

func TestASmallBlockMakesLittleResidentUnderMlockall(t *testing.T) {
	inChild(t, func() {
		// What the Go runtime happens to map meanwhile counts too, so take the least.
		var grown []int64
		for range 5 {
			h := open(t, 0)
			if err := unix.Mlockall(unix.MCL_FUTURE); err != nil {
				t.Skip(err)
			}
			before := ulimit.Status(t, "RssAnon")
			b := alloc(t, h, 16)
			grown = append(grown, ulimit.Status(t, "RssAnon")-before)
			testkit.Check(t, unix.Munlockall())
			h.Free(b)
		}
		if t.Logf("%d bytes", grown); slices.Min(grown) >= 2*mib {
			t.Fail()
		}
	})
}
