package pageheap

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

func TestModel(t *testing.T) {
	seeds := uint64(24)
	if testing.Short() {
		seeds = 4
	}
	for seed := range testkit.Seeds(t, seeds) {
		t.Run("", func(t *testing.T) { runModel(t, seed) })
	}
}

func FuzzModel(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(runModel)
}

// A stamped block has one byte set in each of a few pages, and is otherwise
// untouched, so that large ones are cheap.
type stamped struct {
	start mem.Addr
	size  int
	stamp byte
}

const stampStride = 16 * PageSize

// runModel makes random calls on a random kind of system, which may fail. It
// checks contents, what a grant says is zero, the totals and the limit.
func runModel(t *testing.T, seed uint64) {
	t.Log("seed", seed)
	rng := rand.New(rand.NewPCG(seed, 0))
	sys := fakemem.New(t, PageSize<<(2*rng.IntN(3)))
	sys.Remaps, sys.HugePage, sys.MaxReserve = rng.IntN(2) == 0, rng.IntN(2)*2*mib, rng.IntN(2)*SegmentSize/2
	p := openOn(t, NoLimit, sys)
	if rng.IntN(3) == 0 {
		// If fresh addresses can be neither made usable nor unmapped, the heap can only
		// report both errors. They hold no memory, but the fake would call it a leak.
		undoing := false
		sys.Refuse = func(call string) bool {
			refuse := rng.IntN(5) == 0 && (call != "Unmap" || !undoing)
			undoing = refuse && (call == "Commit" || call == "Unprotect")
			return refuse
		}
		defer func() { sys.Refuse = nil }()
	}
	size := func() int {
		if rng.IntN(16) == 0 {
			return MaxRun + PageSize*rng.IntN(MaxRun/PageSize/2)
		}
		return PageSize * (1 + rng.IntN(2<<rng.IntN(8)))
	}
	// adopt checks a grant whose first keep bytes were old's, and stamps it.
	adopt := func(g Grant, size, keep int, old stamped) stamped {
		b := stamped{g.Start, size, byte(1 + rng.IntN(255))}
		for i, bytes := 0, g.Start.Bytes(size); i < size; i += stampStride {
			if i < keep && bytes[i] != old.stamp || (i < g.DirtyFrom || i >= g.DirtyTo) && bytes[i] != 0 {
				t.Fatalf("byte %d of %d is %d, with %d kept and %+v", i, size, bytes[i], keep, g)
			}
			bytes[i] = b.stamp
		}
		return b
	}
	var blocks [24]stamped
	for step := range 300 {
		b, before := &blocks[rng.IntN(len(blocks))], p.Stats().Held
		switch op := rng.IntN(40); {
		case op == 0:
			p.Trim(p.Recent() * rng.Int64N(2))
		case op == 1:
			p.SetLimit([]int64{NoLimit, 1 + rng.Int64N(4*MaxRun)}[rng.IntN(2)])
		case b.size == 0:
			q := Request{size(), 1 << rng.IntN(19), rng.IntN(testShelves), rng.IntN(4) == 0}
			if g, err := try(p, q); err == nil && g.Start%mem.Addr(q.Align) == 0 {
				*b = adopt(g, q.Size, 0, *b)
			} else if errors.Is(err, quarry.ErrLimit) == errors.Is(err, quarry.ErrSize) {
				t.Fatalf("%+v gave %+v, %v", q, g, err)
			}
		case op < 20:
			to := max(PageSize, b.size+PageSize*(rng.IntN(200)-80))
			if g, ok := p.Resize(b.start, to, 1); ok {
				*b = adopt(g, to, b.size, *b)
			}
		default:
			adopt(Grant{b.start, 0, b.size}, b.size, b.size, *b)
			if size := p.Size(b.start); size != b.size || !p.Free(b.start, rng.IntN(testShelves)) || p.Free(b.start, 0) {
				t.Fatalf("%+v has size %d, or is not freed exactly once", *b, size)
			}
			*b = stamped{}
		}
		var want Stats
		for _, b := range blocks {
			want.Blocks += int64(min(b.size, 1))
			want.InUse += int64(b.size)
		}
		if s := p.Stats(); s.Blocks != want.Blocks || s.InUse != want.InUse || s.Held > max(before, p.Limit()) || s.InUse+s.Idle > s.Held {
			t.Fatalf("step %d: got %+v, want %+v within %d", step, s, want, p.Limit())
		}
		if step%50 == 49 {
			testkit.Check(t, p.Verify(noSpans))
			checkResident(t, p, sys)
		}
	}
}
