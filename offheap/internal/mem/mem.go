// Package mem is the lowest layer of offheap. It gets memory from the system,
// and holds every conversion between addresses and pointers.
package mem

import (
	"math"
	"unsafe"

	"github.com/quarry/quarry/internal/osmem"
)

// An Addr is an address in memory from a [System]. Zero stands for none.
//
// Addresses are kept as integers because storing one needs no write barrier,
// and a stale one cannot mislead the garbage collector.
type Addr uintptr

// MaxSize is more than any system will map, and leaves room to round up.
const MaxSize = min(1<<47, math.MaxInt&^(4<<20-1))

// pointer converts a, which must not be 0: the compiler takes the result for
// non-nil, and drops any test of that.
//
// Mapped memory never moves and the collector ignores it, so its address is as
// good as a pointer. Memory from the Go heap does not move either, and goHeap keeps
// it alive. There the word is read as a pointer, since checkptr rejects a conversion.
func (a Addr) pointer() unsafe.Pointer {
	if osmem.OnGoHeap {
		return *(*unsafe.Pointer)(unsafe.Pointer(&a))
	}
	return unsafe.Add(nil, a)
}

// AddrOf returns where b starts. b may be anywhere, since an address becomes a
// pointer again only after a heap has recognised it.
func AddrOf(b []byte) Addr { return Addr(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// AddrAt returns the address in p.
func AddrAt[T any](p *T) Addr { return Addr(uintptr(unsafe.Pointer(p))) }

// At returns the T at a. T must be free of pointers.
func At[T any](a Addr) *T { return (*T)(a.pointer()) }

// Bytes returns the n bytes at a. Slicing an array takes one comparison, where
// unsafe.Slice takes several; checkptr knows the idiom, and checks n bytes.
// An unoptimised build reads the first byte as a nil check, so it must be committed.
func (a Addr) Bytes(n int) []byte { return (*[MaxSize]byte)(a.pointer())[:n:n] }

// Range is Bytes for passing to a [System]. It never touches the memory.
func (a Addr) Range(n int) []byte { return Slice[byte](a, n) }

// Plus returns the address n bytes after a.
func (a Addr) Plus(n int) Addr { return a + Addr(n) }

// RoundUp rounds n up to a multiple of unit, which is a power of two.
func RoundUp[T ~int | ~uintptr](n, unit T) T { return (n + unit - 1) &^ (unit - 1) }

// RoundDown rounds n down likewise.
func RoundDown[T ~int | ~uintptr](n, unit T) T { return n &^ (unit - 1) }

// Slice returns the n values of type T at a. T must be free of pointers.
func Slice[T any](a Addr, n int) []T { return unsafe.Slice(At[T](a), n) }
