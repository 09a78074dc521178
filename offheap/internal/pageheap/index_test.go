package pageheap

import (
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

func TestAnIndexOfManySegmentsMakesLittleGarbage(t *testing.T) {
	const segments = 1000 // about as many as 32 bits can address
	var x Index
	x.resetIndex()
	base := func(i int) mem.Addr { return mem.Addr(i+1) * SegmentSize }
	reserved := make([]byte, 1)
	allocated := testkit.Allocated(func() {
		for i := range segments {
			x.add(base(i), reserved)
		}
		for i := 0; i < segments; i += 2 {
			x.remove(base(i))
		}
	})
	if allocated > segments*1000 {
		t.Errorf("%d bytes of the Go heap for %d segments", allocated, segments)
	}
	clear(x.quick[1:]) // as if other segments had taken their elements
	allocs := testing.AllocsPerRun(1, func() {
		for i := range segments {
			if got := x.Contains(base(i) + PageSize); got != (i%2 == 1) {
				t.Fatalf("Contains is %t for segment %d", got, i)
			}
		}
	})
	if allocs != 0 {
		t.Errorf("Contains allocated %v times", allocs)
	}
}
