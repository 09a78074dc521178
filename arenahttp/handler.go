package arenahttp

import (
	"fmt"
	"net/http"

	"github.com/quarry/quarry/arena"
)

// Options configure a [Handler]. The zero value gives the defaults.
type Options struct {
	// Pool lends the arenas, and its Options.Limit bounds each request. If nil,
	// the handler has a pool of its own, with no limit.
	Pool *arena.Pool

	// OnLimit answers a request whose handler panicked at the arena's Limit
	// before it wrote anything. It gets no arena from this Handler, and the
	// headers that the failed handler set are gone. If nil, the answer is a
	// plain 413.
	OnLimit http.Handler

	// OnDone, if not nil, is called once at the end of each request, on that
	// request's goroutine, even after a panic. reused is true if the arena went
	// back to the pool, and false if it was dropped. An arena that the handler
	// emptied with Free counts as put back.
	OnDone func(reused bool)

	_ struct{}
}

// Handler returns a handler that calls next with an arena in the request's
// context, where [arena.FromContext] finds it. The package's documentation says
// when the arena's memory is reused.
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
		o.Pool = new(arena.Pool)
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

// An exchange is what the next handler is given, in one heap allocation.
type exchange struct {
	writer  writer
	request http.Request
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := h.opts.Pool.Get()
	e := &exchange{
		writer:  writer{next: w, ctx: r.Context()},
		request: *r.WithContext(arena.NewContext(r.Context(), a)),
	}
	outerHeader := takeSnapshot(w.Header())

	reused := false
	defer func() {
		outerHeader.release()
		e.copyBack(r)
		if h.opts.OnDone != nil {
			h.opts.OnDone(reused)
		}
	}()
	overLimit := arena.Try(func() error {
		h.next.ServeHTTP(e.writer.withMethodsOfNext(), &e.request)
		return nil
	}) != nil

	// Only the last case touches the arena. Even Free would race with a
	// goroutine that is still allocating from it.
	switch {
	case overLimit && e.writer.begun:
		panic(http.ErrAbortHandler)
	case overLimit:
		outerHeader.restore(w.Header())
		h.opts.OnLimit.ServeHTTP(w, r)
	case !e.writer.unclean && r.Context().Err() == nil:
		e.writer.copyHeader() // the trailers, and headers that are yet to be written
		h.opts.Pool.Put(a)
		reused = true
	}
}

// copyBack shows the caller's request what the next handler did to its copy. The
// server removes the temporary files of r.MultipartForm, and middleware names
// its metrics after r.Pattern.
func (e *exchange) copyBack(r *http.Request) {
	if e.request.MultipartForm != r.MultipartForm {
		r.MultipartForm = e.request.MultipartForm
	}
	if e.request.Pattern != r.Pattern {
		r.Pattern = e.request.Pattern
	}
}
