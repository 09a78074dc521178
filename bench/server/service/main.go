// Service is the server of package serverbench. Its one argument names an impl.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/bench/internal/loadtest/child"
)

// A decoder decodes a request's body into v.
type decoder func(r *http.Request, v any) error

func std(r *http.Request, v any) error { return json.NewDecoder(r.Body).Decode(v) }

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func stdTuned(r *http.Request, v any) error {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(r.Body); err != nil {
		return err
	}
	return json.Unmarshal(body.Bytes(), v)
}

func oneLine(r *http.Request, v any) error { return arenajson.NewDecoder(nil, r.Body).Decode(v) }

func inArena(r *http.Request, v any) error {
	return arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(v)
}

func main() {
	var reused atomic.Int64
	selecting := func(pool *arena.Pool) arenahttp.Options {
		return arenahttp.Options{Pool: pool, Reuse: func(*http.Request) bool { return true }, OnDone: func(ok bool) {
			if ok {
				reused.Add(1)
			}
		}}
	}
	var handler http.Handler
	switch impl := strings.Join(os.Args[1:], " "); impl {
	case "std":
		handler = routes(std)
	case "std-tuned":
		handler = routes(stdTuned)
	case "one-line":
		handler = routes(oneLine)
	case "default":
		handler = arenahttp.Handler(routes(inArena), arenahttp.Options{})
	case "limit":
		handler = arenahttp.Handler(routes(inArena), arenahttp.Options{Pool: &arena.Pool{Options: arena.Options{Limit: 32 << 20}}})
	case "watched":
		handler = arenahttp.Handler(routes(inArena), arenahttp.Options{Pool: &arena.Pool{CheckOneIn: 1000}})
	case "selected":
		handler = arenahttp.Handler(routes(inArena), selecting(nil))
	case "selected-watched":
		handler = arenahttp.Handler(routes(inArena), selecting(&arena.Pool{CheckOneIn: 1000}))
	default:
		log.Fatalf("no impl is named %q", impl)
	}
	child.Run(func(l net.Listener) error { return http.Serve(l, handler) }, reused.Load)
}
