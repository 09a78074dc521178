package arenahttp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/quarry/quarry/arenahttp"
)

// A spy lists the calls of its optional methods.
type spy struct{ calls string }

func (s *spy) Flush() { s.calls += "F" }

func (s *spy) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	s.calls += "H"
	return nil, nil, nil
}

func (s *spy) ReadFrom(io.Reader) (int64, error) {
	s.calls += "R"
	return 0, nil
}

func TestWriterHasJustTheOptionalMethodsOfTheServers(t *testing.T) {
	type (
		W = http.ResponseWriter
		F = http.Flusher
		H = http.Hijacker
		R = io.ReaderFrom
	)
	type (
		wf interface {
			W
			F
		}
		wh interface {
			W
			H
		}
		wr interface {
			W
			R
		}
	)
	s := new(spy)
	all := struct {
		W
		*spy
	}{httptest.NewRecorder(), s}
	for want, w := range map[string]W{
		"":  struct{ W }{all},
		"F": struct{ wf }{all},
		"H": struct{ wh }{all},
		"R": struct{ wr }{all},
		"FH": struct {
			wf
			H
		}{all, s},
		"FR": struct {
			wf
			R
		}{all, s},
		"HR": struct {
			wh
			R
		}{all, s},
		"FHR": all,
	} {
		s.calls = ""
		has := ""
		arenahttp.Handler(http.HandlerFunc(func(w W, _ *http.Request) {
			if f, ok := w.(F); ok {
				has += "F"
				f.Flush()
			}
			if h, ok := w.(H); ok {
				has += "H"
				_, _, _ = h.Hijack()
			}
			if r, ok := w.(R); ok {
				has += "R"
				_, _ = r.ReadFrom(strings.NewReader(strings.Repeat("x", 4096)))
			}
		}), selected).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		if has != want || s.calls != want {
			t.Errorf("the writer has %q and passed on %q, want %q", has, s.calls, want)
		}
	}
}

func TestControllerAndAssertionsGiveWhatTheyDoWithoutHandler(t *testing.T) {
	probe := func(w http.ResponseWriter, _ *http.Request) {
		_, f := w.(http.Flusher)
		_, h := w.(http.Hijacker)
		_, r := w.(io.ReaderFrom)
		c, later := http.NewResponseController(w), time.Now().Add(time.Hour)
		fmt.Fprintln(w, f, h, r, c.SetReadDeadline(later), c.SetWriteDeadline(later), c.EnableFullDuplex(), c.Flush())
		if !h {
			_, _, err := c.Hijack()
			fmt.Fprintln(w, err)
		}
	}
	eachProtocol(t, func(t *testing.T, p protocol) {
		_, want := (&server{Server: listen(t, p, http.HandlerFunc(probe)), protocol: p}).get(t, "/")
		s := serve(t, p, probe)
		if _, got := s.get(t, "/"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		s.wantReused(t, true)
	})
}

func TestFlushReachesTheClientBeforeTheHandlerReturns(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		seen := make(chan struct{})
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, dying(r, "first"))
			w.(http.Flusher).Flush()
			<-seen
		})
		response, err := s.Client().Do(s.request(t, "/"))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "first\n" {
			t.Errorf("got %q, %v", line, err)
		}
		close(seen)
		s.wantReused(t, true)
	})
}

// unwrapOnly is middleware's writer that leaves all else to the controller.
type unwrapOnly struct{ http.ResponseWriter }

func (w unwrapOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestHijackDropsTheArena(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		done, resume := make(chan bool, 1), make(chan struct{})
		h := arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				t.Error(err)
				return
			}
			reply := dying(r, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nmine")
			go func() {
				<-resume
				fmt.Fprint(conn, reply)
				_ = conn.Close()
			}()
		}), arenahttp.Options{Reuse: all, OnDone: func(reused bool) {
			done <- reused
			close(resume)
		}})
		s := &server{protocol: 1, done: done, Server: listen(t, 1, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hidden {
				w = unwrapOnly{w}
			}
			h.ServeHTTP(w, r)
		}))}
		if _, body := s.get(t, "/"); body != "mine" {
			t.Errorf("got %q", body)
		}
		s.wantReused(t, false)
	}
}

func TestFilesAreServedAndAFailedCopyDropsTheArena(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		path, text := filepath.Join(t.TempDir(), "file"), strings.Repeat("0123456789", 10_000)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/file" {
				http.ServeFile(w, r, path)
			} else {
				_, _ = w.(io.ReaderFrom).ReadFrom(iotest.ErrReader(errors.New("broken")))
			}
		})
		if _, body := s.get(t, "/file"); body != text {
			t.Errorf("got %d bytes, which are not the file's %d", len(body), len(text))
		}
		s.wantReused(t, true)
		if p == 1 {
			s.get(t, "/broken")
			s.wantReused(t, false)
		}
	})
}

func TestReadFromCopiesSourcesOfEverySize(t *testing.T) {
	text := "<html>" + strings.Repeat("0123456789", 500)
	s := serve(t, 1, func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		if n, err := w.(io.ReaderFrom).ReadFrom(iotest.HalfReader(strings.NewReader(text[:size]))); n != int64(size) || err != nil {
			t.Errorf("copied %d of %d bytes: %v", n, size, err)
		}
	})
	for _, size := range []int{6, 511, 512, 513, 1024, 1025, len(text)} {
		response, body := s.get(t, "/"+strconv.Itoa(size))
		if kind := response.Header.Get("Content-Type"); body != text[:size] || !strings.HasPrefix(kind, "text/html") {
			t.Errorf("got %d of %d bytes, as %q", len(body), size, kind)
		}
		s.wantReused(t, true)
	}
}

type failingFlusher struct{ http.ResponseWriter }

func (failingFlusher) Flush()            {}
func (failingFlusher) FlushError() error { return io.ErrClosedPipe }

func TestFailedFlushDropsTheArena(t *testing.T) {
	reused := true
	arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
	}), arenahttp.Options{Reuse: all, OnDone: func(r bool) { reused = r }}).
		ServeHTTP(failingFlusher{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, "/", nil))
	if reused {
		t.Error("the arena was reused")
	}
}

func TestWhatIsNotSupportedBeginsNoResponse(t *testing.T) {
	w := httptest.NewRecorder()
	arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := http.NewResponseController(w)
		_, _, hijackErr := c.Hijack()
		for _, err := range []error{hijackErr, c.Flush(), w.(http.Pusher).Push("/", nil)} {
			if !errors.Is(err, http.ErrNotSupported) {
				t.Errorf("got %v", err)
			}
		}
		exceedLimit(r)
	}), arenahttp.Options{Pool: limitedPool()}).ServeHTTP(struct{ http.ResponseWriter }{w}, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got status %d", w.Code)
	}
}

func TestCloseNotifyTellsOfAClientThatHasGone(t *testing.T) {
	wait := func(hangUp func()) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			closed := w.(interface{ CloseNotify() <-chan bool }).CloseNotify()
			hangUp()
			select {
			case <-closed:
			case <-time.After(time.Minute):
				t.Error("no notice came")
			}
		}
	}
	ctx, hangUp := context.WithCancel(t.Context())
	arenahttp.Handler(wait(hangUp), selected).
		ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	eachProtocol(t, func(t *testing.T, p protocol) {
		ctx, hangUp := context.WithCancel(t.Context())
		s := serve(t, p, wait(hangUp))
		_, _, _ = fetch(s.Client(), s.request(t, "/").WithContext(ctx)) // fails, being cancelled
		receive(t, s.done)
	})
}
