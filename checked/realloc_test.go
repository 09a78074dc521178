package checked_test

import (
	"testing"

	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/internal/dev/preempt"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// growUntilInPlace grows b in small steps until one of them leaves it where it
// is, and returns it with the number of steps that moved it.
func growUntilInPlace(t *testing.T, a *checked.Allocator, b []byte, most int) (_ []byte, moves int) {
	t.Helper()
	for ; moves < most; moves++ {
		was := &b[0]
		var err error
		if b, err = a.Realloc(b, len(b)+16, 0); err != nil {
			t.Fatal(err)
		}
		if &b[0] == was {
			break
		}
	}
	return b, moves
}

func TestASmallBlockAlwaysMovesAndALargeOneAtFirst(t *testing.T) {
	a := checked.Wrap(newTLSF(t, 4<<20), checked.Options{})
	if _, moves := growUntilInPlace(t, a, alloc(t, a, 1000), 100); moves != 100 {
		t.Errorf("a small block moved in %d of 100 steps", moves)
	}
	if _, moves := growUntilInPlace(t, a, alloc(t, a, 100<<10), 100); moves < 8 || moves > 9 {
		t.Errorf("a large block moved %d times before it grew in place", moves)
	}
}

func TestABlockThatGrewInPlaceIsStillGuarded(t *testing.T) {
	a := checked.Wrap(newTLSF(t, 4<<20), checked.Options{})
	b, _ := growUntilInPlace(t, a, alloc(t, a, 100<<10), 100)
	if tail := [16]byte(b[len(b)-16:]); tail != [16]byte{} {
		t.Errorf("the new bytes, where the footer was, are %x", tail)
	}
	*at(b, len(b)) = 1
	wantInOrder(t, testkit.PanicOf(func() { a.Free(b) }), "overrun", "growUntilInPlace")
}

func TestLongFillsCanBePreempted(t *testing.T) {
	a := checked.Wrap(newTLSF(t, 4*preempt.Size), checked.Options{})
	preempt.Check(t, "bulk.copyPiece", func() {
		b, _ := a.AllocUninit(preempt.Size, 0)
		a.Free(b)
	})
}
