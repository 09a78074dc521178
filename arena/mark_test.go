package arena_test

import (
	"slices"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestNestedRewindsRestoreUsed(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		var marks []arena.Mark
		var used []int64
		var lists []*node
		for depth := range 6 {
			lists = append(lists, buildList(a, 10<<depth))
			marks, used = append(marks, a.Mark()), append(used, a.Stats().Used)
			a.Alloc(3000<<depth, 8)
		}
		for depth, m := range slices.Backward(marks) {
			for range 2 { // a mark survives its own Rewind
				rewind(a, m)
				if got := a.Stats().Used; got != used[depth] {
					t.Errorf("depth %d: Used is %d, want %d", depth, got, used[depth])
				}
				a.Alloc(500_000, 8) // more than any chunk that was kept
				buildList(a, 300)
				checkList(t, lists[depth], 10<<depth)
			}
		}
	})
}

func TestRewindUndoesGrowthInPlace(t *testing.T) {
	withEachArena(t, func(t *testing.T, a *arena.Arena) {
		for _, n := range []int{3, 20_000} {
			s := arena.MakeSlice[byte](a, n, n)
			s[n-1] = 1
			m := a.Mark()
			arena.Append(a, s, 9, 9, 9)
			a.Rewind(m)
			if s[n-1] != 1 || !allZero(arena.Grow(a, s, 3)[n:n+3]) {
				t.Errorf("%d bytes: the old part changed, or the new part was left", n)
			}
		}
	})
}

func TestBadMarksPanic(t *testing.T) {
	a, other := arena.NewArena(), arena.NewArena()
	var heap *arena.Arena
	for _, between := range []int{0, 1} {
		outer := a.Mark()
		buildList(a, between)
		inner := a.Mark()
		a.Rewind(outer)
		testkit.WantPanic(t, "stale", func() { a.Rewind(inner) })
		for range 2 {
			a.Mark() // takes the place that inner had
			buildList(a, 1)
			testkit.WantPanic(t, "stale", func() { a.Rewind(inner) })
		}
	}
	for _, empty := range []func(){a.Reset, a.Free} {
		m := a.Mark()
		empty()
		a.Mark()
		testkit.WantPanic(t, "stale", func() { a.Rewind(m) })
	}
	list := buildList(a, 5)
	testkit.WantPanic(t, "another arena's", func() { a.Rewind(other.Mark()) })
	testkit.WantPanic(t, "another arena's", func() { a.Rewind(arena.Mark{}) })
	testkit.WantPanic(t, "another arena's", func() { heap.Rewind(a.Mark()) })
	checkList(t, list, 5)
}

func TestALoopOfMarksTakesConstantSpace(t *testing.T) {
	needsReuse(t)
	a, before := arena.NewArena(), testkit.HeapInUse()
	for range 50_000 {
		outer := a.Mark()
		buildList(a, 1)
		a.Rewind(a.Mark())
		a.Rewind(outer)
	}
	if grew := testkit.HeapInUse() - before; grew > 100_000 || a.Stats().Chunks != 1 {
		t.Errorf("the heap grew by %d bytes; %+v", grew, a.Stats())
	}
}

func TestContainerThatGrewAfterAMarkPanics(t *testing.T) {
	growAfterMark(t, false)
	growAfterMark(t, true)
}

func growAfterMark(t *testing.T, roomy bool) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		a := arena.NewArenaWith(o)
		s, m, b, still := arena.NewSlice[int](a), arena.NewMap[int, int](a), arena.NewBuffer(a), arena.NewSlice[int](a)
		still.Append(1)
		if a.Rewind(a.Mark()); roomy { // then the additions below take no memory
			s.Append(0)
			s.Append(0, 0)
			s.Append(0)
			s.Append(0)
			m.Set(0, 0)
			_ = b.WriteByte(0)
		}
		before := s.Len() + m.Len() + b.Len()
		outer := a.Mark()
		s.Append(1)
		m.Set(1, 1)
		if err := b.WriteByte(1); err != nil {
			t.Fatal(err)
		}
		inner := a.Mark()
		buildList(a, 3)
		a.Rewind(inner)
		if s.Len()+m.Len()+b.Len() != before+3 {
			t.Error("a Rewind to a later mark touched the containers")
		}
		a.Rewind(outer)
		buildList(a, 100)
		for _, use := range []func(){
			func() { s.Len() }, func() { s.Values() }, func() { s.Append() },
			func() { m.Len() }, func() { m.Get(1) }, func() { m.Set(1, 1) }, func() { m.Delete(1) }, func() { m.All() },
			func() { b.Len() }, func() { b.Bytes() }, func() { _ = b.String() }, func() { b.Reset() },
			func() { _, _ = b.Write(nil) }, func() { _ = b.WriteByte(0) },
			func() { _, _ = b.ReadFrom(nil) }, func() { _, _ = b.WriteTo(nil) },
		} {
			testkit.WantPanic(t, "grew after a mark", use)
		}
		if still.Append(2); !slices.Equal(still.Values(), []int{1, 2}) {
			t.Errorf("one that did not grow holds %v", still.Values())
		}
	})
}

func TestContainerAfterResetOrFree(t *testing.T) {
	a := arena.NewArena()
	s := arena.NewSlice[int](a)
	reset(a)
	testkit.WantPanic(t, "after Reset", func() { s.Append(1) })
	testkit.WantPanic(t, "did not make", func() { new(arena.Map[int, int]).Set(1, 1) })

	s = arena.NewSlice[int](a)
	s.Append(1)
	free(a)
	testkit.WantPanic(t, "cannot grow after", func() { s.Append(make([]int, 100)...) })
	if !slices.Equal(s.Values(), []int{1}) {
		t.Errorf("after Free it holds %v", s.Values())
	}
}
