package shape

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/internal/goruntime"
)

func checkDescriptor[T any](t *testing.T, pointers, direct bool) {
	d, want := Of[T](), reflect.TypeFor[T]()
	if d.Reflect() != want || d != From(want) || d.Size != want.Size() || HasPointers[T]() != pointers || d.Direct() != direct {
		t.Errorf("%v: %+v", want, *d)
	}
	if goruntime.Pointee((*T)(nil)) != d || int(d.Align) != want.Align() {
		t.Errorf("%v: Pointee is %v, and Align is %d", want, goruntime.Pointee((*T)(nil)).Reflect(), d.Align)
	}
	// A direct value is stored as it is, so a zero one has a nil data word.
	var v T
	if boxed := any(v); boxed != nil && ((*goruntime.Interface)(unsafe.Pointer(&boxed)).Data == nil) != direct {
		t.Errorf("%v: the runtime disagrees about Direct", want)
	}
}

func TestDescriptorLayout(t *testing.T) {
	checkDescriptor[uintptr](t, false, false)
	checkDescriptor[struct{}](t, false, false)
	checkDescriptor[[0]*int](t, false, false)
	checkDescriptor[[9]float64](t, false, false)
	checkDescriptor[string](t, true, false)
	checkDescriptor[error](t, true, false)
	checkDescriptor[[5000]struct{ n, p *int }](t, true, false)
	checkDescriptor[*int](t, true, true)
	checkDescriptor[func()](t, true, true)
	checkDescriptor[map[int]int](t, true, true)
	checkDescriptor[[1]chan int](t, true, true)
	checkDescriptor[struct {
		_ [0]int
		p *int
	}](t, true, true)
	if Of[*int]().Hash == Of[*uint]().Hash {
		t.Error("Hash does not tell two types apart")
	}
}

func TestBoxSharesItsValue(t *testing.T) {
	p := &[2]string{"a", fmt.Sprint(1000)}
	v := Of[[2]string]().Box(unsafe.Pointer(p))
	p[0] = "b"
	runtime.GC()
	if v != [2]string{"b", "1000"} {
		t.Errorf("got %v", v)
	}
}

func TestRefsFindEveryReference(t *testing.T) {
	type value struct {
		n      int
		pairs  [2]struct{ text string }
		list   []int16
		boxed  any
		direct any
		absent *int
		atom   atomic.Pointer[bool]
		table  map[int]int
		named  fmt.Stringer
	}
	v := &value{n: 1, list: make([]int16, 2, 9), boxed: 1.5, direct: [1]*uint{new(uint)}, table: map[int]int{}, named: time.Hour}
	v.pairs[1].text = "abc"
	v.atom.Store(new(bool))
	var got []string
	for ref := range (Run{unsafe.Pointer(v), Of[value](), 1}).Refs(nil) {
		var elem reflect.Type
		if ref.To.Elem != nil {
			elem = ref.To.Elem.Reflect()
		}
		path := PathTo(reflect.TypeFor[value](), uintptr(ref.At)-uintptr(unsafe.Pointer(v)))
		got = append(got, fmt.Sprint(path, " ", elem, ref.To.Len+ref.Spare()))
	}
	want := []string{
		".pairs[1].text uint8 3", ".list int16 9", ".boxed float64 1", ".direct uint 1", ".atom.v bool 1", ".table <nil> 1",
		".named time.Duration 1",
	}
	if !slices.Equal(got, want) || v.absent != nil {
		t.Errorf("got %q, want %q", got, want)
	}
}
