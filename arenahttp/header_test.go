package arenahttp_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/goruntime"
)

// setDying sets a field whose name, values and list of values are in the arena.
func setDying(h http.Header, r *http.Request, name, value string) {
	h[dying(r, name)] = arena.SliceOf(arenaOf(r), dying(r, value), dying(r, "again"))
}

func wantField(t *testing.T, h http.Header, name, value string) {
	t.Helper()
	if got := h[name]; !slices.Equal(got, []string{value, "again"}) {
		t.Errorf("%s is %q, want %q, in %q", name, got, value, h)
	}
}

// beginnings are the ways in which a response's header comes to be written.
var beginnings = map[string]func(http.ResponseWriter){
	"return":      func(http.ResponseWriter) {},
	"WriteHeader": func(w http.ResponseWriter) { w.WriteHeader(http.StatusCreated) },
	"Write":       func(w http.ResponseWriter) { _, _ = w.Write([]byte("short")) },
	"long Write":  func(w http.ResponseWriter) { _, _ = w.Write(make([]byte, 1<<15)) },
	"WriteString": func(w http.ResponseWriter) { _, _ = io.WriteString(w, "short") },
	"Flush":       func(w http.ResponseWriter) { w.(http.Flusher).Flush() },
	"controller":  func(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() },
	"Copy":        func(w http.ResponseWriter) { _, _ = io.Copy(w, io.LimitReader(strings.NewReader("short"), 5)) },
}

func TestArenaStringsInHeadersAndTrailersArriveIntact(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for name, begin := range beginnings {
			t.Run(name, func(t *testing.T) {
				s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
					h, id := w.Header(), r.URL.Path[1:]
					setDying(h, r, "Name-"+id, "value "+id)
					h.Set("Trailer", dying(r, "Declared-"+id))
					begin(w)
					setDying(h, r, "Declared-"+id, "declared "+id)
					setDying(h, r, http.TrailerPrefix+"Late-"+id, "late "+id)
				})
				// Repeats make HTTP/2 look the strings up in its compression table.
				for _, id := range []string{"1", "2", "1", "3", "2"} {
					response, _ := s.get(t, "/"+id)
					s.wantReused(t, false)
					wantField(t, response.Header, "Name-"+id, "value "+id)
					wantField(t, response.Trailer, "Declared-"+id, "declared "+id)
					wantField(t, response.Trailer, "Late-"+id, "late "+id)
				}
			})
		}
	})
}

func TestArenaStringsInEarlyHintsArriveIntact(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			setDying(w.Header(), r, "Link", r.URL.Path)
			w.WriteHeader(http.StatusEarlyHints)
			setDying(w.Header(), r, "Final", r.URL.Path)
			w.WriteHeader(http.StatusOK)
		})
		for _, path := range []string{"/a", "/b", "/a", "/c", "/b"} {
			hints := make(chan http.Header, 1)
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
				Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
					hints <- http.Header(h)
					return nil
				},
			})
			response, _, err := fetch(s.Client(), s.request(t, path).WithContext(ctx))
			if err != nil {
				t.Fatal(err)
			}
			s.wantReused(t, false)
			wantField(t, receive(t, hints), "Link", path)
			wantField(t, response.Header, "Final", path)
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestHeaderThatTheBodysReaderSetsArrivesIntact(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(w, readerFunc(func(p []byte) (int, error) {
				setDying(w.Header(), r, "Checksum", "1234")
				return copy(p, "body"), io.EOF
			}))
		})
		response, _ := s.get(t, "/")
		wantField(t, response.Header, "Checksum", "1234")
	})
}

func TestAnyPartOfAHeaderInTheArenaRulesOutReuse(t *testing.T) {
	for name, set := range map[string]func(http.ResponseWriter, *http.Request){
		"none":  func(w http.ResponseWriter, r *http.Request) { w.Header().Set("A", arena.Concat(arenaOf(r), "b")) },
		"name":  func(w http.ResponseWriter, r *http.Request) { w.Header()[dying(r, "A")] = nil },
		"value": func(w http.ResponseWriter, r *http.Request) { w.Header()["A"] = []string{"b", dying(r, "c")} },
		"list":  func(w http.ResponseWriter, r *http.Request) { w.Header()["A"] = arena.SliceOf(arenaOf(r), "b") },
		"fork": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("A", arena.NewString(arenaOf(r).Fork(), "b"))
		},
		"sent and removed": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("A", dying(r, "b"))
			w.WriteHeader(http.StatusOK)
			w.Header().Del("A")
		},
		"hinted and removed": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("A", dying(r, "b"))
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Del("A")
		},
	} {
		record(arenahttp.Handler(http.HandlerFunc(set), arenahttp.Options{Reuse: all, OnDone: func(reused bool) {
			if reused != (name == "none") {
				t.Errorf("%s: reused is %v", name, reused)
			}
		}}))
	}
}

func TestRangeOverTheHeaderWhileWriting(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		const names = "ABCDEFGHIJKLMNOPQRST"
		s := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
			for _, name := range strings.Split(names, "") {
				w.Header().Set(name, dying(r, name))
			}
			for name := range w.Header() {
				_, _ = io.WriteString(w, name)
			}
		})
		for range 10 {
			if _, body := s.get(t, "/"); string(slices.Sorted(slices.Values([]byte(body)))) != names {
				t.Errorf("the handler saw %s", body)
			}
		}
	})
}

