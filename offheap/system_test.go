package offheap

import (
	"errors"
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/internal/dev/model"
)

var errRefused = errors.New("refused for the test")

// A fakeSystem has any page size, fails on demand, and checks how it is called.
// It is for one goroutine.
type fakeSystem struct {
	t            testing.TB
	pageSize     int
	hugePageSize int
	refuse       func(call string) bool

	calls     map[string]int
	mappings  map[addr]*fakeMapping
	committed map[addr]bool // by page, in what Reserve gave
}

type fakeMapping struct {
	real      []byte
	size      int
	hugePages bool
}

// newFakeSystem fails t if anything is still mapped when it ends.
func newFakeSystem(t testing.TB, pageSize int) *fakeSystem {
	sys := &fakeSystem{
		t: t, pageSize: pageSize,
		calls: map[string]int{}, mappings: map[addr]*fakeMapping{}, committed: map[addr]bool{},
	}
	t.Cleanup(func() {
		if len(sys.mappings) != 0 {
			t.Errorf("%d mappings were never unmapped", len(sys.mappings))
		}
	})
	return sys
}

func (f *fakeSystem) PageSize() int     { return f.pageSize }
func (f *fakeSystem) HugePageSize() int { return f.hugePageSize }

func (f *fakeSystem) refuses(call string) bool {
	f.calls[call]++
	return f.refuse != nil && f.refuse(call)
}

func (f *fakeSystem) Map(size int) ([]byte, error)     { return f.obtain("Map", size) }
func (f *fakeSystem) Reserve(size int) ([]byte, error) { return f.obtain("Reserve", size) }

func (f *fakeSystem) obtain(call string, size int) ([]byte, error) {
	if f.refuses(call) {
		return nil, errRefused
	}
	real, err := realSystem{}.Map(size + f.pageSize)
	if err != nil {
		return nil, err
	}
	a := roundUp(addrOf(real), addr(f.pageSize))
	f.mappings[a] = &fakeMapping{real: real, size: size}
	return a.bytes(size), nil
}

// mappingOf checks that b is whole pages of one mapping.
func (f *fakeSystem) mappingOf(b []byte) *fakeMapping {
	a := addrOf(b)
	if len(b) == 0 || len(b)%f.pageSize != 0 || a%addr(f.pageSize) != 0 {
		f.t.Errorf("%d bytes at %#x are not whole pages", len(b), a)
	}
	for start, m := range f.mappings {
		if start <= a && a.plus(len(b)) <= start.plus(m.size) {
			return m
		}
	}
	panic(fmt.Sprintf("%d bytes at %#x are not in one mapping", len(b), a))
}

func (f *fakeSystem) Commit(b []byte) error {
	f.mappingOf(b)
	if f.refuses("Commit") {
		return errRefused
	}
	for i := 0; i < len(b); i += f.pageSize {
		f.committed[addrOf(b).plus(i)] = true
	}
	return nil
}

func (f *fakeSystem) Release(b []byte) error {
	if f.mappingOf(b).hugePages {
		f.t.Error("pages were released where huge pages could bring them back")
	}
	if f.refuses("Release") {
		return errRefused
	}
	clear(b)
	for i := 0; i < len(b); i += f.pageSize {
		delete(f.committed, addrOf(b).plus(i))
	}
	return nil
}

func (f *fakeSystem) SetHugePages(b []byte, allow bool) error {
	f.mappingOf(b).hugePages = allow && f.hugePageSize != 0
	return nil
}

func (f *fakeSystem) Unmap(b []byte) error {
	m := f.mappingOf(b)
	if len(b) != m.size {
		f.t.Errorf("unmapping %d bytes of %d", len(b), m.size)
	}
	if f.refuses("Unmap") {
		return errRefused
	}
	for a := range f.committed {
		if a-addrOf(b) < addr(len(b)) {
			delete(f.committed, a)
		}
	}
	delete(f.mappings, addrOf(b))
	return realSystem{}.Unmap(m.real)
}

// checkResident checks that the heap counts just the pages that it committed,
// and every header page that it wrote.
func (f *fakeSystem) checkResident(h *Heap) {
	f.t.Helper()
	for _, base := range h.pages.index.all() {
		s, written := segmentOf(base), 0
		for i := 0; i < h.pages.firstPage; i += h.pages.grain {
			if !all(s.memory(i, i+h.pages.grain), 0) {
				written += f.pageSize
			}
		}
		if written > int(s.metadata) {
			f.t.Fatalf("%d bytes of a header are written, and %d counted", written, s.metadata)
		}
		for i := h.pages.firstPage; i < segmentPages; i++ {
			if got := f.committed[roundDown(s.pageAddr(i), addr(f.pageSize))]; got != s.committed.set().Has(i) {
				f.t.Fatalf("page %d: the system has committed = %t, and the heap differs", i, got)
			}
		}
	}
}

