package bulk

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/internal/shape"
)

// Each pointer is moved about by CopyValues alone, so a missing write barrier lets
// the GC take its target.
func TestValuesAreCopiedAndClearedUnderGC(t *testing.T) {
	var done atomic.Bool
	var collector sync.WaitGroup
	collector.Go(func() {
		for !done.Load() {
			runtime.GC()
		}
	})
	defer collector.Wait()
	defer done.Store(true)

	type value struct {
		index  int
		target *[4]int
		_      [1000]byte
	}
	elem := shape.Of[value]()
	perPiece := int(Piece / elem.Size)
	for _, n := range []int{1, perPiece, perPiece + 1, 3*perPiece + 5} {
		s := make([]value, n+perPiece+3)
		for i := range n {
			s[i] = value{index: i, target: &[4]int{i, i, i, i}}
		}
		at := 0
		for _, to := range []int{1, 0, perPiece + 3, 2, 0} {
			CopyValues(elem, unsafe.Pointer(&s[to]), unsafe.Pointer(&s[at]), n)
			moved := make([]value, len(s))
			CopyValues(elem, unsafe.Pointer(&moved[to]), unsafe.Pointer(&s[to]), n)
			ClearScanned(unsafe.Pointer(&s[0]), uintptr(len(s))*elem.Size)
			if slices.ContainsFunc(s, func(v value) bool { return v != value{} }) {
				t.Fatalf("%d values were not all cleared", len(s))
			}
			s, at = moved, to
			for i, v := range s[at:][:n] {
				if v.index != i || *v.target != [4]int{i, i, i, i} {
					t.Fatalf("value %d of %d, moved to %d, is %d and points at %v", i, n, to, v.index, *v.target)
				}
			}
		}
	}
}
