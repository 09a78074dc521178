package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/internal/dev/jsontree"
)

type service struct {
	pool    *arena.Pool // nil to use the heap
	limit   int64
	log     *slog.Logger
	stdJSON bool

	requests, reused, freed, escapes atomic.Int64
}

func newService(c config, log *slog.Logger) *service {
	s := &service{limit: c.limit, log: log, stdJSON: c.stdJSON}
	if !c.heap {
		s.pool = &arena.Pool{
			Options:    arena.Options{Limit: c.limit},
			CheckOneIn: c.checkOneIn,
			OnEscape:   s.logEscape,
		}
	}
	return s
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /group", s.withArena(s.handleGroup))
	if s.stdJSON {
		mux.Handle("POST /quote", s.withArena(handleQuoteStd))
	} else {
		mux.Handle("POST /quote", s.withArena(handleQuote))
	}
	mux.HandleFunc("GET /stats", s.handleStats)
	return mux
}

// withArena gives each of a route's requests an arena, bounds its body, and
// counts it. Without a pool the route finds a nil arena, which is the heap.
func (s *service) withArena(route http.HandlerFunc) http.Handler {
	var h http.Handler = route
	if s.pool != nil {
		h = arenahttp.Handler(h, arenahttp.Options{Pool: s.pool, Reuse: keepsNothing, OnDone: s.countArena})
	}
	// Outside arenahttp, because it needs the server's own writer to have the
	// connection closed after a body that is too long.
	h = http.MaxBytesHandler(h, s.limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		h.ServeHTTP(w, r)
	})
}

// keepsNothing selects a request for reuse. Neither route keeps a value.
func keepsNothing(*http.Request) bool { return true }

func (s *service) countArena(reused bool) {
	if reused {
		s.reused.Add(1)
	} else {
		s.freed.Add(1)
	}
}

// handleGroup has the body, its tree, the groups and the answer all in the arena.
func (s *service) handleGroup(w http.ResponseWriter, r *http.Request) {
	a := arena.FromContext(r.Context())
	var answer []byte
	err := arena.Try(func() error {
		query, err := url.ParseQuery(r.URL.RawQuery) // r.URL.Query drops malformed pairs silently
		if err != nil {
			return fmt.Errorf("reading the query: %w", err)
		}
		if !query.Has("by") {
			return errors.New("name the member to group by, as in /group?by=city")
		}
		body := arena.NewBuffer(a)
		if _, err := body.ReadFrom(r.Body); err != nil {
			return fmt.Errorf("reading the body: %w", err)
		}
		records, err := jsontree.Parse(a, body.Bytes())
		if err != nil {
			return fmt.Errorf("body:%w", err)
		}
		groups, err := groupBy(a, records, query.Get("by"), query.Get("sum"))
		if err != nil {
			return err
		}
		answer = encode(a, groups, query.Get("sum") != "")
		return nil
	})

	_, bodyTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case bodyTooLarge || errors.Is(err, quarry.ErrLimit):
		http.Error(w, fmt.Sprintf("the request needs more than the limit of %d bytes", s.limit), http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		// Write keeps no reference to answer. If it fails, the client is gone.
		_, _ = w.Write(answer)
	}
}

// logEscape reports values that were still reachable after their arena was put
// back: a bug in a handler.
func (s *service) logEscape(e arena.Escape) {
	s.escapes.Add(1)
	var stack []string
	for _, frame := range e.Stack {
		stack = append(stack, fmt.Sprintf("%s (%s:%d)", frame.Function, frame.File, frame.Line))
	}
	s.log.Error("values outlived their request", "type", e.Type, "count", e.Count, "allocated", strings.Join(stack, " < "))
}
