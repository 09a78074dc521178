package arenahttp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func TestStatusDecidesWhetherMemoryIsReused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		values := make(chan *int, 1)
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			status, _ := strconv.Atoi(r.URL.Path[1:])
			values <- arena.NewFrom(arenaOf(r), status)
			w.WriteHeader(status)
		})
		for status, reused := range map[int]bool{
			200: true, 204: true, 304: true, 400: true, 407: true, 409: true, 413: true, 499: true,
			408: false, 500: false, 503: false, 599: false,
		} {
			if response, _ := s.get(t, fmt.Sprint("/", status)); response.StatusCode != status {
				t.Errorf("got status %d, want %d", response.StatusCode, status)
			}
			s.wantReused(t, reused)
			if v := <-values; !reused && *v != status {
				t.Errorf("after status %d the value is %d", status, *v)
			}
		}
	})
}

func TestCleanEndResetsTheArena(t *testing.T) {
	var a *arena.Arena
	record(arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		a = arenaOf(r)
		if dying(r, "used"); a.Stats().Used == 0 {
			t.Error("the request has no arena")
		}
	}), selected))
	if used := a.Stats().Used; used != 0 {
		t.Errorf("%d bytes are still in use", used)
	}
}

// straggle starts a goroutine that takes over the request's arena. Once resume
// is closed it allocates again, and sends the value that it was left with.
func straggle(r *http.Request, resume <-chan struct{}, saw chan<- string) {
	a, mine := arenaOf(r), dying(r, "mine")
	go func() {
		<-resume
		saw <- mine + arena.NewString(a, " too")
	}()
}

func TestStragglerKeepsItsArenaAfterAnUncleanEnd(t *testing.T) {
	ends := map[string]func(w http.ResponseWriter, r *http.Request, hangUp func()){
		"panic":  func(http.ResponseWriter, *http.Request, func()) { panic("broken") },
		"Goexit": func(http.ResponseWriter, *http.Request, func()) { runtime.Goexit() },
		"limit":  func(_ http.ResponseWriter, r *http.Request, _ func()) { exceedLimit(r) },
		"cancel": func(_ http.ResponseWriter, r *http.Request, hangUp func()) {
			hangUp()
			<-r.Context().Done()
		},
		"failed Write": func(w http.ResponseWriter, _ *http.Request, _ func()) {
			w.Header().Set("Content-Length", "1")
			w.(http.Flusher).Flush()
			_, _ = w.Write([]byte("too long"))
		},
		"failed WriteString": func(w http.ResponseWriter, _ *http.Request, _ func()) {
			w.Header().Set("Content-Length", "1")
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, "too long")
		},
		"500 after 200": func(w http.ResponseWriter, _ *http.Request, _ func()) {
			w.WriteHeader(http.StatusOK)
			w.WriteHeader(http.StatusInternalServerError)
		},
	}
	eachProtocol(t, func(t *testing.T, p protocol) {
		for name, end := range ends {
			t.Run(name, func(t *testing.T) {
				resume, saw := make(chan struct{}), make(chan string, 1)
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/other" {
						dying(r, "another request's")
						return
					}
					straggle(r, resume, saw)
					end(w, r, hangUp)
				})
				_, _, _ = fetch(s.Client(), s.request(t, "/").WithContext(ctx)) // most of these ends fail it
				s.wantReused(t, false)
				for range 5 {
					s.get(t, "/other")
					s.wantReused(t, true)
				}
				close(resume)
				if got := receive(t, saw); got != "mine too" {
					t.Errorf("the straggler saw %q", got)
				}
			})
		}
	})
}

func TestSlowHandlerKeepsItsArenaUnderTimeoutHandler(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for _, inside := range []bool{true, false} {
			resume, saw, done := make(chan struct{}), make(chan string, 1), make(chan bool, 10)
			o := arenahttp.Options{Pool: limitedPool(), Reuse: all, OnDone: func(reused bool) { done <- reused }}
			var slow http.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				mine := dying(r, "mine")
				<-resume
				saw <- mine + dying(r, " too")
			})
			if inside {
				slow = arenahttp.Handler(http.TimeoutHandler(slow, time.Millisecond, ""), o)
			} else {
				slow = http.TimeoutHandler(arenahttp.Handler(slow, o), time.Millisecond, "")
			}
			mux := http.NewServeMux()
			mux.Handle("/slow", slow)
			mux.Handle("/other", arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				dying(r, "another request's")
			}), arenahttp.Options{Pool: o.Pool, Reuse: all}))
			s := &server{Server: listen(t, p, mux), protocol: p, done: done}

			if response, _ := s.get(t, "/slow"); response.StatusCode != http.StatusServiceUnavailable {
				t.Errorf("got %s", response.Status)
			}
			for range 5 {
				s.get(t, "/other")
			}
			close(resume)
			if got := receive(t, saw); got != "mine too" {
				t.Errorf("with the timeout inside (%v), the slow handler saw %q", inside, got)
			}
			s.wantReused(t, false)
		}
	})
}

func TestHandlerThatCallsFreeKeepsItsValues(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		const requests = 20
		queue := make(chan *string, requests)
		s := serve(t, p, func(_ http.ResponseWriter, r *http.Request) {
			first := len(queue)%2 == 0
			if first {
				arenaOf(r).Free()
			}
			queue <- arena.NewFrom(arenaOf(r), dying(r, r.URL.Path))
			if !first {
				arenaOf(r).Free()
			}
		})
		for i := range requests {
			s.get(t, fmt.Sprint("/", i))
			s.wantReused(t, false)
		}
		runtime.GC()
		for i := range requests {
			if got := *<-queue; got != fmt.Sprint("/", i) {
				t.Errorf("request %d left %q", i, got)
			}
		}
	})
}

