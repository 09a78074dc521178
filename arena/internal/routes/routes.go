// Package routes keeps what a pool has learned of each kind of request, in bounded
// memory, whatever names the clients make up.
package routes

import (
	"strings"
	"sync"
	"time"
)

const (
	maxRoutes = 1024
	maxName   = 200

	// Other stands for the routes that a Table has had no room for.
	Other = "(other)"
)

// Stats is arena.RouteStats, which has the documentation.
type Stats struct{ Watched, Kept int64 }

type route struct {
	Stats
	ends int64 // counts calls of CheckIfDue
}

// A Table is safe for concurrent use. The zero value is empty.
type Table struct {
	mu     sync.Mutex
	routes map[string]*route
	other  route
	logged map[[2]string]bool

	firstCheck time.Time
	spent      time.Duration // in checks
}

// Name returns a request's name as a Table keeps it: short, and a copy, since the
// original may be a part of a larger string.
func Name(request string) string {
	return strings.Clone(strings.ToValidUTF8(request[:min(len(request), maxName)], ""))
}

// route returns the entry for a name. In a full table it takes the place of the least
// watched of a few others, so made-up paths push out one another, and not the real
// routes. One that has kept a value stays, or it would come back looking clean.
func (t *Table) route(name string) *route {
	if r := t.routes[name]; r != nil {
		return r
	}
	if t.routes == nil {
		t.routes = make(map[string]*route)
	}
	if len(t.routes) >= maxRoutes {
		var victim *route
		victimName, candidates := "", 16
		for n, r := range t.routes { // from a random start
			if r.Kept == 0 && (victim == nil || r.Watched < victim.Watched) {
				victim, victimName = r, n
			}
			if candidates--; candidates == 0 {
				break
			}
		}
		if victim == nil {
			return &t.other
		}
		t.other.Watched += victim.Watched
		delete(t.routes, victimName)
	}
	t.routes[name] = new(route)
	return t.routes[name]
}

// Count records the verdict on one request.
func (t *Table) Count(name string, kept bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.route(name)
	if r.Watched++; kept {
		r.Kept++
	}
}

// All returns the routes that have had a verdict.
func (t *Table) All() map[string]Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make(map[string]Stats, len(t.routes))
	for name, r := range t.routes {
		if r.Watched > 0 {
			all[name] = r.Stats
		}
	}
	if t.other.Watched > 0 {
		all[Other] = t.other.Stats
	}
	return all
}

// IsNews reports whether this is the first call for a request and a thing that it
// keeps. Once very many are on record, only the thing counts.
func (t *Table) IsNews(request, thing string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.logged[[2]string{request, thing}] {
		return false
	}
	if t.logged == nil {
		t.logged = make(map[[2]string]bool)
	}
	if len(t.logged) >= maxRoutes {
		request = ""
	}
	key := [2]string{request, thing}
	known := t.logged[key]
	t.logged[key] = true
	return !known
}

// A check runs the GC, so checks back off. Each of a route's first requests has one,
// and then those whose number is a power of two. Paths with ids in them are all new
// routes, so after a start checks may also take only a third of the time.
const (
	firstChecks = 16
	startBudget = 500 * time.Millisecond
)

// CheckIfDue calls check, and reports true, if this request of a route is due one.
func (t *Table) CheckIfDue(name string, check func()) bool {
	start := time.Now()
	t.mu.Lock()
	if t.firstCheck.IsZero() {
		t.firstCheck = start
	}
	r := t.route(name)
	r.ends++
	due := (r.ends <= firstChecks || r.ends&(r.ends-1) == 0) && t.spent <= startBudget+start.Sub(t.firstCheck)/3
	t.mu.Unlock()
	if due {
		check()
		t.mu.Lock()
		t.spent += time.Since(start)
		t.mu.Unlock()
	}
	return due
}
