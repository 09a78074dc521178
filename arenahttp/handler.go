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
// and when its memory is reused. Any other request reaches next as it came.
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

// A route names a request in reports. A router that does not set Pattern leaves
// only the path, which is escaped so that a client cannot forge lines of a log.
type route http.Request

func (r *route) String() string {
	switch {
	case r.Pattern == "":
		return r.Method + " " + r.URL.EscapedPath()
	case strings.ContainsAny(r.Pattern, " \t"): // it has a method
		return r.Pattern
	}
	return r.Method + " " + r.Pattern
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	loan := h.opts.Pool.Lend(r.Context(), (*route)(r), h.opts.Reuse != nil && h.opts.Reuse(r))
	reused := false
	defer func() {
		loan.End(false) // does nothing after a clean end
		if h.opts.OnDone != nil {
			h.opts.OnDone(reused)
		}
	}()
	if loan == nil {
		h.next.ServeHTTP(w, r)
	} else {
		reused = h.serveOnLoan(&writer{next: w, loan: loan}, r)
	}
}

func (h *handler) serveOnLoan(w *writer, r *http.Request) (reused bool) {
	w.loan.Expect(r.ContentLength)
	var room [8]field
	outerHeader := appendFields(room[:0], w.Header())
	if overLimit := h.try(w, r); !overLimit {
		if w.unclean || r.Context().Err() != nil {
			return false
		}
		w.spareHeader()
		return w.loan.End(true)
	}
	w.loan.End(false)
	// Once a stream is cancelled, HTTP/2 may still be reading the header map for an
	// informational response.
	if w.begun || w.informed && r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	restoreFields(w.Header(), outerHeader)
	h.opts.OnLimit.ServeHTTP(w.next, r)
	return false
}

func (h *handler) try(w *writer, outer *http.Request) (overLimit bool) {
	inner := innerRequest(w.loan, outer)
	before := *inner
	defer copyChanges(outer, &before, inner)
	return h.opts.Pool.Try((*route)(inner), func() error {
		h.next.ServeHTTP(w.withMethodsOfNext(), inner)
		return nil
	}) != nil
}
