// Package routes keeps what a pool has learned of each kind of request, in bounded
// memory, whatever names the clients make up.
package routes

import (
	"iter"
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
	ends  int64           // counts calls of SearchIfDue
	kinds map[string]bool // see IsNovel
}

// A Table is safe for concurrent use. The zero value is empty.
type Table struct {
	mu     sync.Mutex
	routes map[string]*route
	other  route
	logged map[[2]string]bool

	novel    int // counts the novel requests
	firstEnd time.Time
	spent    time.Duration // in searches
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

// A search runs the GC, so searches back off. A novel request always has one. Any other
// has one while searches have taken less than a start plus a share of the time. Both are
// twice as large for a route's first requests and for those whose number is a power of
// two, so that a busy route leaves some for the others.
const (
	maxNovel      = 200 // paths with ids in them are all new routes
	firstRequests = 16
	startBudget   = 100 * time.Millisecond
	timeShare     = 8
)

// IsNovel reports whether a request has a kind of value that is new for its route.
// Once it has said so maxNovel times, it no longer does.
func (t *Table) IsNovel(name string, kinds iter.Seq[string]) (novel bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.novel >= maxNovel {
		return false
	}
	r := t.route(name)
	if r.kinds == nil {
		r.kinds = make(map[string]bool)
	}
	for kind := range kinds {
		novel = novel || !r.kinds[kind]
		r.kinds[kind] = true
	}
	if novel {
		t.novel++
	}
	return novel
}

// SearchIfDue calls search, and reports true, if this request of a route is due one.
func (t *Table) SearchIfDue(name string, novel bool, search func()) bool {
	start := time.Now()
	t.mu.Lock()
	if t.firstEnd.IsZero() {
		t.firstEnd = start
	}
	r, budget := t.route(name), startBudget+start.Sub(t.firstEnd)/timeShare
	if r.ends++; r.ends <= firstRequests || r.ends&(r.ends-1) == 0 {
		budget *= 2
	}
	due := novel || t.spent <= budget
	t.mu.Unlock()
	if due {
		search()
		t.mu.Lock()
		t.spent += time.Since(start)
		t.mu.Unlock()
	}
	return due
}
