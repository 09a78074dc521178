package arena_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
	"weak"

	"github.com/quarry/quarry/arena"
)

type route string

func (r route) String() string { return string(r) }

// elsewhere returns what FromContext gives to a new goroutine.
func elsewhere(ctx context.Context) *arena.Arena {
	got := make(chan *arena.Arena)
	go func() { got <- arena.FromContext(ctx) }()
	return <-got
}

func TestAContextGivesItsArenaToOneGoroutine(t *testing.T) {
	for _, untraced := range []bool{false, true} {
		pool := arena.Pool{Options: arena.Options{Untraced: untraced}}
		for _, ctx := range []context.Context{arena.NewContext(t.Context(), pool.Get()), pool.Lend(t.Context(), route("r"), true)} {
			// Most of these goroutines get the g of one that has ended.
			var given atomic.Int32
			var workers sync.WaitGroup
			for range 200 {
				workers.Go(func() {
					if a := arena.FromContext(ctx); a != nil && arena.FromContext(ctx) == a {
						given.Add(1)
					}
				})
				runtime.Gosched()
			}
			workers.Wait()
			if want := map[bool]int32{false: 1, true: 200}[untraced]; given.Load() != want {
				t.Errorf("%T, untraced %v: %d goroutines got the arena", ctx, untraced, given.Load())
			}
		}
	}
}

func TestAForksContextServesItsWorkerAndAllowsReuse(t *testing.T) {
	l := new(arena.Pool).Lend(t.Context(), route("r"), true)
	fork := arena.FromContext(l).Fork()
	if elsewhere(arena.NewContext(l, fork)) != fork || !l.End(true) {
		t.Error("the worker got no fork, or the arena was not reused")
	}
}

func TestPutKeepsWhatMayStillBeInUse(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		pool := arena.Pool{Options: o}
		a := pool.Get()
		free(a)
		afterFree := buildList(a, 10)
		put(&pool, a)
		checkList(t, afterFree, 10)

		a = pool.Get()
		ctx := arena.NewContext(t.Context(), a)
		list := buildList(arena.FromContext(ctx), 10)
		free(elsewhere(ctx))
		put(&pool, a)
		checkList(t, list, 10)
	})
}

func TestWhatRulesOutReuse(t *testing.T) {
	for name, c := range map[string]struct {
		selected, clean bool
		handler         func(*arena.Loan, *node)
	}{
		"not selected":      {false, true, func(*arena.Loan, *node) {}},
		"unclean":           {true, false, func(*arena.Loan, *node) {}},
		"Free":              {true, true, func(l *arena.Loan, _ *node) { arena.FromContext(l).Free() }},
		"another goroutine": {true, true, func(l *arena.Loan, _ *node) { elsewhere(l) }},
		"spared":            {true, true, func(l *arena.Loan, n *node) { l.Spare(unsafe.Pointer(n)) }},
	} {
		pool := arena.Pool{Options: arena.Options{Limit: 1 << 20}, OnEscape: func(arena.Escape) {}} // the list is kept on purpose
		l := pool.Lend(t.Context(), route("r"), c.selected)
		list := buildList(l.Arena(), 10)
		c.handler(l, list)
		if l.End(c.clean) || l.End(true) || arena.FromContext(l) != nil || l.Arena() != nil {
			t.Errorf("%s: the arena was reused, or the context still gives it", name)
		}
		checkList(t, list, 10)
	}
}

func TestAnEndedLoanHoldsNoArena(t *testing.T) {
	l := new(arena.Pool).Lend(t.Context(), route("r"), true)
	held := weak.Make(arena.FromContext(l))
	l.End(false)
	if churn(); held.Value() != nil {
		t.Error("the arena is still reachable")
	}
	runtime.KeepAlive(l)
}

func TestAnUntracedArenaStaysWithItsStraggler(t *testing.T) {
	pool := arena.Pool{Options: arena.Options{Untraced: true}}
	l := pool.Lend(t.Context(), route("r"), true)
	a := arena.FromContext(l)
	if l.End(false); arena.FromContext(l) != a || elsewhere(l) != nil {
		t.Error("the owner lost the arena, or another goroutine got it")
	}
}

func TestARequestThatNeedsNoArenaGetsNone(t *testing.T) {
	var pool arena.Pool
	none := pool.Lend(t.Context(), route("r"), false)
	if none.Spare(nil); none.Arena() != nil || none.End(true) {
		t.Errorf("got %v", none)
	}
	if checked := arena.NewArena().Options().Checked; (none != nil) != checked {
		t.Errorf("got %v from a pool whose Checked is %v", none, checked)
	}
	outer := pool.Lend(t.Context(), route("outer"), true)
	if inner := pool.Lend(outer, route("inner"), false); arena.FromContext(inner) != nil || inner.End(true) {
		t.Error("an unselected request sees the arena of a selected one around it")
	}
}