// A readingWriter goes on reading the header after a 1xx, as HTTP/2 does when the
// stream has been cancelled. Any write to the map is then a race.
type readingWriter struct {
	*httptest.ResponseRecorder
	stop    atomic.Bool
	reading sync.WaitGroup
}

func (w *readingWriter) WriteHeader(int) {
	w.reading.Go(func() {
		for h := w.Header(); !w.stop.Load(); runtime.Gosched() {
			h.Clone()
		}
	})
}

func (*readingWriter) Write(p []byte) (int, error) { return len(p), nil }

func TestTheLiveHeaderIsNeverWrittenTo(t *testing.T) {
	for _, overLimit := range []bool{false, true} {
		w := &readingWriter{ResponseRecorder: httptest.NewRecorder()}
		ctx, hangUp := context.WithCancel(t.Context())
		var list []string
		h := arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			setDying(w.Header(), r, "Link", "value")
			list = w.Header()["Link"]
			hangUp()
			if w.WriteHeader(http.StatusEarlyHints); overLimit {
				exceedLimit(r)
			}
			_, _ = w.Write([]byte("body"))
		}), arenahttp.Options{Pool: limitedPool(), Reuse: all})
		aborted := testkit.Recovered(func() { h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)) }) != nil
		w.stop.Store(true)
		w.reading.Wait()
		if now := w.Header()["Link"]; aborted != overLimit || len(now) == 0 || &now[0] != &list[0] {
			t.Errorf("over the limit: %v, aborted: %v, and the header is %q", overLimit, aborted, w.Header())
		}
	}
}

func TestHeadersOfAFullArenaArriveIntact(t *testing.T) {
	w := record(arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setDying(w.Header(), r, "Name", "value")
		a := arenaOf(r)
		a.Charge(int(limit - a.Stats().Used))
		w.WriteHeader(http.StatusCreated)
	}), arenahttp.Options{Pool: limitedPool(), Reuse: all}))
	wantField(t, w.Result().Header, "Name", "value")
}

type pusher struct {
	http.ResponseWriter
	target  string
	options *http.PushOptions
}

func (p *pusher) Push(target string, o *http.PushOptions) error {
	p.target, p.options = target, o
	return nil
}

func TestPushIsGivenCopies(t *testing.T) {
	w := &pusher{ResponseWriter: httptest.NewRecorder()}
	arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o := &http.PushOptions{Method: dying(r, "HEAD"), Header: http.Header{}}
		setDying(o.Header, r, "Name", "value")
		if err := w.(http.Pusher).Push(dying(r, "/style.css"), o); err != nil {
			t.Error(err)
		}
	}), selected).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.target != "/style.css" || w.options.Method != "HEAD" {
		t.Errorf("got %q %q", w.options.Method, w.target)
	}
	wantField(t, w.options.Header, "Name", "value")
}

// A quietWriter has the optional methods of HTTP/1, and allocates nothing.
type quietWriter struct {
	http.Flusher
	http.Hijacker
	io.ReaderFrom
	header http.Header
}

func (w *quietWriter) Header() http.Header       { return w.header }
func (*quietWriter) WriteHeader(int)             {}
func (*quietWriter) Write(p []byte) (int, error) { return len(p), nil }

func TestFewAllocationsAreAdded(t *testing.T) {
	info, ok := debug.ReadBuildInfo()
	if arena.NewArena().Options().Checked || ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-gcflags"
	}) {
		t.Skip("this build allocates more")
	}
	// Where goroutines are told apart by a traceback, that takes a buffer in Lend and in FromContext.
	tracebacks := 2 * testing.AllocsPerRun(10, func() { goruntime.Goroutine() })
	for _, n := range []int{0, 3, 200} {
		fields, body := http.Header{}, []byte("body")
		for i := range n {
			fields.Set(fmt.Sprint("Name-", i), "value")
		}
		route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			maps.Copy(w.Header(), fields)
			if a := arenaOf(r); a != nil {
				arena.SliceOf(a, body...)
			}
			_, _ = w.Write(body)
		})
		w, r := &quietWriter{header: http.Header{}}, httptest.NewRequest(http.MethodGet, "/", nil)
		for most, o := range map[float64]arenahttp.Options{0: {}, 4 + tracebacks: selected} {
			h := arenahttp.Handler(route, o)
			if got := testing.AllocsPerRun(100, func() {
				clear(w.header)
				h.ServeHTTP(w, r)
			}); got > most {
				t.Errorf("%d fields: %v allocations, want at most %v", n, got, most)
			}
		}
	}
}

// A switchingWriter has a header of its own until the status is written, as
// middleware does that may retry a request or replace its answer.
type switchingWriter struct {
	http.ResponseWriter
	pending http.Header
}

func (w *switchingWriter) Header() http.Header {
	if w.pending != nil {
		return w.pending
	}
	return w.ResponseWriter.Header()
}

func (w *switchingWriter) WriteHeader(status int) {
	maps.Copy(w.ResponseWriter.Header(), w.pending)
	w.pending = nil
	w.ResponseWriter.WriteHeader(status)
}

func TestTrailersArriveThroughAWriterThatSwitchesItsHeader(t *testing.T) {
	h := arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setDying(w.Header(), r, "Name", "value")
		w.WriteHeader(http.StatusOK)
		setDying(w.Header(), r, http.TrailerPrefix+"Late", "late")
	}), selected)
	response := record(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(&switchingWriter{w, http.Header{}}, r)
	})).Result()
	wantField(t, response.Header, "Name", "value")
	wantField(t, response.Trailer, "Late", "late")
}
