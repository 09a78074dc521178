// Package fakemem stands in for the operating system in the tests of offheap. It
// has any page size, fails on demand, and checks how it is called.
package fakemem

import (
	"errors"
	"fmt"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/internal/osmem"
)

// ErrRefused is the error of every call that a test makes fail.
var ErrRefused = errors.New("refused for the test")

// A System has the calls of package osmem. It is for one goroutine.
type System struct {
	Page, HugePage int
	Remaps         bool                   // whether Remap works
	MaxReserve     int                    // if not 0, the most that Reserve grants
	Refuse         func(call string) bool // if not nil, says which calls fail
	Calls          map[string]int

	t         testing.TB
	ranges    map[uintptr]*span
	committed map[uintptr]bool // by page, in what Reserve gave
}

type span struct {
	real       []byte
	size, open int // open bytes are unprotected
	protected  bool
	hugePages  bool
}

// New returns a System that fails t if anything is still mapped when t ends.
func New(t testing.TB, pageSize int) *System {
	f := &System{Page: pageSize, Calls: map[string]int{}, t: t, ranges: map[uintptr]*span{}, committed: map[uintptr]bool{}}
	t.Cleanup(func() {
		if f.Ranges() != 0 {
			t.Errorf("%d ranges were never unmapped", f.Ranges())
		}
	})
	return f
}

// The address is only compared, never turned back into a pointer.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Ranges returns how many ranges are mapped.
func (f *System) Ranges() int { return len(f.ranges) }

// Committed reports whether the page that holds a is committed.
func (f *System) Committed(a uintptr) bool { return f.committed[a&^uintptr(f.Page-1)] }

// HasHugePages reports whether b is in a range that may have huge pages.
func (f *System) HasHugePages(b []byte) bool { s, _ := f.find(b); return s.hugePages }

func (f *System) PageSize() int     { return f.Page }
func (f *System) HugePageSize() int { return f.HugePage }
func (f *System) CanRemap() bool    { return f.Remaps }

func (f *System) refuses(call string) bool {
	f.Calls[call]++
	return f.Refuse != nil && f.Refuse(call)
}

func (f *System) Map(size int) ([]byte, error) { return f.obtain("Map", size, f.Page) }

func (f *System) Reserve(size, align int) ([]byte, error) {
	if f.MaxReserve != 0 && size > f.MaxReserve {
		return nil, ErrRefused
	}
	b, err := f.obtain("Reserve", size, max(align, f.Page))
	if err == nil {
		f.ranges[address(b)].open, f.ranges[address(b)].protected = 0, true
	}
	return b, err
}

func (f *System) obtain(call string, size, align int) ([]byte, error) {
	if f.refuses(call) {
		return nil, ErrRefused
	}
	real, err := osmem.Map(size + align)
	if err != nil {
		return nil, err
	}
	b := real[-address(real)&uintptr(align-1):][:size:size]
	f.ranges[address(b)] = &span{real: real, size: size, open: size}
	return b, nil
}

// Remap always moves the range.
func (f *System) Remap(b []byte, size int) ([]byte, error) {
	if !f.Remaps {
		f.t.Error("Remap was called on a system that has none")
	}
	moved, err := f.obtain("Remap", size, f.Page)
	if err != nil {
		return nil, err
	}
	copy(moved, b)
	f.ranges[address(moved)].hugePages = f.HasHugePages(b)
	return moved, f.unmap(b)
}

// find checks that b is whole pages of one range, and returns its offset there.
func (f *System) find(b []byte) (*span, int) {
	a := address(b)
	if len(b) == 0 || len(b)%f.Page != 0 || a%uintptr(f.Page) != 0 {
		f.t.Errorf("%d bytes at %#x are not whole pages", len(b), a)
	}
	for start, s := range f.ranges {
		if start <= a && a+uintptr(len(b)) <= start+uintptr(s.size) {
			return s, int(a - start)
		}
	}
	panic(fmt.Sprintf("%d bytes at %#x are not in one range", len(b), a))
}

func (f *System) Unprotect(b []byte) error {
	s, offset := f.find(b)
	if offset != s.open {
		f.t.Errorf("unprotecting from offset %d of a range that is open up to %d", offset, s.open)
	}
	if f.refuses("Unprotect") {
		return ErrRefused
	}
	s.open += len(b)
	return nil
}

func (f *System) Commit(b []byte) error {
	s, offset := f.find(b)
	if offset+len(b) > s.open {
		f.t.Error("protected pages were committed")
	}
	if f.refuses("Commit") {
		return ErrRefused
	}
	for i := 0; s.protected && i < len(b); i += f.Page {
		f.committed[address(b[i:])] = true
	}
	return nil
}

func (f *System) Release(b []byte) error {
	if f.HasHugePages(b) {
		f.t.Error("pages were released where huge pages could bring them back")
	}
	if f.refuses("Release") {
		return ErrRefused
	}
	clear(b)
	for i := 0; i < len(b); i += f.Page {
		delete(f.committed, address(b[i:]))
	}
	return nil
}

func (f *System) SetHugePages(b []byte, allow bool) error {
	s, _ := f.find(b)
	s.hugePages = allow && f.HugePage != 0
	return nil
}

func (f *System) Unmap(b []byte) error {
	if f.refuses("Unmap") {
		return ErrRefused
	}
	return f.unmap(b)
}

func (f *System) unmap(b []byte) error {
	s, _ := f.find(b)
	if len(b) != s.size {
		f.t.Errorf("unmapping %d bytes of %d", len(b), s.size)
	}
	for i := 0; s.protected && i < s.open; i += f.Page {
		delete(f.committed, address(b[i:]))
	}
	delete(f.ranges, address(b))
	return osmem.Unmap(s.real)
}
