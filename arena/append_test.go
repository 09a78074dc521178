package arena_test

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

func TestAnyTailOfTheLastAllocationGrowsInPlace(t *testing.T) {
	needsReuse(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, n := range []int{4, 3000} { // in a shared chunk, and in its own
			for _, from := range []int{0, 1, n - 1} {
				a := arena.NewArenaWith(o)
				tail := arena.Append(a, arena.MakeSlice[node](a, n-1, n-1), node{})[from:]
				grown := arena.Append(a, tail, make([]node, cap(tail)-len(tail))...)
				next := arena.NewFrom(a, node{id: 2})
				if &grown[0] != &tail[0] || cap(grown) < cap(tail) || addr(next)-addr(&grown[0]) < uintptr(cap(grown))*unsafe.Sizeof(*next) {
					t.Errorf("Append to [%d:%d] moved it, or overlaps the next value", from, n)
				}

				size := uintptr(n * 8)
				p := unsafe.Add(a.Alloc(size, 8), from*8)
				size -= uintptr(from * 8)
				used := a.Stats().Used
				if q := a.Realloc(p, size, size+24, 8); q != p || a.Stats().Used != used+24 {
					t.Errorf("Realloc of [%d:%d] moved it, or took %d bytes", from, n, a.Stats().Used-used)
				}
				if q := a.Alloc(8, 8); uintptr(q)-uintptr(p) < size+24 {
					t.Error("the next value overlaps the growth")
				}
			}
		}
	})
}

func TestAppendNeverHitsANeighbour(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		first := arena.MakeSlice[byte](a, 4, 4)
		second := arena.Append(a, arena.MakeSlice[byte](a, 0, 4), 1, 2, 3, 4)
		results := [][]byte{
			slices.Insert(first, 4, 9), // the builtin append, in effect
			arena.Append(a, second[:2:2], 9),
			arena.Append(a, first, 9),
		}
		if !bytes.Equal(second, []byte{1, 2, 3, 4}) {
			t.Errorf("the neighbour is now %v", second)
		}
		last := arena.MakeSlice[byte](a, 2, 2)
		results = append(results, arena.Append(a, last, 7), arena.Append(a, last, 8))
		want := [][]byte{{0, 0, 0, 0, 9}, {1, 2, 9}, {0, 0, 0, 0, 9}, {0, 0, 7}, {0, 0, 8}}
		if !slices.EqualFunc(results, want, bytes.Equal) {
			t.Errorf("got %v, want %v", results, want)
		}
	})
}

func TestHeapSliceThatEndsWhereAChunkStartsIsCopied(t *testing.T) {
	needsReuse(t)
	for range 1000 {
		a := arena.NewArena()
		heap := make([]byte, 256) // the size class of a first chunk
		start := addr(arena.New[byte](a))
		a.Reset()
		if addr(&heap[0])+256 == start {
			if grown := arena.Append(a, heap, 1); &grown[0] == &heap[0] {
				t.Error("a heap slice was extended into the arena")
			}
			return
		}
		sink = [][]byte{heap}
	}
	t.Skip("the heap never put the two side by side")
}

func TestAppendToItselfAndOfEmptyElements(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		s := arena.Append(a, []string(nil), "a", "b")
		for range 8 {
			s = arena.Append(a, s, s...)
		}
		if !slices.Equal(s, slices.Repeat([]string{"a", "b"}, 256)) {
			t.Errorf("got %v", s)
		}
		if n := len(arena.Append(a, arena.MakeSlice[struct{}](a, 3, 3), struct{}{})); n != 4 {
			t.Errorf("%d empty elements, want 4", n)
		}
		if arena.Append(a, []int(nil)) != nil {
			t.Error("appending nothing to nil is not nil")
		}
	})
}

