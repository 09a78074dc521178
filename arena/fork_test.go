package arena_test

import (
	"context"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestForksWorkSideBySide(t *testing.T) {
	collectInBackground(t)
	withEachMode(t, 64<<20, func(t *testing.T, a *arena.Arena) {
		const workers, length = 4, 200
		for range 3 {
			shared := arena.NewFrom(a, node{id: -1})
			lists := arena.MakeSlice[*node](a, workers, workers)
			var wg sync.WaitGroup
			for w := range workers {
				f := a.Fork()
				wg.Go(func() {
					inner := f.Fork()
					for i := range length {
						lists[w] = arena.NewFrom([]*arena.Arena{f, inner}[i%2], node{lists[w], shared, w*length + i})
						f.Keep(arena.StableString(f, "abc"))
					}
					if got := arena.Detach(f, lists[w]); got.right == shared || got.left == lists[w].left {
						t.Error("Detach in a fork left values of its family in place")
					}
				})
				arena.New[node](a)
			}
			wg.Wait()
			if err := a.Verify(); err != nil {
				t.Fatal(err)
			}
			if s, least := a.Stats(), int64(workers*(2*arena.ForkCharge+length*12)); s.Used < least || s.Held < length*workers*12 {
				t.Errorf("Stats %+v leave out the forks", s)
			}
			copied := arena.Detach(a, lists)
			if err := a.Audit(); err != nil {
				t.Fatal(err)
			}
			reset(a)
			for w, n := range copied {
				for i := length - 1; i >= 0; i, n = i-1, n.left {
					if n.id != w*length+i || n.right != copied[0].right || n.right.id != -1 {
						t.Fatalf("node %d of list %d is %+v", i, w, n)
					}
				}
			}
			if used := a.Stats().Used; used != 0 {
				t.Errorf("%d bytes in use after Reset", used)
			}
		}
	})
}

func TestForksShareOneLimit(t *testing.T) {
	const limit, workers, size = 600_000, 5, 600
	withEachMode(t, limit, func(t *testing.T, a *arena.Arena) {
		for range 2 {
			var total atomic.Int64
			var wg sync.WaitGroup
			family := []*arena.Arena{a}
			for range workers {
				family = append(family, a.Fork())
			}
			for w, f := range family {
				wg.Go(func() {
					m := f.Mark()
					fits(func() { arena.MakeSlice[byte](f, 0, limit/2) })
					f.Rewind(m)
					for w != 1 && fits(func() { arena.MakeSlice[byte](f, 0, size) }) {
						total.Add(size)
					}
				})
			}
			wg.Wait()
			for fits(func() { a.Charge(size) }) {
				total.Add(size)
			}
			used := a.Stats().Used
			if used != total.Load()+workers*arena.ForkCharge || used > limit || used < limit-size-workers*16<<10 {
				t.Errorf("refused with %d used, of which %d were allocated", used, total.Load())
			}
			a.Reset()
		}
		if !fits(func() { a.Charge(limit) }) {
			t.Error("after Reset the arena does not have the whole limit")
		}
	})
}

func TestForkAtTheLimit(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Limit: arena.ForkCharge + 10})
	f := a.Fork()
	if fits(func() { a.Fork() }) || fits(func() { f.Fork() }) || a.Stats().Used != arena.ForkCharge {
		t.Errorf("a fork past the limit left %+v", a.Stats())
	}
}

func TestOnlyItsParentReleasesAFork(t *testing.T) {
	var nilArena *arena.Arena
	if nilArena.Fork() != nil {
		t.Error("a nil arena's fork is not nil")
	}
	withEachMode(t, 0, func(t *testing.T, a *arena.Arena) {
		f := a.Fork()
		p := arena.NewFrom(f, 7)
		testkit.WantPanic(t, "Reset of a fork", func() { reset(f) })
		testkit.WantPanic(t, "Free of a fork", func() { free(f) })
		testkit.WantPanic(t, "Put of a fork", func() { put(new(arena.Pool), f) })
		testkit.WantPanic(t, "another arena's", func() { rewind(f, a.Mark()) })

		m := a.Mark()
		q := arena.NewFrom(a.Fork(), 8)
		rewind(a, m)
		if *p != 7 || *q != 8 || f.Options() != a.Options() {
			t.Errorf("the forks have %d and %d, and options %+v", *p, *q, f.Options())
		}
	})
}

