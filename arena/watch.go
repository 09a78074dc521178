package arena

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/quarry/quarry/arena/internal/check"
	"github.com/quarry/quarry/arena/internal/routes"
	"github.com/quarry/quarry/internal/callstack"
)

// This file is how a Pool finds the values that outlive their requests.

// RouteStats count the requests of one route whose values were followed to the end.
type RouteStats struct {
	Watched int64 // the requests
	Kept    int64 // those of them that kept a value, and so are not fit for reuse
}

// Routes returns the counts for each route that has been watched, by the name that
// [Escape.Request] has. A route that is missing has not been. A request is counted a
// few GC cycles after its end, and only if that was clean.
//
// At most 1,024 routes are kept. Then the least watched make room, and are counted as
// "(other)".
func (p *Pool) Routes() map[string]RouteStats {
	all := make(map[string]RouteStats)
	for name, s := range p.routes.All() {
		all[name] = RouteStats(s)
	}
	return all
}

func (p *Pool) checked() bool { return check.All || p.Options.Checked }

// newWatched returns an arena that has each of its cycles judged.
func (p *Pool) newWatched() *Arena {
	a := NewArenaWith(p.Options)
	a.checker = check.NewWatcher(func(ghosts *check.Ghosts) {
		ghosts.AfterSettling(func() { p.report("", ghosts.Escapes(true), false) })
	})
	return a
}

// watchFor returns a Watch if a new request is to be judged, and otherwise nil.
func (p *Pool) watchFor(selected bool) *check.Watch {
	if selected && p.checked() || p.turnToWatch() {
		return new(check.Watch)
	}
	return nil
}

// newFollowed returns an arena for a request that has a Watch.
func (p *Pool) newFollowed(w *check.Watch, selected bool) *Arena {
	a := NewArenaWith(p.Options)
	a.checker = check.NewForRequest(w, selected && p.checked())
	return a
}

// judge counts a request that has ended cleanly, and reports what it has kept. It also
// takes back the request's arena, unless that is nil. In a checked pool the search is
// made at once, as far as the time allows.
func (p *Pool) judge(w *check.Watch, request string, selected bool, a *Arena) {
	name, strict := routes.Name(request), selected && p.checked()
	ghosts := w.Close(name)
	poisoned := strict && a != nil
	novel := strict && p.routes.IsNovel(name, ghosts.Kinds)
	if poisoned && novel {
		// Report first and poison afterwards. Otherwise a goroutine that reads the
		// values would end the process with a fault that names nothing. Other requests
		// are poisoned first, which catches a reader that is done before the search.
		a.mustVerify()
		a.freeWithForks()
		poisoned = false
		defer ghosts.Release(w)
	}
	p.Put(a)
	verdict := func() {
		escapes := ghosts.Escapes(!poisoned)
		p.routes.Count(name, len(escapes) > 0)
		p.report(name, escapes, strict)
	}
	if strict && p.routes.SearchIfDue(name, novel, ghosts.Settle) {
		verdict()
	} else {
		ghosts.AfterSettling(verdict)
	}
}

func (p *Pool) report(request string, escapes []check.Escape, fatal bool) {
	for _, e := range escapes {
		e.Request = request
		switch {
		case p.OnEscape != nil:
			p.OnEscape(Escape(e))
		case fatal: // tests often silence the log
			fmt.Fprintln(os.Stderr, Escape(e))
		case p.routes.IsNews(request, cmp.Or(e.Field, e.Type.String()+callstack.Format(e.Stack[:min(len(e.Stack), 1)]))):
			log.Print(Escape(e))
		}
	}
	if fatal && p.OnEscape == nil && len(escapes) > 0 {
		os.Exit(1) // a server might recover from a panic
	}
}

// Try runs the handler of a request as the function [Try] does. It is for the authors
// of servers, as [Loan] is. In a checked pool, an access to released memory on this
// goroutine then panics with an error that names the request, and if possible the one
// that the memory was made for.
func (p *Pool) Try(request fmt.Stringer, f func() error) error {
	if p.checked() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer explainFault(request)
	}
	return Try(f)
}

func explainFault(request fmt.Stringer) {
	v := recover()
	if fault, ok := v.(interface {
		runtime.Error
		Addr() uintptr
	}); ok {
		if e, stale := check.Faulted(fault.Addr()); stale {
			origin := "Quarry had poisoned it; its pool reports the request that keeps it"
			if e.Type != nil {
				origin = "Quarry had released it:\n" + Escape(e).String()
			}
			v = fmt.Errorf("%w, in %s. %s", check.ErrReleased, routes.Name(request.String()), origin)
		}
	}
	if v != nil {
		panic(v)
	}
}
