package osmem

import (
	"bytes"
	"math"
	"runtime"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/internal/dev/testkit"
)

func fill(b []byte, v byte) {
	for i := range b {
		b[i] = v
	}
}

func all(b []byte, v byte) bool { return bytes.Count(b, []byte{v}) == len(b) }

func TestMapIsZeroedAlignedAndSurvivesGC(t *testing.T) {
	page := PageSize()
	for _, size := range []int{1, page - 1, page, page + 1, 1 << 20} {
		b, err := Map(size)
		testkit.Check(t, err)
		if len(b) != size || cap(b) != size || !all(b, 0) {
			t.Errorf("Map(%d): len %d, cap %d, zeroed %t", size, len(b), cap(b), all(b, 0))
		}
		if uintptr(unsafe.Pointer(&b[0]))%uintptr(page) != 0 {
			t.Errorf("Map(%d) = %p, which is not page aligned", size, b)
		}
		fill(b, 7)
		runtime.GC()
		if !all(b, 7) {
			t.Errorf("Map(%d) lost its contents", size)
		}
		testkit.Check(t, Unmap(b))
	}
}

func TestImpossibleSizesAreErrors(t *testing.T) {
	sizes := []int{0, -1, math.MinInt, math.MaxInt, math.MaxInt - PageSize()}
	if math.MaxInt > math.MaxInt32 {
		sizes = append(sizes, math.MaxInt/2, math.MaxInt>>4)
	}
	for _, size := range sizes {
		if _, err := Map(size); err == nil {
			t.Errorf("Map(%d) succeeded", size)
		}
		if _, err := Reserve(size, 0); err == nil {
			t.Errorf("Reserve(%d) succeeded", size)
		}
	}
}

func TestReleasedPagesComeBackZeroedAndSpareTheirNeighbours(t *testing.T) {
	page := PageSize()
	b, err := Reserve(3*page, 0)
	testkit.Check(t, err)
	testkit.Check(t, Unprotect(b))
	testkit.Check(t, Commit(b))
	fill(b, 7)
	testkit.Check(t, Release(b[page:2*page]))
	testkit.Check(t, Commit(b))
	if !all(b[:page], 7) || !all(b[2*page:], 7) {
		t.Error("a neighbour of the released page changed")
	}
	if !all(b[page:2*page], 0) {
		t.Error("the released page is not zero")
	}
	testkit.Check(t, Unmap(b))
}
