package guard

import (
	"runtime"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/osmem"
)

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