func TestOldContextNeverYieldsAnotherRequestsArena(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		var old []context.Context // OnDone orders the requests' uses of it
		s := serve(t, p, func(_ http.ResponseWriter, r *http.Request) {
			for i, ctx := range old {
				if arena.FromContext(ctx) != nil {
					t.Errorf("request %d's context has an arena during request %d", i, len(old))
				}
			}
			old = append(old, context.WithoutCancel(r.Context()))
		})
		for range 20 {
			s.get(t, "/")
			s.wantReused(t, true)
		}
	})
}

func TestLimitPanicBecomes413(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Content-Length", "1000")
			switch r.URL.Path {
			case "/hints":
				w.WriteHeader(http.StatusEarlyHints)
			case "/empty":
				_, _ = io.Copy(w, io.LimitReader(nil, 0))
			case "/reader":
				_, _ = io.Copy(w, readerFunc(func([]byte) (int, error) {
					exceedLimit(r)
					return 0, io.EOF
				}))
			case "/timeout":
				http.TimeoutHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { exceedLimit(r) }), time.Hour, "").ServeHTTP(w, r)
			}
			exceedLimit(r)
		})
		for _, path := range []string{"/", "/hints", "/empty", "/reader", "/timeout"} {
			if response, body := s.get(t, path); response.StatusCode != 413 || body != "Request Entity Too Large\n" {
				t.Errorf("%s: got %s, %q", path, response.Status, body)
			}
			s.wantReused(t, false)
		}
	})
}

func TestOnLimitGetsOnlyTheOuterHeadersAndNoArena(t *testing.T) {
	h := arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Cookie")
		w.Header().Set("Cache-Control", "max-age=3600")
		w.Header().Del("Outer")
		exceedLimit(r)
	}), arenahttp.Options{Pool: limitedPool(), OnLimit: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if arenaOf(r) != nil {
			t.Error("OnLimit has an arena")
		}
		w.WriteHeader(http.StatusInsufficientStorage)
	})})
	w := record(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Origin")
		w.Header().Set("Outer", "kept")
		h.ServeHTTP(w, r)
	}))
	if got := fmt.Sprint(w.Code, w.Result().Header); got != "507 map[Outer:[kept] Vary:[Origin]]" {
		t.Errorf("got %s", got)
	}
}

func TestLimitPanicAbortsAResponseThatHasBegun(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for name, begin := range map[string]func(http.ResponseWriter){
			"WriteHeader": func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK) },
			"Write":       func(w http.ResponseWriter) { _, _ = w.Write([]byte("half")) },
			"Flush":       func(w http.ResponseWriter) { w.(http.Flusher).Flush() },
			"Copy":        func(w http.ResponseWriter) { _, _ = io.Copy(w, io.LimitReader(strings.NewReader("half"), 4)) },
		} {
			s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
				begin(w)
				exceedLimit(r)
			})
			if response, body, err := fetch(s.Client(), s.request(t, "/")); err == nil {
				t.Errorf("after %s the client got a whole response: %s, %q", name, response.Status, body)
			}
			s.wantReused(t, false)
		}
	})
}

func TestOtherPanicsGoOn(t *testing.T) {
	for _, v := range []error{errors.New("broken"), http.ErrAbortHandler, quarry.ErrLimit} {
		for _, o := range []arenahttp.Options{{}, selected} {
			h := arenahttp.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(v) }), o)
			if got := testkit.Recovered(func() { record(h) }); got != any(v) {
				t.Errorf("got the panic %v, want %v", got, v)
			}
		}
	}
}

func TestBadArgumentsAreNamedAtOnce(t *testing.T) {
	negative := arenahttp.Options{Pool: &arena.Pool{Options: arena.Options{Limit: -1}}}
	for want, f := range map[string]func(){
		"nil http.Handler":       func() { arenahttp.Handler(nil, arenahttp.Options{}) },
		"Limit is negative (-1)": func() { arenahttp.Handler(http.NotFoundHandler(), negative) },
	} {
		if got := fmt.Sprint(testkit.Recovered(f)); !strings.Contains(got, want) {
			t.Errorf("got the panic %q, want %q", got, want)
		}
	}
}

// Only on HTTP/1.1: Go 1.27's HTTP/2 server leaves the files behind for any handler.
func TestServerRemovesUploadedFiles(t *testing.T) {
	names := make(chan string, 1)
	s := serve(t, 1, func(_ http.ResponseWriter, r *http.Request) {
		defer close(names)
		if err := r.ParseMultipartForm(1); err != nil {
			t.Error(err)
		} else if file, _, err := r.FormFile("upload"); err == nil {
			names <- file.(*os.File).Name()
			_ = file.Close()
		}
	})
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("upload", "a.txt") // a Buffer never fails
	fmt.Fprint(file, "more than one byte")
	_ = form.Close()
	response, err := s.Client().Post(s.URL, form.FormDataContentType(), &body)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	name, ok := <-names
	if !ok {
		t.Fatal("the upload was not stored")
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(name); err != nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s was left behind", name)
		}
	}
}
