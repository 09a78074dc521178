package bulk

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/dev/preempt"
)

func TestResultsAreThoseOfTheBuiltins(t *testing.T) {
	random := make([]byte, 4*Piece)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	for _, n := range []int{0, 1, Piece, Piece + 1, 2*Piece + 5} {
		for _, at := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {Piece + 3, 0}, {0, Piece + 3}} {
			got, want := slices.Clone(random), slices.Clone(random)
			to, from := at[0], at[1]
			if Copy(got[to:][:n], got[from:]) != copy(want[to:][:n], want[from:]) || !bytes.Equal(got, want) {
				t.Errorf("Copy of %d bytes from %d to %d differs", n, from, to)
			}
			if CopyString(got[to:], string(random[:n])) != copy(want[to:], random[:n]) || !bytes.Equal(got, want) {
				t.Errorf("CopyString of %d bytes to %d differs", n, to)
			}
			Clear(got[to:][:n])
			clear(want[to:][:n])
			if !bytes.Equal(got, want) {
				t.Errorf("Clear of %d bytes at %d differs", n, to)
			}
		}
	}
}

func TestLongOperationsCanBePreempted(t *testing.T) {
	dst, src := make([]byte, preempt.Size), make([]byte, preempt.Size)
	preempt.Check(t, "bulk.clearPiece", func() { Clear(dst) })
	preempt.Check(t, "bulk.copyPiece", func() { Copy(dst, src) })
}

func TestClearColdClearsExactlyItsBytes(t *testing.T) {
	for _, n := range []int{0, 1, 63, 64, 65, 200, Piece + 130} {
		for start := 1; start <= 65; start += 4 {
			b := bytes.Repeat([]byte{1}, start+n+70)
			want := bytes.Clone(b)
			clear(want[start : start+n])
			if ClearCold(b[start : start+n]); !bytes.Equal(b, want) {
				t.Fatalf("wrong for %d bytes from %d", n, start)
			}
		}
	}
}
