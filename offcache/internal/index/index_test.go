package index

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/offcache/internal/blocks"
)

// A table is an index with the blocks for it. The address of a hash's slot is its
// position in the list of hashes.
type table struct {
	Index
	mem    blocks.Pool
	hashes []uint64
}

func newTable(t *testing.T) *table {
	const count, shift = 1024, 12
	x := new(table)
	x.mem.Init(blocks.OS(), count, shift, 20)
	x.mem.Attach(make([]blocks.Link, count))
	if err := x.mem.Grow(count); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := x.mem.Reset(); err != nil {
			t.Error(err)
		}
	})
	x.Start(NewLayout(&x.mem, 1<<shift, 30, count, func(b blocks.ID) { x.mem.Put(b, b, 1) }), make([]Page, count), x.take())
	return x
}

func (x *table) take() blocks.ID {
	b, _ := x.mem.Take(1, 0)
	return b
}

func (x *table) add(hash uint64) {
	var p Probe
	for x.Probe(&p, hash); x.Full(&p); x.Probe(&p, hash) {
		x.Split(&p, x.take())
	}
	x.Insert(&p, blocks.Addr(len(x.hashes)), len(x.hashes)%(MaxUses+1))
	x.hashes = append(x.hashes, hash)
}

// removeAll checks that Next and Seek find the same slot for each hash, and removes it.
func (x *table) removeAll(t *testing.T) {
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(x.hashes)) {
		var p, q Probe
		x.Probe(&p, x.hashes[i])
		x.Probe(&q, x.hashes[i])
		slot := x.Next(&p)
		for slot != nil && x.layout.Addr(slot) != blocks.Addr(i) {
			slot = x.Next(&p)
		}
		if slot == nil || slot != q.Seek(blocks.Addr(i)) || slot.Uses() != i%(MaxUses+1) {
			t.Fatalf("hash %d, %#x, is lost", i, x.hashes[i])
		}
		x.Remove(&p)
	}
	if x.Started() || x.mem.Used() != 0 {
		t.Errorf("the empty index has %d blocks", x.mem.Used())
	}
}

func TestExtremeAndEqualHashes(t *testing.T) {
	x := newTable(t)
	for range 100 {
		x.add(0)
		x.add(1)
		x.add(math.MaxUint64)
	}
	x.removeAll(t)
}

func TestSizeGrowsInStepWithTheSlots(t *testing.T) {
	x, rng := newTable(t), rand.New(rand.NewPCG(3, 4))
	for n := 1; n <= 100_000; n++ {
		x.add(rng.Uint64())
		// A table that doubled would swing between 12 and 24.
		if each := x.mem.Used() << 12 / n; n > 20_000 && (each < 15 || each > 20) {
			t.Fatalf("%d slots take %d bytes each", n, each)
		}
	}
	x.removeAll(t)
}

func TestBucketRemembersItsLastThreeGhosts(t *testing.T) {
	var p Probe
	x := newTable(t)
	x.Probe(&p, 0)
	for i := range uint64(4) {
		x.AddGhost(&p, (i+1)<<18, i == 2)
	}
	for i, want := range []bool{false, true, true, true} {
		hash, wantMark := uint64(i+1)<<18, i == 2
		if x.HasNewGhost(&p, hash) != want || want && x.MissGhost(&p, hash) != wantMark || x.HasNewGhost(&p, hash) {
			t.Errorf("ghost %d: want it new (%v) until it is missed", i, want)
		}
		if found, mark := x.TakeGhost(&p, hash); found != want || mark != wantMark {
			t.Errorf("ghost %d: got %v, %v", i, found, mark)
		}
		if found, _ := x.TakeGhost(&p, hash); found {
			t.Errorf("ghost %d is there after it was taken", i)
		}
	}
}