func TestFreeAbandonsBusyForks(t *testing.T) {
	collectInBackground(t)
	for _, o := range []arena.Options{{}, {Limit: 1 << 20}, {Untraced: true, Limit: 1 << 20}, {Untraced: true, Checked: true}} {
		for oneIn := range 2 {
			pool := &arena.Pool{Options: o, CheckOneIn: oneIn, OnEscape: func(e arena.Escape) { t.Error(e) }}
			var wg sync.WaitGroup
			for request := range 10 {
				a := pool.Get()
				f, first := a.Fork(), arena.NewFrom(a, node{id: request})
				wg.Go(func() {
					names, list := arena.NewSlice[string](f), first
					for i := range 100 {
						names.Append(arena.StableString(f, strconv.Itoa(i)))
						list = arena.NewFrom(f, node{left: list, id: request})
					}
					for ; list != nil; list = list.left {
						if list.id != request || names.Values()[42] != "42" {
							t.Errorf("request %d sees %d", request, list.id)
						}
					}
				})
				free(a)
				pool.Put(a)
			}
			wg.Wait()
		}
	}
}

func TestWarmForksAllocateNothing(t *testing.T) {
	needsOptimiser(t)
	inBothModes(t, func(t *testing.T, o arena.Options) {
		for _, o.Limit = range []int64{0, 1 << 20} {
			a := arena.NewArenaWith(o)
			wantNoAllocs(t, func() {
				for range 4 {
					f := a.Fork()
					arena.MakeSlice[node](f, 0, 1000)
					arena.New[int](f.Fork())
				}
				a.Reset()
			})
		}
	})
}

func TestResetLetsGoOfForks(t *testing.T) {
	needsReuse(t)
	fill := func(o arena.Options) *arena.Arena {
		a := arena.NewArenaWith(o)
		for range 8 {
			arena.MakeSlice[byte](a.Fork().Fork(), 0, 100<<10)
		}
		a.Reset()
		return a
	}
	for _, retain := range []int64{-1, 250 << 10} {
		if held := fill(arena.Options{Retain: retain}).Stats().Held; held > max(retain, 0) || held < retain/2 {
			t.Errorf("Retain %d kept %d bytes", retain, held)
		}
	}
	a := fill(arena.Options{})
	for range 2 * arena.IdleCycles {
		a.Fork()
		a.Reset()
	}
	if err := a.Audit(); err != nil || a.Stats().Held != 0 {
		t.Errorf("idle forks still have %+v; %v", a.Stats(), err)
	}
}

var escapedFromFork *node

func TestCheckingCoversForks(t *testing.T) {
	a := arena.NewArenaWith(arena.Options{Checked: true, Untraced: true})
	f := a.Fork().Fork()
	escapedFromFork = arena.NewFrom(f, node{left: new(node)}) //quarryvet:ignore the bug to be found
	if err := a.Verify(); err == nil || !strings.Contains(err.Error(), "node.left") {
		t.Errorf("Verify: %v", err)
	}
	escapedFromFork.left = arena.New[node](a)
	reset(a)
	if e := a.Escapes(); len(e) != 1 || !strings.HasSuffix(e[0].Stack[0].Function, t.Name()) {
		t.Errorf("Escapes: %v", e)
	}
	escapedFromFork = nil
	testkit.WantPanic(t, "fork after its parent's Reset", func() { arena.New[int](f) })
}

func TestContextYieldsOnlyItsOwnLoan(t *testing.T) {
	if arena.FromContext(t.Context()) != nil {
		t.Error("a plain context has an arena")
	}
	var pool arena.Pool
	for _, freed := range []bool{false, true} {
		a := pool.Get()
		f := a.Fork()
		ctx, cancel := context.WithCancel(arena.NewContext(t.Context(), a))
		forkCtx := arena.NewContext(ctx, f)
		if arena.FromContext(ctx) != a || arena.FromContext(forkCtx) != f || arena.FromContext(arena.NewContext(ctx, nil)) != nil {
			t.Error("a context does not yield its arena")
		}
		if freed {
			a.Free()
		}
		put(&pool, a)
		late := arena.NewContext(ctx, a)
		next := pool.Get()
		next.Fork()
		if arena.FromContext(ctx) != nil || arena.FromContext(late) != nil || !freed && arena.FromContext(forkCtx) != nil {
			t.Error("a context yields an arena after its Put")
		}
		if freed && next == a {
			t.Error("a freed arena was lent out again")
		}
		cancel()
	}
}

// If each level walked all those below it, the full length would take a minute.
func TestALongChainOfForks(t *testing.T) {
	length := 20_000
	if testing.Short() {
		length = 500
	}
	for _, o := range []arena.Options{{}, {Limit: 1 << 30}, {Retain: 1 << 20}} {
		a := arena.NewArenaWith(o)
		for range 2 {
			f := a
			for range length {
				f = f.Fork()
				arena.New[*int](f)
			}
			if used, want := a.Stats().Used, int64(length*(arena.ForkCharge+bits.UintSize/8)); used != want {
				t.Errorf("%d bytes used, want %d", used, want)
			}
			if a.Reset(); a.Audit() != nil || a.Stats().Used != 0 {
				t.Errorf("after Reset: %+v, %v", a.Stats(), a.Audit())
			}
		}
	}
}
