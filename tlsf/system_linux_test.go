package tlsf

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/osmem"
)

// inOwnProcess runs the calling test again in a new process, where it may change
// limits and measure memory undisturbed. It reports whether this is that process.
func inOwnProcess(t *testing.T) bool {
	const marker = "TLSF_TEST_CHILD"
	switch {
	case osmem.OnGoHeap:
		t.Skip("needs mapped memory")
	case os.Getenv(marker) != "":
		return true
	case testing.Short():
		t.Skip("starts a process, which an emulator may be unable to do")
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	} else if !strings.Contains(string(out), "--- PASS") {
		t.Skipf("%s", out)
	}
	return false
}

// status returns a figure of /proc/self/status, in bytes.
func status(t *testing.T, name string) int64 {
	text, err := os.ReadFile("/proc/self/status")
	check(t, err)
	_, rest, found := strings.Cut(string(text), "\n"+name+":")
	if !found {
		t.Skipf("the kernel does not report %s", name)
	}
	kib, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
	check(t, err)
	return kib << 10
}

// leave sets a resource limit to room bytes above what is used, and returns a
// function that restores it. The Go runtime may need memory to report a failure.
func leave(t *testing.T, resource int, used string, room int64) (restore func()) {
	var old unix.Rlimit
	check(t, unix.Getrlimit(resource, &old))
	check(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: uint64(status(t, used) + room), Max: old.Max}))
	return func() { check(t, unix.Setrlimit(resource, &old)) }
}

func TestAHeapGetsMostOfTheDataLimitAndLeavesTheRuntimeSome(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const room = 256 << 20
	restore := leave(t, unix.RLIMIT_DATA, "VmData", room)
	h := fromOS(t, Options{MaxSize: 1 << 30})
	var err error
	for err == nil {
		_, err = h.AllocUninit(64<<10, 0)
	}
	spare, spareErr := osmem.Map(4 << 20) // as the Go runtime does when its heap grows
	restore()
	check(t, spareErr)
	check(t, osmem.Unmap(spare))
	if got := h.Stats().InUse; got < room*85/100 || !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("refused at %d of %d bytes: %v", got, room, err)
	}
	alloc(t, h, 16<<20, 0)
	check(t, h.Verify())
}

func TestAHeapReservesLessWhenAddressesAreShort(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const room = 48 << 20
	restore := leave(t, unix.RLIMIT_AS, "VmSize", room)
	h := fromOS(t, Options{MaxSize: 1 << 30})
	restore()
	alloc(t, h, 100, 0)
	alloc(t, h, room/8, 0)
	if _, err := h.AllocUninit(room/2, 0); !errors.Is(err, quarry.ErrSize) {
		t.Errorf("a block of half the addresses that were left: %v", err)
	}
}

func TestMlockallMakesOnlyWhatIsUsedResident(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	// What the Go runtime happens to map meanwhile counts too, so one good try is enough.
	for try := 1; ; try++ {
		before := status(t, "VmRSS")
		if err := unix.Mlockall(unix.MCL_FUTURE); err != nil {
			t.Skip(err)
		}
		h := fromOS(t, Options{MaxSize: 256 << 20})
		alloc(t, h, 16, 0)
		check(t, unix.Munlockall())
		if grown := status(t, "VmRSS") - before; grown <= 2<<20 {
			return
		} else if try == 5 {
			t.Fatalf("one small block made %d bytes resident", grown)
		}
	}
}

// isMapped reports whether the page at an address is mapped.
func isMapped(address uintptr) bool {
	page := uintptr(osmem.PageSize())
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, address&^(page-1), page, unix.MS_ASYNC)
	return errno == 0
}

func TestADroppedHeapIsUnmappedOnlyIfItIsEmpty(t *testing.T) {
	if osmem.OnGoHeap {
		t.Skip("needs mapped memory")
	}
	drop := func(then func(*Heap, []byte)) uintptr {
		h, err := New(Options{MaxSize: 64 << 20}) // large, so that no new mapping soon covers its start
		check(t, err)
		b := alloc(t, h, 100_000, 0)
		then(h, b)
		return addressOf(b)
	}
	var kept []byte
	live := []uintptr{
		drop(func(_ *Heap, b []byte) { kept = b }),
		drop(func(h *Heap, b []byte) { alloc(t, h, 1, 0); h.Free(b) }),
	}
	empty := []uintptr{
		drop((*Heap).Free),
		drop(func(h *Heap, _ []byte) { h.Reset() }),
		drop(func(h *Heap, _ []byte) { runtime.SetFinalizer(h, (*Heap).Close) }),
	}
	for i, address := range empty {
		for tries := 0; isMapped(address); tries++ {
			if tries == 1000 {
				t.Fatalf("empty heap %d is still mapped", i)
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}
	for i, address := range live {
		if !isMapped(address) {
			t.Fatalf("heap %d was unmapped with a live block", i)
		}
	}
	clear(kept)
}
