package goruntime

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

func TestAnotherLayoutIsRefused(t *testing.T) {
	p := new([2]*int)
	right, ptrBytes := Pointee(p), unsafe.Sizeof(*p)
	if part := mismatch(p, right, ptrBytes); part != "" {
		t.Errorf("the real descriptor fails at %s", part)
	}
	for i, change := range []func(*Type){
		func(t *Type) { t.Size++ }, func(t *Type) { t.PtrBytes = 0 }, func(t *Type) { t.Align++ },
	} {
		wrong := *right
		if change(&wrong); mismatch(p, &wrong, ptrBytes) != "type descriptors" {
			t.Errorf("change %d was not noticed", i)
		}
	}
	if part := mismatch(p, Descriptor(reflect.TypeFor[[2]*uint]()), ptrBytes); !strings.Contains(part, "pointer types") {
		t.Errorf("another type's descriptor fails at %q", part)
	}
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, runtime.Version()) || !strings.Contains(got, "upgrade Quarry") {
			t.Errorf("panicked with %q", got)
		}
	}()
	mustMatch(p, 0)
}

var (
	static = 1
	onHeap []byte
)

func TestObjectTellsTheHeapFromStaticData(t *testing.T) {
	onHeap = make([]byte, 100)
	if first, last := Object(unsafe.Pointer(&onHeap[0])), Object(unsafe.Pointer(&onHeap[99])); first == 0 || first != last {
		t.Errorf("the ends of one object are in %#x and %#x", first, last)
	}
	for i, p := range []unsafe.Pointer{nil, unsafe.Pointer(&static), unsafe.Pointer(unsafe.StringData("literal"))} {
		if got := Object(p); got != 0 {
			t.Errorf("pointer %d is in heap object %#x", i, got)
		}
	}
}
