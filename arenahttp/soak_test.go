package arenahttp_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// fates are the ways in which a request of the mixed load ends.
var fates = []string{"clean", "clean", "clean", "fork", "fan", "header", "free", "error", "panic", "limit", "cancel", "timeout"}

// A mixedLoad is one round of requests. Each fills its arena with its own name,
// and whoever may still read the arena afterwards checks that the name is there.
type mixedLoad struct {
	t               *testing.T
	hangUps         sync.Map      // by name, the functions that cancel requests
	over            chan struct{} // closed when all clients are done
	handlers        sync.WaitGroup
	reused, dropped atomic.Int64
}

type link struct {
	name string
	next *link
}

func chain(a *arena.Arena, name string) (head *link) {
	for range 1 + len(name)%7*20 {
		head = arena.NewFrom(a, link{arena.NewString(a, name), head})
	}
	return head
}

func (m *mixedLoad) check(head *link, name string) {
	for l := head; l != nil; l = l.next {
		if l.name != name {
			m.t.Errorf("request %s saw %q", name, l.name)
			return
		}
	}
}

func (m *mixedLoad) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a, name := arenaOf(r), r.URL.RawQuery
	head := chain(a, name)
	outlive := func(a *arena.Arena) {
		m.handlers.Go(func() {
			<-m.over
			m.check(head, name)
			m.check(chain(a, name), name)
		})
	}
	w.Header().Set("Name", name)
	switch r.URL.Path[1:] {
	case "fork":
		ctx, forked := arena.NewContext(r.Context(), a.Fork()), make(chan *link)
		go func() { forked <- chain(arena.FromContext(ctx), name) }()
		m.check(chain(a, name), name)
		head = <-forked
	case "fan":
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() { m.check(chain(arenaOf(r), name), name) })
		}
		workers.Wait()
	case "header":
		w.Header().Set("Name", head.name)
	case "free":
		outlive(arena.NewArena())
		a.Free()
	case "error":
		outlive(a)
		w.WriteHeader(http.StatusBadGateway)
	case "panic":
		outlive(a)
		panic(http.ErrAbortHandler)
	case "limit":
		outlive(a)
		exceedLimit(r)
	case "cancel":
		outlive(a)
		hangUp, _ := m.hangUps.Load(name)
		hangUp.(context.CancelFunc)()
		<-r.Context().Done()
	case "timeout":
		m.handlers.Add(1)
		http.TimeoutHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			defer m.handlers.Done()
			<-m.over
			m.check(head, name)
			m.check(chain(arenaOf(r), name), name)
		}), 0, name).ServeHTTP(w, r)
		return
	}
	m.check(head, name)
	_, _ = io.WriteString(w, head.name)
}

// send makes one request, and reports whether its arena should be reused.
func (m *mixedLoad) send(c *http.Client, url, fate, name string) (reused bool) {
	ctx, hangUp := context.WithCancel(m.t.Context())
	defer hangUp()
	m.hangUps.Store(name, hangUp)
	// A POST, because the client would repeat a GET whose connection broke.
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/"+fate+"?"+name, nil)
	if err != nil {
		m.t.Error(err)
		return false
	}
	response, body, err := fetch(c, r)
	status := map[string]int{"clean": 200, "fork": 200, "fan": 200, "header": 200, "free": 200, "error": 502, "limit": 413, "timeout": 503}[fate]
	switch {
	case (err != nil) != (status == 0):
		m.t.Errorf("%s %s: got the error %v", fate, name, err)
	case err != nil:
	case response.StatusCode != status, status != 413 && (body != name || response.Header.Get("Name") != name):
		m.t.Errorf("%s %s: got %s, %q, %q", fate, name, response.Status, response.Header, body)
	}
	return fate == "clean" || fate == "fork"
}

func runMixedLoad(t *testing.T, p protocol, seed uint64, requests int) {
	const clients = 6
	m := &mixedLoad{t: t, over: make(chan struct{})}
	pool := &arena.Pool{Options: arena.Options{Limit: limit}}
	m.handlers.Add(clients * requests)
	s := listen(t, p, arenahttp.Handler(m, arenahttp.Options{Pool: pool, Reuse: all, OnDone: func(reused bool) {
		defer m.handlers.Done()
		if reused {
			m.reused.Add(1)
		} else {
			m.dropped.Add(1)
		}
	}}))
	var sending sync.WaitGroup
	var clean atomic.Int64
	for client := range uint64(clients) {
		sending.Go(func() {
			// A transport for each client: one that is shared may pass a request's
			// cancellation on to another that took over its connection.
			transport := s.Client().Transport.(*http.Transport).Clone()
			defer transport.CloseIdleConnections()
			c, random := &http.Client{Transport: transport}, rand.New(rand.NewPCG(seed, client))
			for i := range requests {
				name := fmt.Sprint(client, "-", i, strings.Repeat("x", random.IntN(20)))
				if m.send(c, s.URL, fates[random.IntN(len(fates))], name) {
					clean.Add(1)
				}
				if random.IntN(40) == 0 {
					runtime.GC()
				}
			}
		})
	}
	sending.Wait()
	close(m.over)
	if t.Failed() {
		return // a request may not have reached its handler
	}
	m.handlers.Wait()
	if m.reused.Load() != clean.Load() {
		t.Errorf("%d arenas were reused and %d dropped, after %d clean ends", m.reused.Load(), m.dropped.Load(), clean.Load())
	}
}

func TestMixedLoadUnderGC(t *testing.T) {
	requests := 100
	if testing.Short() {
		requests = 20
	}
	for seed := range testkit.Seeds(t, 1) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, p protocol) { runMixedLoad(t, p, seed, requests) })
		})
	}
}
