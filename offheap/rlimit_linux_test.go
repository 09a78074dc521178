package offheap

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/osmem"
)

// inChild runs f in a process of its own, which may change its own limits.
func inChild(t *testing.T, f func()) {
	const env = "OFFHEAP_TEST_CHILD"
	if osmem.OnGoHeap || runtime.GOARCH != "amd64" && runtime.GOARCH != "386" {
		t.Skip("needs mapped memory, and limits that no emulator stands between")
	}
	if os.Getenv(env) != "" {
		f()
		return
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), env+"=1")
	out, err := cmd.CombinedOutput()
	switch t.Logf("%s", out); {
	case err != nil:
		t.Fatal(err)
	case bytes.Contains(out, []byte("--- SKIP")):
		t.SkipNow()
	}
}

// status returns a line of /proc/self/status, in bytes.
func status(t *testing.T, name string) uint64 {
	text, err := os.ReadFile("/proc/self/status")
	check(t, err)
	n, err := strconv.ParseUint(string(regexp.MustCompile(name + `:\s*(\d+)`).FindSubmatch(text)[1]), 10, 64)
	check(t, err)
	return n * kib
}

// limited runs f with only so many more bytes left of a resource.
func limited(t *testing.T, resource int, limit uint64, f func()) {
	var old unix.Rlimit
	check(t, unix.Getrlimit(resource, &old))
	check(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: limit + status(t, usage[resource]), Max: old.Max}))
	defer func() { check(t, unix.Setrlimit(resource, &old)) }()
	f()
}

var usage = map[int]string{unix.RLIMIT_DATA: "VmData", unix.RLIMIT_AS: "VmSize"}

func TestHeapsGetMostOfALimitOnData(t *testing.T) {
	inChild(t, func() {
		const left = 900 * mib
		for _, c := range []struct{ heaps, size int }{{1, 16 * kib}, {1, mib}, {1, maxLarge}, {1, 20 * mib}, {40, 100 * kib}} {
			var heaps []*Heap
			for range c.heaps {
				heaps = append(heaps, openOn(t, 0, smallPages{}))
			}
			got := 0
			limited(t, unix.RLIMIT_DATA, left, func() {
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
		for _, left := range []uint64{63 * mib, 40 * mib, 20 * mib, 3 * mib} {
			h := openOn(t, 0, smallPages{})
			limited(t, unix.RLIMIT_AS, left, func() {
				fill(alloc(t, h, 100), 7)
				fillUp(t, h, 16*kib) // the runtime must survive that
			})
		}
	})
}

func TestASmallBlockMakesLittleResidentUnderMlockall(t *testing.T) {
	inChild(t, func() {
		// What the Go runtime happens to map meanwhile counts too, so take the least.
		var grown []uint64
		for range 5 {
			h := open(t, 0)
			if err := unix.Mlockall(unix.MCL_FUTURE); err != nil {
				t.Skip(err)
			}
			before := status(t, "RssAnon")
			b := alloc(t, h, 16)
			grown = append(grown, status(t, "RssAnon")-before)
			check(t, unix.Munlockall())
			h.Free(b)
		}
		if t.Logf("%d bytes", grown); slices.Min(grown) >= 2*mib {
			t.Fail()
		}
	})
}
