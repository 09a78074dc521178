package osmem

import (
	"math"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestAProtectedRangeIsAlignedAndUsableStepByStep(t *testing.T) {
	page := PageSize()
	for _, align := range []int{0, page, 1 << 20, 4 << 20} {
		whole, err := Reserve(3*page, align)
		testkit.Check(t, err)
		b := whole[-uintptr(unsafe.Pointer(&whole[0]))&uintptr(max(align, page)-1):][:3*page]
		for i := 0; i < len(b); i += page {
			testkit.Check(t, Unprotect(b[i:i+page]))
			testkit.Check(t, Commit(b[i:i+page]))
			if !all(b[:i], 7) || !all(b[i:i+page], 0) {
				t.Errorf("align %d, offset %d: old pages changed, or the new one is not zero", align, i)
			}
			fill(b[i:i+page], 7)
		}
		testkit.Check(t, Unmap(whole))
		for _, size := range []int{0, -1, math.MaxInt, math.MaxInt - page} {
			if _, err := Reserve(size, align); err == nil {
				t.Errorf("Reserve(%d, %d) succeeded", size, align)
			}
		}
	}
}

func TestRemapKeepsContentsAndAddsZeros(t *testing.T) {
	page := PageSize()
	b, err := Map(page)
	testkit.Check(t, err)
	fill(b, 7)
	grown, err := Remap(b, 1000*page)
	if (err == nil) != CanRemap {
		t.Fatalf("CanRemap is %t, and the error is %v", CanRemap, err)
	}
	if err == nil {
		b = grown
	}
	if !all(b[:page], 7) || !all(b[page:], 0) {
		t.Error("the contents changed, or the new pages are not zero")
	}
	testkit.Check(t, Unmap(b))
}
