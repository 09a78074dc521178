package checked_test

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func freeFirst(a quarry.Allocator, b []byte)  { a.Free(b) }
func freeSecond(a quarry.Allocator, b []byte) { a.Free(b) }

// The starts of the stacks in a report: the user's frame comes first.
const (
	pkg         = "\tgithub.com/quarry/quarry/checked_test."
	allocatedAt = "allocated at:\n" + pkg + "alloc\n"
	freedAt     = "freed at:\n" + pkg + "freeFirst\n"
	usedAgainAt = "used again at:\n" + pkg + "freeSecond\n"
)

func TestEveryByteOfHeaderAndFooterIsWatched(t *testing.T) {
	a := newChecked(t)
	for _, align := range []int{1, 16, 256} {
		const size = 13
		b, err := a.Alloc(size, align)
		if err != nil {
			t.Fatal(err)
		}
		for i := range 32 {
			for kind, offset := range map[string]int{"underrun": -1 - i, "overrun": size + i} {
				*at(b, offset) ^= 1
				for _, report := range []string{
					fmt.Sprint(a.Verify()),
					testkit.PanicOf(func() { a.Free(b) }),
					testkit.PanicOf(func() { _, _ = a.Realloc(b, 20, 0) }),
				} {
					wantInOrder(t, report, kind, fmt.Sprintf("offset %d of a 13-byte block", offset), "allocated at:\n"+pkg+t.Name())
				}
				*at(b, offset) ^= 1
			}
		}
		a.Free(b) // the panics changed nothing, and left no lock held
	}
}

func TestWriteAfterFreeIsReported(t *testing.T) {
	finders := map[string]func(*checked.Allocator) string{
		"Verify": func(a *checked.Allocator) string { return fmt.Sprint(a.Verify(), a.Flush() == nil) },
		"Flush":  func(a *checked.Allocator) string { return fmt.Sprint(a.Flush()) },
		"later frees": func(a *checked.Allocator) string {
			return testkit.PanicOf(func() {
				for range 4096 {
					a.Free(alloc(t, a, 1))
				}
			})
		},
		"running out of memory": func(a *checked.Allocator) string {
			alloc(t, a, 600<<10)
			return testkit.PanicOf(func() { _, _ = a.Alloc(600<<10, 0) })
		},
	}
	for name, find := range finders {
		t.Run(name, func(t *testing.T) {
			a := newChecked(t)
			b := alloc(t, a, 100)
			freeFirst(a, b)
			b[99] = 0
			wantInOrder(t, find(a), "write after free, at offset 99 of a 100-byte block", allocatedAt, freedAt)
			if err := a.Flush(); err != nil {
				t.Errorf("reported again after leaving the quarantine: %v", err)
			}
		})
	}
}

func TestWriteThroughTheSliceFromBeforeReallocIsReported(t *testing.T) {
	a := newChecked(t)
	old := alloc(t, a, 100)
	if _, err := a.Realloc(old, 99, 0); err != nil {
		t.Fatal(err)
	}
	old[0] = 1
	wantInOrder(t, fmt.Sprint(a.Verify()), "write after free", allocatedAt, "freed at:\n"+pkg+t.Name())
}

func TestManyDamagedBlocksAreCounted(t *testing.T) {
	a := newChecked(t)
	for range 25 {
		*at(alloc(t, a, 8), 8) = 0
	}
	wantInOrder(t, fmt.Sprint(a.Verify()), "overrun", "and 15 more damaged blocks")
}

func TestDoubleFreeGivesAllThreeStacks(t *testing.T) {
	for _, c := range []struct {
		name          string
		size          int
		flush, budget bool
	}{
		{name: "in quarantine", size: 40},
		{name: "after leaving quarantine", size: 40, flush: true},
		{name: "too large for quarantine", size: 9 << 20},
		{name: "through a Budget", size: 40, budget: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			inner := checked.Wrap(newOffheap(t, 0), checked.Options{})
			var a quarry.Allocator = inner
			if c.budget {
				a = quarry.Budget(a, 1<<20)
			}
			b := alloc(t, a, c.size)
			freeFirst(a, b)
			if c.flush {
				if err := inner.Flush(); err != nil {
					t.Fatal(err)
				}
			} else if c.size == 40 {
				alloc(t, a, c.size) // the parent alone would hand b out again
			}
			wantInOrder(t, testkit.PanicOf(func() { freeSecond(a, b) }), "double free", allocatedAt, freedAt, usedAgainAt)
		})
	}
}

func TestInteriorAndForeignFreesAreToldApart(t *testing.T) {
	parent := newTLSF(t, 1<<20)
	a := checked.Wrap(parent, checked.Options{})
	b := alloc(t, a, 40)
	wantInOrder(t, testkit.PanicOf(func() { a.Free(b[7:]) }), "interior free", "7 bytes into a 40-byte block", allocatedAt)
	wantInOrder(t, testkit.PanicOf(func() { a.Free(make([]byte, 40)) }), "foreign free")
	wantInOrder(t, testkit.PanicOf(func() { a.Free(alloc(t, parent, 40)) }), "foreign free")
	a.Free(b)
}

func TestWithSamplingTheParentCatchesTheOtherDoubleFrees(t *testing.T) {
	a := checked.Wrap(newOffheap(t, 0), checked.Options{SampleOneIn: 2})
	seen := map[bool]int{}
	for range 100 {
		b := alloc(t, a, 40)
		sampled := len(a.Leaks()) == 1
		seen[sampled]++
		freeFirst(a, b)
		report := testkit.PanicOf(func() { freeSecond(a, b) })
		wantInOrder(t, report, "double free")
		if sampled {
			wantInOrder(t, report, allocatedAt, freedAt, usedAgainAt)
		}
	}
	if len(seen) != 2 {
		t.Errorf("sampled: %v", seen)
	}
}