func TestAnyPageSizeWorks(t *testing.T) {
	for _, pageSize := range []int{4 * kib, 16 * kib, 64 * kib} {
		for _, limit := range []int64{0, 2 * mib} {
			t.Run(fmt.Sprintf("page=%d,limit=%d", pageSize, limit), func(t *testing.T) {
				sys := newFakeSystem(t, pageSize)
				h := openOn(t, limit, sys)
				anchor := alloc(t, h, 1)
				for seed := range uint64(2) {
					check(t, model.Run(h, model.Script(seed, 600)))
					sys.checkResident(h)
					h.Trim()
					sys.checkResident(h)
				}
				h.Free(anchor)
				h.Trim()
				if held := h.Stats().Held; held != 0 || len(sys.mappings) != 0 {
					t.Errorf("an empty, trimmed heap holds %d bytes in %d mappings", held, len(sys.mappings))
				}
			})
		}
	}
}

func TestARefusalFromTheSystemIsAnError(t *testing.T) {
	for _, c := range []struct {
		call string
		size int
	}{{"Reserve", 16}, {"Commit", 16}, {"Commit", 100 * kib}, {"Map", maxLarge + 1}} {
		t.Run(fmt.Sprint(c.call, c.size), func(t *testing.T) {
			sys := newFakeSystem(t, 4*kib)
			h := openOn(t, 0, sys)
			refuse := func(call string) bool { return call == c.call }
			sys.refuse = refuse
			_, err := h.Alloc(c.size, 0)
			wantErr(t, err, errRefused)
			wantErr(t, err, quarry.ErrSize) // there is nothing to evict
			h.Trim()
			if s := h.Stats(); s.Blocks != 0 || s.Held != 0 {
				t.Errorf("after the refusal: %+v", s)
			}

			sys.refuse = nil
			alloc(t, h, 2*maxLarge)
			sys.refuse = refuse
			_, err = h.Alloc(c.size, 0)
			wantErr(t, err, errRefused)
			wantErr(t, err, quarry.ErrLimit)

			sys.refuse = nil
			alloc(t, h, c.size)
		})
	}
}

func TestSurvivesASystemThatFailsAtRandom(t *testing.T) {
	for _, limit := range []int64{0, 2 * mib} {
		sys, rng := newFakeSystem(t, 4*kib), seeded(1)
		h := openOn(t, limit, sys)
		anchor := alloc(t, h, 1) // so that a refusal is ErrLimit, as the model expects
		sys.refuse = func(string) bool { return rng.IntN(3) == 0 }
		for seed := range uint64(3) {
			check(t, model.Run(h, model.Script(seed, 500)))
			h.Trim()
			sys.checkResident(h)
		}
		sys.refuse = nil
		h.Free(anchor)
		check(t, h.Close())
	}
}

func TestPagesThatTheSystemKeepsStayInHeld(t *testing.T) {
	sys := newFakeSystem(t, 4*kib)
	h := openOn(t, 0, sys)
	large, direct := alloc(t, h, 100*kib), alloc(t, h, maxLarge+1)
	fill(large, 7)
	before := h.Stats().Held

	sys.refuse = func(call string) bool { return call == "Release" || call == "Unmap" }
	h.Free(large)
	h.Free(direct)
	h.Trim()
	if after := h.Stats().Held; after != before {
		t.Errorf("Held went from %d to %d", before, after)
	}
	check(t, h.Verify())
	large = alloc(t, h, 100*kib)
	if !all(large, 0) {
		t.Error("pages that were not released are taken for zero")
	}
	h.Free(large)
	sys.refuse = nil
}

func TestHugePagesAreCountedWhole(t *testing.T) {
	const hugePage, size = 2 * mib, 300 * kib
	for _, limit := range []int64{0, 42 * mib} {
		sys := newFakeSystem(t, 4*kib)
		sys.hugePageSize = hugePage
		h := openOn(t, limit, sys)
		var blocks [][]byte
		for len(blocks) < 40*mib/size {
			blocks = append(blocks, alloc(t, h, size))
			b := blocks[len(blocks)-1]
			if !sys.mappingOf(b).hugePages {
				continue
			}
			s := segmentOf(addrOf(b))
			counted := int(s.metadata) + s.committed.set().Count(0, segmentPages)*pageSize
			if want := roundUp(pageIndex(addrOf(b))*pageSize+size, hugePage); counted < want {
				t.Fatalf("%d bytes of a segment may be resident, and %d are counted", want, counted)
			}
		}
		if got := sys.mappingOf(blocks[len(blocks)-1]).hugePages; limit == 0 && got != wantHugePages(32*mib) {
			t.Errorf("huge pages are %t, against the policy", got)
		}
		for i := 0; i < len(blocks); i += 2 {
			h.Free(blocks[i])
		}
		h.Trim()
		sys.checkResident(h)
	}
}
