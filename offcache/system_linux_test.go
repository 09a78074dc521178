package offcache

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/dev/ulimit"
	"github.com/quarry/quarry/internal/osmem"
)

// inOwnProcess runs the calling test again in a new process, where it may change
// limits undisturbed. It reports whether this is that process.
func inOwnProcess(t *testing.T) bool {
	const marker = "OFFCACHE_TEST_CHILD"
	switch {
	case os.Getenv(marker) != "":
		return true
	case light():
		t.Skip("this needs mapped memory, and a process, which an emulator may be unable to start")
	}
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%.2000s", err, out)
	} else if !strings.Contains(string(out), "--- PASS") {
		t.Skipf("%s", out)
	}
	return false
}

// writableBytes returns what counts toward ulimit -d, and what mlockall makes resident.
func writableBytes(t *testing.T) int64 {
	text, err := os.ReadFile("/proc/self/status")
	testkit.Check(t, err)
	_, rest, found := strings.Cut(string(text), "\nVmData:")
	if !found {
		t.Skip("the kernel does not report VmData")
	}
	kib, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
	testkit.Check(t, err)
	return kib << 10
}

// The Go runtime dies if it is refused memory, so the cache must be refused first.
func TestCacheLeavesTheRuntimeRoomUnderADataLimit(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const room, size = 48 << 20, 1 << 20
	c, err := New(Options{Limit: 64 << 20})
	testkit.Check(t, err)
	noise()
	var old unix.Rlimit
	testkit.Check(t, unix.Getrlimit(unix.RLIMIT_DATA, &old))
	testkit.Check(t, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: uint64(writableBytes(t) + room), Max: old.Max}))
	for i := 0; i < room/size+4 && err == nil; i++ {
		err = c.Set(key(i), value(i, size), 0)
	}
	ulimit.GrowGoHeap(6 << 20)
	testkit.Check(t, errors.Join(unix.Setrlimit(unix.RLIMIT_DATA, &old), err))
	if st := c.Stats(); st.Bytes < room/2 || st.Evictions == 0 {
		t.Errorf("got %+v", st)
	}
}

func TestFullCacheMapsNoMoreThanItsLimit(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const limit = 128 << 20 // the least that has huge pages
	noise()
	before := writableBytes(t)
	c, err := New(Options{Limit: limit})
	testkit.Check(t, err)
	setRange(t, c, 0, 33, 4<<20, 0)
	// The runtime may have grown its heap or started a thread meanwhile.
	if grown := writableBytes(t) - before; grown < limit*9/10 || grown > limit+limit/4 {
		t.Errorf("%d bytes are mapped", grown)
	}
	testkit.Check(t, c.Close())
}

// mappingFlags returns the kernel's flags for the mapping that holds b.
func mappingFlags(t *testing.T, b []byte) string {
	text, err := os.ReadFile("/proc/self/smaps")
	testkit.Check(t, err)
	address, err := strconv.ParseUint(fmt.Sprintf("%p", b), 0, 64)
	testkit.Check(t, err)
	inside := false
	for line := range strings.Lines(string(text)) {
		var start, end uint64
		if n, _ := fmt.Sscanf(line, "%x-%x", &start, &end); n == 2 {
			inside = start <= address && address < end
		} else if flags, ok := strings.CutPrefix(line, "VmFlags:"); ok && inside {
			return flags
		}
	}
	t.Skip("the kernel does not report the flags of a mapping")
	return ""
}

// Where huge pages are the default, each shard's first entry would make a whole
// one resident in the tables.
func TestOnlyBlocksAfterTheFirstChunkHaveHugePages(t *testing.T) {
	if light() || osmem.HugePageSize() != 2<<20 {
		t.Skip("this needs huge pages of 2 MiB, and no emulator")
	}
	c := open(t, 128<<20)
	setRange(t, c, 0, 1, 3<<20, 0)
	s := c.state
	for name, part := range map[string]struct {
		memory []byte
		flag   string
	}{"tables": {s.tables, " nh"}, "first chunk": {s.mem.At(0), " nh"}, "second chunk": {s.mem.At(1 << s.chunkShift), " hg"}} {
		if flags := mappingFlags(t, part.memory); !strings.Contains(flags, part.flag) {
			t.Errorf("%s: the flags are%s", name, flags)
		}
	}
}
