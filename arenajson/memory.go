package arenajson

import (
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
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
//  4. The GC does not scan a block of strings, so a pointer that is stored in one
//     points into that same block. The GC never moves a heap object.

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

// dataOf returns the data word of v.
func dataOf(v any) addr { return addr{(*eface)(unsafe.Pointer(&v)).data} }

// rebox returns an interface that has the dynamic type of sample, and p as its
// data word. For a pointer type that word is the value. For a float64, a string
// or a slice it points at the value, which then needs no heap object of its own.
func rebox(sample any, p addr) any {
	(*eface)(unsafe.Pointer(&sample)).data = p.p
	return sample
}

// boxRoom is the most bytes of a block that the value of an interface takes, with
// its alignment and without a string's bytes.
const boxRoom = 3 * 8

// box takes size bytes, aligned to 8, from b.
func box(b *decodekit.Strings, size int) addr {
	padding := int(-uintptr(b.Next()) & 7)
	p := addr{unsafe.Add(b.Next(), padding)}
	b.Cut(padding + size)
	return p
}

// boxFloat is any(v), with the value in a block of stable strings.
func (d *decoder) boxFloat(v float64) any {
	if d.stable.Room() < 2*8 {
		d.stable.Refill(d.arena)
	}
	p := box(&d.stable, 8)
	*as[float64](p) = v
	return rebox(0.0, p)
}

// boxString returns a stable copy of s, in an interface with the type of sample.
// A short one has its header in the same block, so keeping it holds nothing else.
func (d *decoder) boxString(sample any, s string) any {
	b := &d.stable
	if s == "" {
		return sample
	} else if need := boxRoom + len(s); need > b.Room() && (need > decodekit.MaxShort || !b.Refill(d.arena)) {
		return rebox(sample, addrTo(new(b.Copy(d.arena, s))))
	}
	p := box(b, int(unsafe.Sizeof(s)))
	// As integers, since a write barrier would take the block's old bytes for a pointer.
	*as[[2]uintptr](p) = [2]uintptr{uintptr(b.Next()), uintptr(len(s))}
	b.Cut(copy(unsafe.Slice((*byte)(b.Next()), len(s)), s))
	return rebox(sample, p)
}

// stableBytes returns a copy of s on the heap, which a user's method may keep or change.
func (d *decoder) stableBytes(s string) []byte {
	if s == "" {
		return []byte{}
	}
	return bytesOf(d.stable.Copy(d.arena, s)) // no string has these bytes
}

// pointerTo returns a pointer to the value at p.
func (pl *plan) pointerTo(p addr) any { return rebox(pl.nilPointer, p) }

// valueAt returns the value at p, which can be set.
func (pl *plan) valueAt(p addr) reflect.Value { return reflect.ValueOf(pl.pointerTo(p)).Elem() }

// isZero reports whether every byte of the value at p is zero: the first one is,
// and each other equals the one before it.
func (pl *plan) isZero(p addr) bool {
	s := unsafe.String(as[byte](p), pl.size)
	return s == "" || s[0] == 0 && s[1:] == s[:len(s)-1]
}

// alloc returns n zeroed values of pl's type.
func (d *decoder) alloc(pl *plan, n int) addr { return addr{d.arena.AllocType(pl.arenaType, n)} }

// resize returns the oldN values at p, with room for newN.
func resize(a *arena.Arena, t *arena.Type, p addr, oldN, newN int) addr {
	return addr{a.ReallocType(t, p.p, oldN, newN)}
}

// wrote tells Detach that the value at p, which may lie on the heap, now points into the arena.
func (d *decoder) wrote(pl *plan, p addr) {
	if !pl.isPlain() && !decodekit.Contains(d.arena, p.p) {
		decodekit.Wrote(d.arena, p.p, pl.size)
	}
}

// view returns b as a string, which is valid only until b changes.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf returns the bytes of s, which must not change while s is in use.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
