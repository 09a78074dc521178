package arenahttp_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
)

const limit = 64 << 10

// limitedPool lets tests keep values on purpose, even under the tag quarrycheck.
func limitedPool() *arena.Pool {
	return &arena.Pool{Options: arena.Options{Limit: limit}, OnEscape: func(arena.Escape) {}}
}

func all(*http.Request) bool { return true }

// selected reuses the memory of every request.
var selected = arenahttp.Options{Reuse: all}

// A protocol is a version of HTTP, by its major number.
type protocol int

func eachProtocol(t *testing.T, test func(*testing.T, protocol)) {
	t.Run("HTTP1", func(t *testing.T) { test(t, 1) })
	t.Run("HTTP2", func(t *testing.T) { test(t, 2) })
}

// listen serves h on loopback until t ends. The server's Client speaks only p.
func listen(t *testing.T, p protocol, h http.Handler) *httptest.Server {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("needs sockets")
	}
	var protocols http.Protocols
	protocols.SetHTTP1(p == 1)
	protocols.SetUnencryptedHTTP2(p == 2)
	s := httptest.NewUnstartedServer(h)
	s.Config.Protocols = &protocols
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Start()
	t.Cleanup(s.Close)
	s.Client().Transport.(*http.Transport).Protocols = &protocols
	return s
}

// A server is a real one, whose requests are all selected.
type server struct {
	*httptest.Server
	protocol protocol
	pool     *arena.Pool
	done     chan bool // what OnDone was given
}

func serve(t *testing.T, p protocol, h http.HandlerFunc) *server {
	t.Helper()
	s := &server{protocol: p, pool: limitedPool(), done: make(chan bool, 100)}
	s.Server = listen(t, p, arenahttp.Handler(h, arenahttp.Options{Pool: s.pool, Reuse: all, OnDone: func(reused bool) { s.done <- reused }}))
	return s
}

// get returns a response whose body has been read, and the body.
func (s *server) get(t *testing.T, path string) (*http.Response, string) {
	t.Helper()
	response, body, err := fetch(s.Client(), s.request(t, path))
	if err != nil {
		t.Fatal(err)
	}
	if response.ProtoMajor != int(s.protocol) {
		t.Fatalf("spoke %s", response.Proto)
	}
	return response, body
}

func (s *server) request(t *testing.T, path string) *http.Request {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func fetch(c *http.Client, r *http.Request) (*http.Response, string, error) {
	response, err := c.Do(r)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return response, string(body), err
}

func (s *server) wantReused(t *testing.T, want bool) {
	t.Helper()
	if got := receive(t, s.done); got != want {
		t.Errorf("OnDone(%v), want %v", got, want)
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func arenaOf(r *http.Request) *arena.Arena { return arena.FromContext(r.Context()) }

// dying returns s as a string that dies with the request's arena.
func dying(r *http.Request, s string) string { return arena.NewString(arenaOf(r), s) }

func exceedLimit(r *http.Request) { dying(r, strings.Repeat("x", limit+1)) }

// record runs one request with no server.
func record(h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w
}
