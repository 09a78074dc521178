package arena

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/goruntime"
	"github.com/quarry/quarry/internal/shape"
)

// MakeSlice returns a zeroed []T in a, with exactly the given length and
// capacity. It panics if len is negative or above cap, or if the size
// overflows.
func MakeSlice[T any](a *Arena, len, cap int) []T {
	return *(*[]T)(unsafe.Pointer(&sliceHeader{
		place(a, goruntime.Pointee((*T)(nil)), unsafe.Sizeof(*(*T)(nil)), unsafe.Alignof(*(*T)(nil)), len, cap, sliceData), len, cap,
	}))
}

// A sliceHeader has the layout of every slice. MakeSlice and Append build their results
// from one, because they have made the checks of unsafe.Slice already, and each call
// site would compile those again.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// SliceOf returns a copy of v in a, with no spare capacity. The result never
// shares memory with v, and is not nil.
func SliceOf[T any](a *Arena, v ...T) []T {
	s := MakeSlice[T](a, len(v), len(v))
	if uintptr(len(v))*unsafe.Sizeof(v[0]) <= bulk.Piece {
		copy(s, v)
	} else {
		bulk.CopyValues(goruntime.Pointee((*T)(nil)), unsafe.Pointer(&s[0]), unsafe.Pointer(&v[0]), len(v))
	}
	return s
}

// Append is the builtin append, except that it grows s in a. s may come from
// anywhere. A slice with enough capacity is never moved, and one with no spare
// capacity is always copied, after which the old elements stay valid.
//
// While a slice that Append has grown is a's last allocation of that kind, it is
// extended in place before it is full. So its capacity can rise in any call, and
// stays close to its length. The cost is amortized constant.
//
// What Append returns after a [Arena.Mark] is released by the Rewind to it,
// even if s is older.
//
// In a closure that the compiler has inlined from another package, v itself is put
// on the heap at each call. Mark the function that returns the closure
// //go:noinline, or use [Grow] and the builtin append.
func Append[S ~[]E, E any](a *Arena, s S, v ...E) S {
	goruntime.Inline(func() {
		n := len(s)
		if len(v) >= cap(s)-n {
			p, c := grow(a, goruntime.Pointee((*E)(nil)), unsafe.Pointer(unsafe.SliceData(s)), n, cap(s), len(v))
			s = *(*S)(unsafe.Pointer(&sliceHeader{p, n, c}))
		}
		s = s[:n+len(v)]
		if len(v) == 1 { // known at most call sites, and saves a call of memmove
			s[n] = v[0]
		} else if uintptr(len(v))*unsafe.Sizeof(v[0]) <= bulk.Piece {
			copy(s[n:], v)
		} else {
			bulk.CopyValues(goruntime.Pointee((*E)(nil)), unsafe.Pointer(&s[n]), unsafe.Pointer(&v[0]), len(v))
		}
	})
	return s
}

// AppendString is [Append] for the bytes of a string.
func AppendString(a *Arena, b []byte, s string) []byte {
	return Append(a, b, unsafe.Slice(unsafe.StringData(s), len(s))...) // the bytes are only read
}

// Grow returns s with room for n more elements, growing it as an [Append] of so
// many would. It panics if n is negative or the size overflows.
func Grow[S ~[]E, E any](a *Arena, s S, n int) S {
	if uint(n) < uint(cap(s)-len(s)) { // a slice that n would fill may be extended
		return s
	}
	p, c := grow(a, goruntime.Pointee((*E)(nil)), unsafe.Pointer(unsafe.SliceData(s)), len(s), cap(s), n)
	return unsafe.Slice((*E)(p), c)[:len(s)]
}

// grow gives the slice at p room for n more values of type t, which would fill it or
// do not fit. It returns where the slice now lies, and its capacity.
//
//go:noinline
func grow(a *Arena, t *goruntime.Type, p unsafe.Pointer, len, cap, n int) (unsafe.Pointer, int) {
	fits := n == cap-len
	if fits && (n == 0 || a == nil || a.growing.end != uintptr(p)+uintptr(cap)*t.Size) {
		return p, cap
	}
	p, cap, err := tryGrow(a, t, p, len, cap, n, growth{})
	if err != nil && !fits {
		panic(err)
	}
	return p, cap
}

// tryGrow is grow with an error at the limit. It fills in the place and sizes of g.
func tryGrow(a *Arena, t *goruntime.Type, p unsafe.Pointer, len, cap, n int, g growth) (unsafe.Pointer, int, *limitError) {
	if n < 0 {
		panic(fmt.Sprintf("arena: Grow by negative count %d", n))
	}
	if n > math.MaxInt-len {
		panic(fmt.Sprintf("arena: length overflows: %d + %d", len, n))
	}
	r := request{elem: t, form: sliceData, size: byteSize(t, len+n), align: alignOf(t)}
	g.address, g.len, g.cap = uintptr(p), uintptr(len)*t.Size, uintptr(cap)*t.Size
	var q unsafe.Pointer
	switch {
	case r.size == 0:
		return t.New(0), len + n, nil
	case a == nil:
		cap = int(heapGrowth(t, g.cap, r.size, g.ahead) / t.Size)
		q = t.New(cap)
	default:
		var err *limitError
		if q, err = a.extend(&g, &r); q == nil {
			return p, cap, err
		}
		cap = int(r.size / t.Size)
	}
	if q != p && len > 0 {
		bulk.CopyValues(t, q, p, len)
	}
	return q, cap, nil
}

// growOwned is [Grow] for a container's slice, which lacks the room. If the limit
// allows, it adds at least ahead bytes.
func growOwned[E any](a *Arena, s []E, n, ahead int) ([]E, *limitError) {
	g := growth{ahead: uintptr(ahead), owned: true}
	p, c, err := tryGrow(a, goruntime.Pointee((*E)(nil)), unsafe.Pointer(unsafe.SliceData(s)), len(s), cap(s), n, g)
	return unsafe.Slice((*E)(p), c)[:len(s)], err
}

// shrinkBytes cuts the capacity of b to size, and gives the rest back if it can.
func shrinkBytes(a *Arena, b []byte, size int) []byte {
	a.shrink(shape.Of[byte](), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(cap(b)), uintptr(size))
	return b[:len(b):size]
}
