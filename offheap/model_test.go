package offheap

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
	"github.com/quarry/quarry/quarrytest"
)

// verified lets the model check the heap behind a Local.
type verified struct{ *Local }

func (v verified) Verify() error { return v.heap.Verify() }

func TestConformance(t *testing.T) {
	for _, limit := range []int64{0, 64 * kib, 256 * kib, 3 * mib} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) {
			h := open(t, limit)
			testkit.Check(t, quarrytest.TestAllocator(h))
			if l := h.Local(); limit == 256*kib || !testing.Short() {
				testkit.Check(t, quarrytest.TestAllocator(verified{l}))
				l.Flush()
			}
			h.Trim()
			if s := h.Stats(); s.Held != 0 {
				t.Errorf("an empty, trimmed heap has %+v", s)
			}
		})
	}
}

func FuzzModel(f *testing.F) {
	for seed := range uint8(3) {
		f.Add(seed*20, seed, model.Script(uint64(seed), 300))
	}
	f.Fuzz(func(t *testing.T, limit, pageShift uint8, ops []byte) {
		sys := newFakeSystem(t, 4*kib<<(pageShift%3*2))
		sys.Remaps = pageShift%2 == 0
		h := openOn(t, int64(limit)*64*kib, sys)
		testkit.Check(t, model.Run(h, ops))
		l := h.Local()
		defer l.Flush()
		testkit.Check(t, model.Run(verified{l}, ops))
	})
}
