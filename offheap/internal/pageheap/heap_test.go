package pageheap

import (
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

func TestAGrantSaysWhichOfItsPagesAreDirty(t *testing.T) {
	const size = 300 * kib // too long for a shelf
	p, _ := open(t, NoLimit)
	runs := allocMany(t, p, 4, size)
	free(t, p, runs[0], runs[2])
	p.Trim(0)
	free(t, p, runs[1])
	if g, err := try(p, Request{Size: 3 * size}); err != nil || g != (Grant{runs[0], size, 2 * size}) {
		t.Errorf("got %+v, %v", g, err)
	}
}

func TestTheIndexFindsSegmentsThatCollideAndNoOthers(t *testing.T) {
	var x Index
	x.resetIndex()
	const first, second = 5 * SegmentSize, 6 * SegmentSize
	x.add(first, []byte{1})
	x.add(second, []byte{2})
	x.element(first).Store(second) // as if both had the same element
	if x.Hit(first) || !x.Contains(first+9) || !x.Hit(second+9) || x.Contains(8) || x.Contains(first-1) {
		t.Error("the index is wrong with two segments")
	}
	if x.remove(second); x.Contains(second) || !x.Contains(first) {
		t.Error("the index is wrong after one is removed")
	}
}

func TestTrimKeepsOnlyWhatWasUsedSinceTheLastOne(t *testing.T) {
	const size = 512 * kib
	p, _ := open(t, NoLimit)
	alloc(t, p, PageSize)
	free(t, p, allocMany(t, p, 4, size)...)
	for i, want := range []int64{4 * size, size, 0} {
		if i == 1 {
			free(t, p, alloc(t, p, size))
		}
		if p.Trim(p.Recent()); p.Stats().Idle != want {
			t.Errorf("Trim %d left %+v, want %d idle", i, p.Stats(), want)
		}
	}
}

func TestAFreedMappingIsReusedAtTheCostOfOlderIdlePages(t *testing.T) {
	for _, remaps := range []bool{false, true} {
		p, sys := open(t, NoLimit)
		sys.Remaps = remaps
		free(t, p, allocMany(t, p, 30, mib)...)
		for _, size := range []int{25 * mib, 9 * mib, 16 * mib, 25 * mib} {
			free(t, p, alloc(t, p, size))
			if s := p.Stats(); s.Idle > minIdle || sys.Calls["Map"] != 1 || sys.Calls["Remap"] != 0 {
				t.Fatalf("size %d: %+v after the calls %v", size, s, sys.Calls)
			}
		}
		free(t, p, alloc(t, p, minIdle+mib))
		if s := p.Stats(); s.Idle > minIdle {
			t.Errorf("a mapping above the bound stayed: %+v", s)
		}
	}
}

func TestAShortSegmentServesWhenAddressesAreShort(t *testing.T) {
	p, sys := open(t, NoLimit)
	sys.MaxReserve = p.firstPage*PageSize + 100*kib
	allocMany(t, p, 3, 100*kib)
	if sys.Ranges() != 3 {
		t.Errorf("%d segments hold three runs", sys.Ranges())
	}
}

func TestOneLockedRunDoesNotKeepTheOthersResident(t *testing.T) {
	const size = 128 * kib
	p, sys := open(t, NoLimit)
	runs := allocMany(t, p, 6, size)
	free(t, p, runs[0], runs[2], runs[4])
	sys.Refuse = func(call string) bool { return call == "Release" && sys.Calls[call] == 1 }
	if p.Trim(0); p.Stats().Released != 2*size {
		t.Errorf("Trim released %d bytes, want %d", p.Stats().Released, 2*size)
	}
	checkResident(t, p, sys)
}

func TestHugePagesAreCountedWhole(t *testing.T) {
	const hugePage, size = 2 * mib, 300 * kib
	for _, limit := range []int64{NoLimit, 42 * mib} {
		p, sys := open(t, limit)
		sys.HugePage = hugePage
		var runs []mem.Addr
		for len(runs) < 40*mib/size {
			a := alloc(t, p, size)
			if runs = append(runs, a); !sys.HasHugePages(a.Bytes(size)) {
				continue
			}
			s := segmentOf(a)
			counted := int(s.metadata) + s.committed.set().Count(0, segmentPages)*PageSize
			if want := mem.RoundUp(pageIndex(a)*PageSize+size, hugePage); counted < want || int(s.writable)*PageSize < want {
				t.Fatalf("%d bytes of a segment may be resident, %d are counted, and %d pages open", want, counted, s.writable)
			}
		}
		if limit == NoLimit && !sys.HasHugePages(runs[len(runs)-1].Bytes(size)) {
			t.Error("a large heap has no huge pages")
		}
		for i := 0; i < len(runs); i += 2 {
			free(t, p, runs[i])
		}
		p.Trim(0)
		checkResident(t, p, sys)
	}
}

func TestVerifyFindsEachKindOfDamage(t *testing.T) {
	// The pages hold a shelved run, a free run and a block, in that order.
	type scene struct {
		p          *Heap
		s          *segment
		free, live int
	}
	for want, damage := range map[string]func(scene){
		"its top":        func(c scene) { c.s.top = 0 },
		"not committed":  func(c scene) { c.s.committed.set().Remove(c.live) },
		"ends at page":   func(c scene) { c.s.run(c.live).pages = 0 },
		"pages are used": func(c scene) { c.s.used.set().Remove(c.live + 1) },
		"stray entry":    func(c scene) { c.s.entries[c.free].key = Whole },
		"overwritten":    func(c scene) { c.s.entries[c.live].key = 5 },
		"not merged":     func(c scene) { c.s.run(c.free).pages-- },
		"its last page":  func(c scene) { c.s.run(c.live-1).pages++ },
		"idle bytes":     func(c scene) { c.s.run(c.free).idle++ },
		"its bit":        func(c scene) { c.p.cold.nonEmpty[0] = 2 },
		"bad link":       func(c scene) { c.s.run(c.free).next = 8 },
		"missing from":   func(c scene) { c.p.warm = freeRuns{} },
		"shelf 0":        func(c scene) { c.s.entries[c.p.firstPage].key = Whole },
		"its totals":     func(c scene) { c.s.metadata++ },
		"over its limit": func(c scene) { c.p.ceiling = 1 },
	} {
		p := new(Heap)
		p.Init(fakemem.New(t, PageSize), NoLimit, 1)
		shelved, freed, live := alloc(t, p, 64*kib), alloc(t, p, 300*kib), alloc(t, p, 64*kib)
		free(t, p, shelved, freed)
		testkit.Check(t, p.Verify(noSpans))

		damage(scene{p, segmentOf(live), pageIndex(freed), pageIndex(live)})
		if err := p.Verify(noSpans); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		testkit.Check(t, p.Close())
	}
}
