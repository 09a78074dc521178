package chunk

import (
	"reflect"
	"runtime"
	"testing"
	"unsafe"
	"weak"

	"github.com/quarry/quarry/internal/shape"
)

func TestClassesAreTightAndOrdered(t *testing.T) {
	for c := Class(1); c <= ClassOf(MaxSize); c++ {
		below, size := (c - 1).Size(), c.Size()
		if below >= size || ClassOf(size) != c || ClassOf(below+1) != c {
			t.Fatalf("class %d is %d bytes, after %d", c, size, below)
		}
		if below >= 16<<10 && size-below > below/4 || below >= 128<<10 && size-below > below/16 {
			t.Errorf("the step from %d to %d is too large", below, size)
		}
		for _, f := range []Format{Unscanned, Scanned, Anchor} {
			if room := f.Room(c); f.Fit(room) != c || f.Fit(room+1) != c+1 {
				t.Fatalf("format %d, class %d: Fit disagrees with Room", f, c)
			}
		}
	}
}

var sink unsafe.Pointer

// heapCost returns the bytes that alloc takes from the heap. It takes the least
// of a few tries, since the runtime allocates too.
func heapCost(alloc func() unsafe.Pointer) uintptr {
	least := ^uintptr(0)
	for range 3 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		sink = alloc()
		runtime.ReadMemStats(&after)
		least = min(least, uintptr(after.TotalAlloc-before.TotalAlloc))
	}
	return least
}

func TestChunksFillTheRuntimesSizeClasses(t *testing.T) {
	for c := range ClassOf(200 << 10) {
		for f, alloc := range map[Format]func() unsafe.Pointer{
			Unscanned: func() unsafe.Pointer { return unsafe.Pointer(&make([]byte, Unscanned.Room(c))[0]) },
			Scanned:   func() unsafe.Pointer { return unsafe.Pointer(&make([]*int, Scanned.Room(c)/ptrSize)[0]) },
			Anchor:    func() unsafe.Pointer { return Anchored[int](c, nil) },
		} {
			if got := heapCost(alloc); got != c.Size() || uintptr(sink)%8 != 0 {
				t.Errorf("format %d: a chunk of %d bytes takes %d, at %p", f, c.Size(), got, sink)
			}
		}
		// One word more must not fit, or there is slack for the GC to scan.
		anchored, _ := anchoredTypes.Load(array{shape.Of[byte](), int(Anchor.Room(c))})
		larger := reflect.ArrayOf(int(anchored.(*shape.Type).Size/ptrSize)+1, reflect.TypeFor[*int]())
		if got := heapCost(func() unsafe.Pointer { return reflect.New(larger).UnsafePointer() }); got <= c.Size() {
			t.Errorf("an anchored chunk of %d bytes has slack", c.Size())
		}
	}
}

func TestAnchoredChunkKeepsItsRootAndNothingElse(t *testing.T) {
	type object [4]*int
	for _, c := range []Class{0, ClassOf(4096), ClassOf(64 << 10)} {
		last, root, hidden := func() (**object, weak.Pointer[object], weak.Pointer[object]) {
			root, hidden := new(object), new(object)
			last := (**object)(unsafe.Add(Anchored(c, root), Anchor.Room(c)-ptrSize))
			*last = hidden
			return last, weak.Make(root), weak.Make(hidden)
		}()
		runtime.GC()
		runtime.GC()
		if root.Value() == nil || hidden.Value() != nil {
			t.Errorf("class %d: root alive %v, hidden object alive %v", c, root.Value() != nil, hidden.Value() != nil)
		}
		runtime.KeepAlive(last)
	}
}
