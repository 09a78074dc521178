package arenahttp_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/arenahttp"
)

// asWithoutHandler wants observe to give the same text with no middleware as with
// Handler in each of its ways.
func asWithoutHandler(t *testing.T, want string, observe func(wrap func(http.Handler) http.Handler) string) {
	t.Helper()
	if got := observe(func(h http.Handler) http.Handler { return h }); got != want {
		t.Fatalf("net/http alone gives %q, want %q", got, want)
	}
	for name, o := range map[string]arenahttp.Options{"defaults": {}, "limit": {Pool: limitedPool()}, "selected": selected} {
		if got := observe(func(h http.Handler) http.Handler { return arenahttp.Handler(h, o) }); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOuterMiddlewareSeesWhatTheHandlerDidToTheRequest(t *testing.T) {
	asWithoutHandler(t, "POST /items/{id} 7 set map[a:[1] b:[2]] map[b:[2]] proxy true", func(wrap func(http.Handler) http.Handler) string {
		mux := http.NewServeMux()
		mux.HandleFunc("POST /items/{id}", func(_ http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm() // the form is sound
			r.SetPathValue("other", "set")
			r.RemoteAddr = "proxy"
		})
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/items/7?a=1", strings.NewReader("b=2"))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		sameContext := make(chan bool)
		go func() { sameContext <- r.Context() == t.Context() }() // a field that stays is not written to
		wrap(mux).ServeHTTP(httptest.NewRecorder(), r)
		runtime.GC()
		return strings.TrimSpace(fmt.Sprintln(r.Pattern, r.PathValue("id"), r.PathValue("other"), r.Form, r.PostForm, r.RemoteAddr, <-sameContext))
	})
}

func TestUndeclaredRequestTrailersArrive(t *testing.T) {
	asWithoutHandler(t, "map[Sum:[12]]", func(wrap func(http.Handler) http.Handler) string {
		seen := make(chan string, 1)
		s := listen(t, 1, wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // a failure leaves no trailer
			seen <- fmt.Sprint(r.Trailer)
		})))
		conn, err := net.Dial("tcp", s.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\nSum: 12\r\n\r\n")
		return receive(t, seen)
	})
}

func TestCopyFromASourceThatStallsSendsItsStart(t *testing.T) {
	asWithoutHandler(t, "first\n", func(wrap func(http.Handler) http.Handler) string {
		seen := make(chan struct{})
		defer close(seen)
		s := listen(t, 1, wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			stall := readerFunc(func([]byte) (int, error) {
				<-seen
				return 0, io.EOF
			})
			_, _ = io.Copy(w, struct{ io.Reader }{io.MultiReader(strings.NewReader("first\n"+strings.Repeat("x", 600)), stall)})
		})))
		s.Client().Timeout = time.Minute
		response, err := s.Client().Get(s.URL)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		line, _ := bufio.NewReader(response.Body).ReadString('\n') // a failure shows in the line
		return line
	})
}

// WebSocket libraries look for Hijack like this, before they send status 101.
func TestAProbeFindsNoHijackUnderTimeoutHandler(t *testing.T) {
	asWithoutHandler(t, "false", func(wrap func(http.Handler) http.Handler) string {
		return record(http.TimeoutHandler(wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for inner := w; ; {
				_, found := inner.(http.Hijacker)
				wrapper, ok := inner.(interface{ Unwrap() http.ResponseWriter })
				if found || !ok {
					fmt.Fprint(w, found)
					return
				}
				inner = wrapper.Unwrap()
			}
		})), time.Hour, "")).Body.String()
	})
}
