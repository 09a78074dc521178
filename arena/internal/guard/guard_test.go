package guard

import (
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/internal/osmem"
)

var (
	static = 1
	sink   []byte
)

func TestObjectTellsTheHeapFromStaticData(t *testing.T) {
	sink = make([]byte, 100)
	if first, last := Object(unsafe.Pointer(&sink[0])), Object(unsafe.Pointer(&sink[99])); first == 0 || first != last {
		t.Errorf("the ends of one object are in %#x and %#x", first, last)
	}
	for i, p := range []unsafe.Pointer{nil, Trap(), unsafe.Pointer(&static), unsafe.Pointer(unsafe.StringData("literal"))} {
		if got := Object(p); got != 0 {
			t.Errorf("pointer %d is in heap object %#x", i, got)
		}
	}
}

// Were a page still sealed when the heap reused it, this would crash.
func TestSealedPagesAreOpenedBeforeReuse(t *testing.T) {
	sealed := func() int {
		seals.Lock()
		defer seals.Unlock()
		return seals.count
	}
	kept := NewPages(1)
	kept.Seal()
	if osmem.CanProtect && sealed() == 0 {
		t.Fatal("nothing was sealed")
	}
	for i := range 600 {
		p := NewPages(1 + i%5*3000)
		p.Bytes[len(p.Bytes)-1] = 1
		p.Seal()
		if i%100 == 0 {
			runtime.GC()
		}
	}
	for tries := 0; sealed() > 1; tries++ {
		if tries == 5000 {
			t.Fatalf("%d unreachable ranges are still sealed", sealed()-1)
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	runtime.KeepAlive(kept)
}
