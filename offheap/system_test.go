package offheap

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/model"
)

func TestAnyPageSizeWorks(t *testing.T) {
	for _, pageSize := range []int{4 * kib, 16 * kib, 64 * kib} {
		for _, limit := range []int64{0, 2 * mib} {
			t.Run(fmt.Sprintf("page=%d,limit=%d", pageSize, limit), func(t *testing.T) {
				sys := newFakeSystem(t, pageSize)
				h := openOn(t, limit, sys)
				anchor := alloc(t, h, 1)
				for seed := range uint64(2) {
					testkit.Check(t, model.Run(h, model.Script(seed, 600)))
					h.Trim()
				}
				h.Free(anchor)
				h.Trim()
				if held := h.Stats().Held; held != 0 || sys.Ranges() != 0 {
					t.Errorf("an empty, trimmed heap holds %d bytes in %d mappings", held, sys.Ranges())
				}
			})
		}
	}
}

func TestARefusalFromTheSystemIsAnError(t *testing.T) {
	for _, c := range []struct {
		call string
		size int
	}{{"Reserve", 16}, {"Unprotect", 16}, {"Commit", 16}, {"Commit", 100 * kib}, {"Map", maxLarge + 1}} {
		t.Run(fmt.Sprint(c.call, c.size), func(t *testing.T) {
			sys := newFakeSystem(t, 4*kib)
			h := openOn(t, 0, sys)
			refuse := func(call string) bool { return call == c.call }
			sys.Refuse = refuse
			_, err := h.Alloc(c.size, 0)
			wantErr(t, err, fakemem.ErrRefused)
			wantErr(t, err, quarry.ErrSize) // there is nothing to evict
			h.Trim()
			if s := h.Stats(); s.Blocks != 0 || s.Held != 0 {
				t.Errorf("after the refusal: %+v", s)
			}

			sys.Refuse = nil
			alloc(t, h, 2*maxLarge)
			sys.Refuse = refuse
			_, err = h.Alloc(c.size, 0)
			wantErr(t, err, fakemem.ErrRefused)
			wantErr(t, err, quarry.ErrLimit)

			sys.Refuse = nil
			alloc(t, h, c.size)
		})
	}
}

func TestSurvivesASystemThatFailsAtRandom(t *testing.T) {
	for _, limit := range []int64{0, 2 * mib} {
		sys, rng := newFakeSystem(t, 4*kib), seeded(1)
		h := openOn(t, limit, sys)
		anchor := alloc(t, h, 1) // so that a refusal is ErrLimit, as the model expects
		sys.Refuse = func(string) bool { return rng.IntN(3) == 0 }
		for seed := range uint64(3) {
			testkit.Check(t, model.Run(h, model.Script(seed, 500)))
			h.Trim()
		}
		sys.Refuse = nil
		h.Free(anchor)
		testkit.Check(t, h.Close())
	}
}

func TestPagesThatTheSystemKeepsStayInHeld(t *testing.T) {
	sys := newFakeSystem(t, 4*kib)
	h := openOn(t, 0, sys)
	large, direct := alloc(t, h, 100*kib), alloc(t, h, maxLarge+1)
	fill(large, 7)
	before := h.Stats().Held

	sys.Refuse = func(call string) bool { return call == "Release" || call == "Unmap" }
	h.Free(large)
	h.Free(direct)
	h.Trim()
	if after := h.Stats().Held; after != before {
		t.Errorf("Held went from %d to %d", before, after)
	}
	testkit.Check(t, h.Verify())
	large = alloc(t, h, 100*kib)
	if !all(large, 0) {
		t.Error("pages that were not released are taken for zero")
	}
	h.Free(large)
	sys.Refuse = nil
}
