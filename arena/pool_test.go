package arena_test

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestPoolKeepsGoroutinesApart(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		collectInBackground(t)
		pool := arena.Pool{Options: o, CheckOneIn: 50, OnEscape: func(e arena.Escape) { t.Error(e) }}
		var wg sync.WaitGroup
		for id := range 50 {
			wg.Go(func() {
				for range 10 {
					a := pool.Get()
					n := arena.New[node](a)
					fresh := *n == node{}
					n.id = id
					if runtime.Gosched(); !fresh || n.id != id {
						t.Error("saw another goroutine's value")
					}
					pool.Put(a)
				}
			})
		}
		wg.Wait()
	})
}

func TestWarmPoolAllocatesNothing(t *testing.T) {
	needsOptimiser(t)
	var pool arena.Pool
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // a change empties every sync.Pool
	wantNoAllocs(t, func() {
		a := pool.Get()
		buildList(a, 20)
		pool.Put(a)
	})
}

func TestSecondPutPanics(t *testing.T) {
	for _, pool := range []*arena.Pool{{}, {Options: arena.Options{Checked: true}}, {CheckOneIn: 1}} {
		a := pool.Get()
		put(pool, a)
		testkit.WantPanic(t, "second Put", func() { put(pool, a) })
		pool.Put(nil)
	}
}

func TestPoolLendsOnlyItsOwnOptions(t *testing.T) {
	pool := arena.Pool{Options: arena.Options{Limit: 10}}
	pool.Put(arena.NewArena())
	if fits(func() { pool.Get().Alloc(11, 1) }) {
		t.Error("got an arena with no limit")
	}
}

func TestIdleArenasGoBackToTheGC(t *testing.T) {
	var pool arena.Pool
	chunk := func() weak.Pointer[node] {
		a := pool.Get()
		defer put(&pool, a)
		return weak.Make(buildList(a, 10))
	}()
	if churn(); chunk.Value() != nil {
		t.Error("an idle arena survived two GC cycles")
	}
	runtime.KeepAlive(&pool)
}

func TestStragglerIsSafeAfterFree(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		pool := arena.Pool{Options: o}
		a := pool.Get()
		list := buildList(a, 100)
		var wg sync.WaitGroup
		wg.Go(func() {
			for range 100 {
				for n := list; n != nil; n = n.left {
					n.right = n.left
				}
			}
		})
		free(a)
		put(&pool, a)
		for range 20 {
			a := pool.Get()
			buildList(a, 77)
			pool.Put(a)
		}
		wg.Wait()
		checkList(t, list, 100)
	})
}

func TestWatchedArenaReportsAndNeverFails(t *testing.T) {
	inBothModes(t, func(t *testing.T, o arena.Options) {
		reports := make(chan arena.Escape, 10)
		pool := arena.Pool{Options: o, CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
		a := pool.Get()
		freed := buildList(a, 3) // not to be reported
		free(a)
		buildList(a, 50)
		hide(arena.New[node](a)) // Verify would refuse it, if untraced
		text := arena.NewString(a, "leaked")
		reset(a)

		e := awaitReport(t, reports)
		if churn(); e.Count != 1 || e.Type.String() != "string" || !strings.Contains(e.String(), "pool_test.go") || len(reports) > 0 {
			t.Errorf("got %v and %d more", e, len(reports))
		}
		if text != "leaked" {
			t.Errorf("the stale string reads %q", text)
		}
		checkList(t, freed, 3)
	})
}

// awaitReport collects garbage until a report comes.
func awaitReport(t *testing.T, reports <-chan arena.Escape) arena.Escape {
	t.Helper()
	for range 500 {
		runtime.GC()
		select {
		case e := <-reports:
			return e
		case <-time.After(time.Millisecond):
		}
	}
	t.Fatal("no report")
	return arena.Escape{}
}

func deepDown(depth int, f func()) {
	if depth == 0 {
		f()
		return
	}
	deepDown(depth-1, f)
}

// docs/misuse.md gives these bounds.
func TestWatchedStacksHaveAFewOfTheUsersFrames(t *testing.T) {
	reports := make(chan arena.Escape, 20)
	pool := arena.Pool{CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
	a := pool.Get()
	var stale []any
	deepDown(20, func() {
		table, list := arena.NewMap[int, int](a), arena.NewSlice[int8](a)
		table.Set(1, 1)
		list.Append(1)
		stale = []any{table, list, arena.New[node](a), arena.Box(a, 1000), arena.MakeSlice[int16](a, 1, 1), arena.NewString(a, "x")}
	})
	put(&pool, a)
	for range len(stale) + 3 { // and what the containers hold
		if e := awaitReport(t, reports); len(e.Stack) < 4 || len(e.Stack) > 12 {
			t.Errorf("%d frames in %v", len(e.Stack), e)
		}
	}
	runtime.KeepAlive(stale)
}

func TestBeingWatchedDoesNotTurnOnVerifyOrEscapes(t *testing.T) {
	needsReuse(t)
	pool := arena.Pool{Options: arena.Options{Untraced: true}, CheckOneIn: 1}
	a := pool.Get()
	hide(arena.New[node](a))
	m := a.Mark()
	stale := arena.New[node](a)
	if rewind(a, m); a.Verify() != nil || a.Escapes() != nil {
		t.Error(a.Verify(), a.Escapes())
	}
	runtime.KeepAlive(stale)
}

func TestAStragglerRaisesNoAlarmOverWhatWasRewound(t *testing.T) {
	reports := make(chan arena.Escape, 10)
	pool := arena.Pool{Options: arena.Options{Untraced: true}, CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
	a := pool.Get()
	func() {
		children, m := arena.MakeSlice[*node](a, 0, 4), a.Mark()
		arena.Append(a, children, arena.New[node](a))
		a.Rewind(m)
	}()
	straggler := arena.NewString(a, "text")
	free(a)
	last := arena.New[int](a) // a true escape, which shows when reports are due
	reset(a)
	e := awaitReport(t, reports)
	if churn(); e.Type.String() != "int" || len(reports) > 0 {
		t.Errorf("got %v and %d more", e, len(reports))
	}
	runtime.KeepAlive([]any{straggler, last})
}
