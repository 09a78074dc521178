// Package recipetest has what the recipes' tests share.
package recipetest

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
)

// A Watch has what a pool reports.
type Watch struct {
	pool    *arena.Pool
	mu      sync.Mutex
	escapes []arena.Escape
}

// NewWatch has pool watch every request. Under -tags quarrycheck the selected ones
// are checked instead.
func NewWatch(pool *arena.Pool) *Watch {
	w := &Watch{pool: pool}
	pool.CheckOneIn = 1
	pool.OnEscape = func(e arena.Escape) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.escapes = append(w.escapes, e)
	}
	return w
}

func (w *Watch) reports(route string) []arena.Escape {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.escapes), func(e arena.Escape) bool { return e.Request != route })
}

// await runs the GC until done is true.
func (w *Watch) await(t *testing.T, route string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); runtime.GC() {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up on %s; the pool has the counts %v, and the reports %v", route, w.pool.Routes(), w.reports(route))
		}
	}
}

// WantClean fails t unless n requests of the route are judged, and none has kept a value.
func (w *Watch) WantClean(t *testing.T, route string, n int64) {
	t.Helper()
	w.await(t, route, func() bool { return w.pool.Routes()[route].Watched >= n })
	if kept := w.pool.Routes()[route].Kept; kept > 0 {
		t.Errorf("%d requests of %s are said to keep a value: %v", kept, route, w.reports(route))
	}
}

// WantKept fails t unless the route is reported for that field first.
func (w *Watch) WantKept(t *testing.T, route, field string) {
	t.Helper()
	w.await(t, route, func() bool { return len(w.reports(route)) > 0 })
	if e := w.reports(route)[0]; e.Field != field {
		t.Errorf("got the report %v\nwant one of the field %s", e, field)
	}
}
