package arenahttp

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/quarry/quarry/arena"
)

// Options configure a [Handler]. The zero value gives the defaults.
type Options struct {
	// Pool lends the arenas. Its Options.Limit bounds each request, and its
	// CheckOneIn watches some, whether or not they are selected. If nil, one pool
	// with no limit serves all handlers.
	Pool *arena.Pool

	// Reuse selects the requests whose values die when the handler returns, so
	// that their memory can be reused. If nil, none is selected. It is called before
	// the handler, so around a ServeMux r.Pattern is not set yet.
	Reuse func(r *http.Request) bool

	// OnLimit answers a request whose handler panicked at the arena's Limit
	// before it wrote anything. It gets no arena from this Handler, and the
	// headers that the failed handler set are gone. If nil, the answer is a
	// plain 413.
	OnLimit http.Handler

	// OnDone, if not nil, is called once at the end of each request, on that
	// request's goroutine, even after a panic. reused is true if the request was
	// selected and nothing ruled out reuse.
	OnDone func(reused bool)

	_ struct{}
}

// defaultPool is shared because some frameworks call Handler for each request.
var defaultPool arena.Pool

// Handler returns a handler that calls next with the request's arena, if it has
// one, in its context. The package's documentation says which requests have one,
// and when its memory is reused.
//
// If next panics at the arena's Limit, o.OnLimit answers. If next had begun its
// response by then, the response is aborted, so that the client cannot take it
// for a whole one. Any other panic goes on.
//
// The writer that next gets is an [net/http.Flusher], an [net/http.Hijacker] or
// an [io.ReaderFrom] just if the server's is, and works with
// [net/http.ResponseController].
//
// Handler panics if next is nil, or if the pool's Limit is negative.
func Handler(next http.Handler, o Options) http.Handler {
	if next == nil {
		panic("arenahttp: Handler of a nil http.Handler")
	}
	if o.Pool == nil {
		o.Pool = &defaultPool
	}
	if limit := o.Pool.Options.Limit; limit < 0 {
		panic(fmt.Sprintf("arenahttp: the pool's Limit is negative (%d); 0 means no limit", limit))
	}
	if o.OnLimit == nil {
		o.OnLimit = http.HandlerFunc(tooLarge)
	}
	return &handler{next, o}
}

func tooLarge(w http.ResponseWriter, _ *http.Request) {
	const status = http.StatusRequestEntityTooLarge
	http.Error(w, http.StatusText(status), status)
}

type handler struct {
	next http.Handler
	opts Options
}

// An exchange is what the next handler is given.
type exchange struct {
	writer
	request *http.Request
}

// String names the request in reports. A router that does not set Pattern leaves
// only the path, which is escaped so that a client cannot forge lines of a log.
func (e *exchange) String() string {
	r := e.request
	switch {
	case r.Pattern == "":
		return r.Method + " " + r.URL.EscapedPath()
	case strings.ContainsAny(r.Pattern, " \t"): // it has a method
		return r.Pattern
	}
	return r.Method + " " + r.Pattern
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := &exchange{writer{next: w, ctx: r.Context()}, r}
	e.loan = h.opts.Pool.Lend(r.Context(), e, h.opts.Reuse != nil && h.opts.Reuse(r))
	e.loan.Expect(r.ContentLength)
	var room [8]field
	outerHeader := appendFields(room[:0], w.Header())

	reused := false
	defer func() {
		e.loan.End(false) // does nothing after a clean end
		if h.opts.OnDone != nil {
			h.opts.OnDone(reused)
		}
	}()
	if overLimit := e.serve(h.next, h.opts.Pool); !overLimit {
		if !e.unclean && r.Context().Err() == nil {
			e.spareHeader()
			reused = e.loan.End(true)
		}
		return
	}
	e.loan.End(false)
	// Once a stream is cancelled, HTTP/2 may still be reading the header map for an
	// informational response.
	if e.begun || e.informed && r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	restoreFields(w.Header(), outerHeader)
	h.opts.OnLimit.ServeHTTP(w, r)
}

func (e *exchange) serve(next http.Handler, pool *arena.Pool) (overLimit bool) {
	if e.loan != nil {
		outer := e.request
		e.request = innerRequest(e.loan, outer)
		before := *e.request
		defer copyChanges(outer, &before, e.request)
	}
	return pool.Try(e, func() error {
		next.ServeHTTP(e.withMethodsOfNext(), e.request)
		return nil
	}) != nil
}
