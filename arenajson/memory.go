package arenajson

import (
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

// This file holds the package's unsafe code, but for the loads and stores of
// package scan. The decoder writes through raw addresses because reflect.Value
// costs several times as much for each field. These rules keep that sound:
//
//  1. An addr always points at a value of its plan's type, never past one.
//  2. Every store goes through a Go pointer of a type with the same layout, so
//     the compiler emits the write barriers. Values with pointers are never
//     copied or cleared as bytes.
//  3. A view of the input or of scratch memory is copied before it is stored.

// An addr is the address of a value that is being decoded.
type addr struct{ p unsafe.Pointer }

func as[T any](p addr) *T { return (*T)(p.p) }

func (p addr) plus(offset uintptr) addr { return addr{unsafe.Add(p.p, offset)} }

func (p addr) isNil() bool { return p.p == nil }

// addrOf returns the address that the pointer v holds.
func addrOf(v reflect.Value) addr { return addr{v.UnsafePointer()} }

func addrTo[T any](p *T) addr { return addr{unsafe.Pointer(p)} }

// A sliceHeader has the layout of any slice.
type sliceHeader struct {
	data     addr
	len, cap int
}

// nowhere is where empty slices point, so that they refer to no arena.
var nowhere = addr{unsafe.Pointer(new(uint64))}

// An eface has the layout of an empty interface.
type eface struct{ typ, data unsafe.Pointer }

// rebox returns an interface that has the dynamic type of sample, and p as its
// data word. For a pointer type that word is the value. For a float64, a string
// or a slice it points at the value, which is how those get to lie in an arena.
func rebox(sample any, p addr) any {
	(*eface)(unsafe.Pointer(&sample)).data = p.p
	return sample
}

// A boxer makes interfaces that hold a T. It keeps one as a sample of the type.
type boxer[T float64 | []any | ~string] struct{ sample any }

func newBoxer[T float64 | []any | ~string]() boxer[T] { return boxer[T]{*new(T)} }

// box is like any(*p), but the interface refers to *p and not to a copy.
func (b boxer[T]) box(p *T) any { return rebox(b.sample, addrTo(p)) }

// pointerTo returns a pointer to the value at p.
func (pl *plan) pointerTo(p addr) any { return rebox(pl.nilPointer, p) }

// valueAt returns the value at p, which can be set.
func (pl *plan) valueAt(p addr) reflect.Value { return reflect.ValueOf(pl.pointerTo(p)).Elem() }

// isZero reports whether every byte of the value at p is zero.
func (pl *plan) isZero(p addr) bool {
	for rest := unsafe.String(as[byte](p), pl.size); rest != ""; {
		n := min(len(rest), len(zeros))
		if rest[:n] != view(zeros[:n]) {
			return false
		}
		rest = rest[n:]
	}
	return true
}

var zeros [1024]byte

// alloc returns n zeroed values of pl's type.
func (d *decoder) alloc(pl *plan, n int) addr { return addr{d.arena.AllocType(pl.arenaType, n)} }

// resize returns the oldN values at p, with room for newN.
func resize(a *arena.Arena, t *arena.Type, p addr, oldN, newN int) addr {
	return addr{a.ReallocType(t, p.p, oldN, newN)}
}

// cut returns the next n bytes of b as a string. The block must not be full, and
// must have that many. The checks of slicing and of unsafe.String would add a
// fifth to the cost of a short string.
func (b *block) cut(n int) string {
	s := stringHeader{addrTo(unsafe.SliceData(b.bytes)).plus(uintptr(b.used)), n}
	b.used += n
	return *as[string](addrTo(&s))
}

// A stringHeader has the layout of a string.
type stringHeader struct {
	data addr
	len  int
}

// view returns b as a string, which is valid only until b changes.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf returns s as bytes, for a function that neither changes nor keeps them.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
