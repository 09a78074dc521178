package pageheap

import (
	"bytes"
	"errors"
	"testing"

	"github.com/quarry/quarry/internal/dev/fakemem"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	testShelves = 4
)

func noSpans(*Run) error { return errors.New("its entries are overwritten") }

// openOn returns a heap that must be sound when the test ends.
func openOn(t testing.TB, limit int64, sys mem.System) *Heap {
	p := new(Heap)
	p.Init(sys, limit, testShelves)
	t.Cleanup(func() { testkit.Check(t, errors.Join(p.Verify(noSpans), p.Close())) })
	return p
}

func open(t testing.TB, limit int64) (*Heap, *fakemem.System) {
	sys := fakemem.New(t, PageSize)
	return openOn(t, limit, sys), sys
}

func try(p *Heap, q Request) (Grant, error) {
	q.Align = max(q.Align, 1)
	return p.Alloc(q)
}

func allocMany(t testing.TB, p *Heap, n, size int) (starts []mem.Addr) {
	t.Helper()
	for range n {
		g, err := try(p, Request{Size: size})
		testkit.Check(t, err)
		starts = append(starts, g.Start)
	}
	return starts
}

func alloc(t testing.TB, p *Heap, size int) mem.Addr { t.Helper(); return allocMany(t, p, 1, size)[0] }

func free(t testing.TB, p *Heap, starts ...mem.Addr) {
	t.Helper()
	for _, a := range starts {
		if !p.Free(a, 0) {
			t.Fatalf("there is no block at %#x", a)
		}
	}
}

func isZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }

// checkResident checks that the heap counts just the pages that it committed,
// and every header page that it wrote.
func checkResident(t testing.TB, p *Heap, sys *fakemem.System) {
	t.Helper()
	for base := range p.all {
		s, written := segmentOf(base), 0
		for i := 0; i < p.firstPage; i += p.grain {
			if !isZero(s.memory(i, i+p.grain)) {
				written += sys.Page
			}
		}
		if written > int(s.metadata) {
			t.Fatalf("%d bytes of a header are written, and %d counted", written, s.metadata)
		}
		for i := p.firstPage; i < int(s.end); i++ {
			if got := sys.Committed(uintptr(s.pageAddr(i))); got != s.committed.set().Has(i) {
				t.Fatalf("page %d: the system has committed = %t, and the heap differs", i, got)
			}
		}
	}
}
