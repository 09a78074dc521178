package shape

import (
	"reflect"
	"runtime"
	"testing"
	"unsafe"
	"weak"

	"github.com/quarry/quarry/internal/goruntime"
)

func TestNewIsScanned(t *testing.T) {
	type holder struct {
		_      int
		target *[4]int
	}
	typ := goruntime.Pointee((*holder)(nil))
	if typ != Of[holder]() {
		t.Fatalf("Pointee gave %v", typ.Reflect())
	}
	for _, n := range []int{1, 3, 100, 10_000} {
		values := unsafe.Slice((*holder)(typ.New(n)), n)
		values[n-1].target = new([4]int)
		watcher := weak.Make(values[n-1].target)
		runtime.GC()
		if watcher.Value() == nil {
			t.Errorf("the GC took what the last of %d values points at", n)
		}
		runtime.KeepAlive(values)
	}
}

func TestCacheBuildsOnceForEachType(t *testing.T) {
	const types = 1000 // so that many share a slot of recent
	var cache Cache[int]
	builds := 0
	for range 2 {
		for n := range types {
			got := cache.Get(From(reflect.ArrayOf(n, reflect.TypeFor[byte]())), func(t reflect.Type) int {
				builds++
				return t.Len()
			})
			if *got != n {
				t.Fatalf("got the value of [%d]byte for [%d]byte", *got, n)
			}
		}
	}
	if builds != types {
		t.Errorf("%d builds for %d types", builds, types)
	}
}
