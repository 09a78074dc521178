package tlsf

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/dev/ulimit"
	"github.com/quarry/quarry/internal/osmem"
)

func inOwnProcess(t *testing.T) bool {
	if osmem.OnGoHeap {
		t.Skip("needs mapped memory")
	}
	return ulimit.InOwnProcess(t, 1)
}

func TestAHeapGetsMostOfTheDataLimitAndLeavesTheRuntimeSome(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const room = 256 << 20
	var h *Heap
	var err error
	ulimit.Leave(t, unix.RLIMIT_DATA, room, func() {
		for h = fromOS(t, Options{MaxSize: 1 << 30}); err == nil; {
			_, err = h.AllocUninit(64<<10, 0)
		}
		ulimit.GrowGoHeap(6 << 20)
	})
	if got := h.Stats().InUse; got < room*85/100 || !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("refused at %d of %d bytes: %v", got, room, err)
	}
	alloc(t, h, 16<<20, 0)
	testkit.Check(t, h.Verify())
}

func TestAHeapReservesLessWhenAddressesAreShort(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	const room = 400 << 20
	var h *Heap
	ulimit.Leave(t, unix.RLIMIT_AS, room, func() { h = fromOS(t, Options{MaxSize: 1 << 30}) })
	alloc(t, h, 100, 0)
	alloc(t, h, room/8, 0)
	if _, err := h.AllocUninit(room/2, 0); !errors.Is(err, quarry.ErrSize) {
		t.Errorf("a block of half the addresses that were left: %v", err)
	}
}

func TestAFixedHeapIsRefusedTheRuntimesRoom(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var err error
		ulimit.Leave(t, resource, 200<<20, func() { _, err = New(Options{Size: 196 << 20}) })
		if !errors.Is(err, quarry.ErrLimit) || !errors.Is(err, unix.ENOMEM) {
			t.Errorf("resource %d: got %v", resource, err)
		}
	}
}

func TestMlockallMakesOnlyWhatIsUsedResident(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	// What the Go runtime happens to map meanwhile counts too, so one good try is enough.
	for try := 1; ; try++ {
		before := ulimit.Status(t, "VmRSS")
		if err := unix.Mlockall(unix.MCL_FUTURE); err != nil {
			t.Skip(err)
		}
		h := fromOS(t, Options{MaxSize: 256 << 20})
		alloc(t, h, 16, 0)
		testkit.Check(t, unix.Munlockall())
		if grown := ulimit.Status(t, "VmRSS") - before; grown <= 2<<20 {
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
		testkit.Check(t, err)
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
