package arena

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/chunk"
	"github.com/quarry/quarry/internal/shape"
)

// MakeSlice returns a zeroed []T in a, with exactly the given length and
// capacity. It panics if len is negative or above cap, or if the size
// overflows.
func MakeSlice[T any](a *Arena, len, cap int) []T {
	return inline(func() []T {
		if a != nil && uint(len) <= uint(cap) && sizeOf[T]() != 0 &&
			uintptr(cap-1) < chunk.MaxSize/max(sizeOf[T](), 1) {
			return unsafe.Slice((*T)(place[T](a, uintptr(cap), sliceData)), cap)[:len]
		}
		return makeOddSlice[T](a, len, cap)
	})
}

// makeOddSlice handles bad input, and slices that take nothing from an arena.
func makeOddSlice[T any](a *Arena, len, cap int) []T {
	if len < 0 || len > cap {
		panic(badSliceBounds(len, cap))
	}
	size := byteSize[T](cap)
	if a != nil && size > 0 {
		placeSlow[T](a, size, sliceData) // panics, with the right reason
	}
	checkSize(size)
	return make([]T, len, cap)
}

func badSliceBounds(len, cap int) string {
	switch {
	case len < 0:
		return fmt.Sprintf("arena: MakeSlice with negative len %d", len)
	case cap < 0:
		return fmt.Sprintf("arena: MakeSlice with negative cap %d", cap)
	}
	return fmt.Sprintf("arena: MakeSlice with len %d larger than cap %d", len, cap)
}

// byteSize returns the size of n values of type T, or panics if that overflows.
func byteSize[T any](n int) uintptr {
	if uintptr(n) > math.MaxInt/max(sizeOf[T](), 1) {
		panic(fmt.Sprintf("arena: size overflows: %d elements of %d bytes", n, sizeOf[T]()))
	}
	return uintptr(n) * sizeOf[T]()
}

// Append is the builtin append, except that it grows s in a. s may come from
// anywhere. If its capacity ends where a's last allocation of that kind does,
// it is extended in place while the chunk has room. Otherwise it is copied, and
// the old elements stay valid. Either way the cost is amortized constant.
//
// What Append returns after a [Arena.Mark] is released by the Rewind to it,
// even if s is older.
func Append[S ~[]E, E any](a *Arena, s S, v ...E) S {
	return inline(func() S {
		t := s
		if len(v) > cap(t)-len(t) {
			t = grow(a, t, len(v))
		}
		if len(v) == 1 { // known at most call sites, and saves a call of memmove
			t = t[:len(t)+1]
			t[len(t)-1] = v[0]
			return t
		}
		n := len(t)
		t = t[:n+len(v)]
		copy(t[n:], v)
		return t
	})
}

// AppendString is [Append] for the bytes of a string.
func AppendString(a *Arena, b []byte, s string) []byte {
	if len(s) > cap(b)-len(b) {
		b = grow(a, b, len(s))
	}
	return append(b, s...)
}

// Grow returns s with room for n more elements, growing it as [Append] does.
// It panics if n is negative or the size overflows.
func Grow[S ~[]E, E any](a *Arena, s S, n int) S {
	if n < 0 {
		panic(fmt.Sprintf("arena: Grow by negative count %d", n))
	}
	if n > cap(s)-len(s) {
		return grow(a, s, n)
	}
	return s
}

// appendStep bounds the bytes that Append adds to the last allocation, beyond
// those it needs. Extending again is cheap, and slack counts against the limit.
const appendStep = 1024

// grow gives s room for n more elements, which it lacks.
func grow[E any](a *Arena, s []E, n int) []E {
	s, err := tryGrow(a, s, n, 0)
	if err != nil {
		panic(err)
	}
	return s
}

// tryGrow is grow with an error at the limit. If the limit allows, it adds at
// least ahead bytes.
func tryGrow[E any](a *Arena, s []E, n int, ahead uintptr) ([]E, *limitError) {
	if n > math.MaxInt-len(s) {
		panic(fmt.Sprintf("arena: length overflows: %d + %d", len(s), n))
	}
	need := byteSize[E](len(s) + n)
	if a == nil || need == 0 {
		checkSize(need)
		return slices.Grow(s, max(n, int(ahead))), nil
	}
	old := unsafe.Pointer(unsafe.SliceData(s))
	p, size, err := a.extend(old, uintptr(cap(s))*sizeOf[E](), ahead, &request{
		elem: shape.Of[E](), kind: typed[E]{}, form: sliceData,
		size: need, align: alignOf[E](),
	})
	if err != nil {
		return s, err
	}
	grown := unsafe.Slice((*E)(p), size/sizeOf[E]())[:len(s)]
	if p != old {
		copy(grown, s)
	}
	return grown, nil
}

// extend chooses a new size, of at least r.size, for the slice of old bytes at
// p, and returns where it now lies. The choice depends on Used alone, never on
// where chunks end, so that a workload meets the limit at one point every time.
func (a *Arena) extend(p unsafe.Pointer, old, ahead uintptr, r *request) (unsafe.Pointer, uintptr, *limitError) {
	if a.checked() {
		defer a.enter().leave()
	}
	l := a.laneFor(r)
	slack := old
	if l.endsWith(p, old) {
		r.credit, slack = old, min(old, appendStep)
	}
	if want := min(old+max(slack, ahead), chunk.MaxSize); want > r.size {
		need := int64(r.size - r.credit)
		// Near the limit, leave half of what remains to other allocations.
		spare := a.headroom(need+2*int64(want-r.size)+2*int64(r.elem.Size)) - need
		extra := uintptr(min(int64(want-r.size), max(spare/2-int64(r.elem.Size), 0)))
		r.size += extra - extra%r.elem.Size
	}
	p, err := a.resize(l, p, r)
	return p, r.size, err
}