func TestGrowthCopiesLinearly(t *testing.T) {
	for _, interleave := range []bool{false, true} {
		a := arena.NewArena()
		var s []int64
		var p unsafe.Pointer
		const n = 100_000
		copied := 0
		for i := range n {
			old := unsafe.SliceData(s)
			if s = arena.Append(a, s, 1); &s[0] != old {
				copied += i
			}
			if interleave && len(s) == cap(s) {
				arena.New[int64](a)
			}
		}
		for size := uintptr(0); size < n; size += 8 {
			old := p
			if p = a.Realloc(p, size, size+8, 8); p != old {
				copied += int(size)
			}
		}
		if copied > 6*n {
			t.Errorf("interleaved %v: copied %d elements to add %d", interleave, copied, 2*n)
		}
	}
}

func TestReallocEverySmallPairBesideASecret(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		secret := bytes.Repeat([]byte{0x55}, 40)
		for _, last := range []bool{true, false} {
			for from := range 18 {
				for to := range 18 {
					// Shrinking from 40 leaves a secret in the way of the growth.
					p := a.Alloc(40, 1)
					copy(bytesAt(p, 40), secret)
					p = a.Realloc(p, 40, uintptr(from), 1)
					neighbour := string(secret)
					if !last {
						neighbour = arena.NewString(a, secret)
					}
					align := uintptr(1) << (to % 7)
					p = a.Realloc(p, uintptr(from), uintptr(to), align)
					b, kept := bytesAt(p, to), min(from, to)
					if !bytes.Equal(b[:kept], secret[:kept]) || !allZero(b[kept:]) || uintptr(p)%align != 0 {
						t.Fatalf("from %d to %d: %v at %p", from, to, b, p)
					}
					if clear(b); neighbour != string(secret) || !allZero(bytesAt(a.Alloc(30, 1), 30)) {
						t.Fatalf("from %d to %d: a neighbour is damaged", from, to)
					}
				}
				a.Reset()
			}
		}
	})
}

// Whatever the builtin append promises about sharing must hold too.
func TestAppendSharesOnlyWhereTheBuiltinMay(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		for name, add := range map[string]func([]byte) []byte{
			"Append":       func(s []byte) []byte { return arena.Append(a, s, 1) },
			"AppendString": func(s []byte) []byte { return arena.AppendString(a, s, "\x01") },
			"Grow":         func(s []byte) []byte { return append(arena.Grow(a, s, 1), 1) },
		} {
			s := arena.SliceOf[byte](a, 3, 2)
			if slices.Sort(add(slices.Clip(s))); !bytes.Equal(s, []byte{3, 2}) {
				t.Errorf("%s: sorting the result changed the slice to %v", name, s)
			}
			for i := range 3000 {
				if i%701 == 700 {
					s = s[:cap(s)]
				}
				grown := add(s)
				if shares := &grown[0] == &s[0]; shares != (len(s) < cap(s)) {
					t.Fatalf("%s: with length %d and capacity %d, sharing is %v", name, len(s), cap(s), shares)
				}
				s = grown
			}
		}
		// A capacity that the user chose is neither passed nor raised.
		s := arena.MakeSlice[int](a, 1, 2)
		used := a.Stats().Used
		if full := arena.Append(a, s, 1); cap(full) != 2 || a.Stats().Used != used {
			t.Errorf("filling a slice took its capacity to %d", cap(full))
		}
		if &arena.Append(a, s, 1, 2)[0] == &s[0] {
			t.Error("a slice was extended past the capacity that it was made with")
		}
	})
}

func TestAGrowingSliceUsesLittleMoreThanItsLength(t *testing.T) {
	for _, step := range []int{1, 7, 300} {
		a := arena.NewArena()
		var s []int64
		for len(s) < 100_000 {
			s = arena.Append(a, s, make([]int64, step)...)
			if used := a.Stats().Used; len(s) > 20*step+300 && used > int64(len(s)*8+1024) {
				t.Fatalf("in steps of %d, %d values use %d bytes", step, len(s), used)
			}
		}
	}
}
