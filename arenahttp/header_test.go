package arenahttp_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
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
					s.wantReused(t, true)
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
			s.wantReused(t, true)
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

func TestOuterMiddlewareSeesTheHeaderAsItWasLeft(t *testing.T) {
	shared := []string{"shared"}
	address := reflect.ValueOf(shared[0]).Pointer()
	long := strings.Repeat("long", 2000)
	want := http.Header{"Nil": nil, "Empty": {}, "Blank": {""}, "Shared": {"shared"}, "Long": {long}, "Changed": {"new"}}
	for i := range 200 {
		want.Set(fmt.Sprint("Many-", i), fmt.Sprint(i))
	}
	w := record(arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h["Nil"], h["Empty"], h["Blank"], h["Shared"] = nil, []string{}, []string{""}, shared
		h.Set("Long", dying(r, long))
		h.Set("Changed", "old")
		for i := range 200 {
			h.Set(dying(r, fmt.Sprint("Many-", i)), dying(r, fmt.Sprint(i)))
		}
		w.WriteHeader(http.StatusNoContent)
		h["Changed"][0] = dying(r, "new")
		for name := range h {
			_ = append(h[name], "must not reach a neighbour")
		}
	}), arenahttp.Options{}))
	if !reflect.DeepEqual(w.Header(), want) {
		t.Errorf("got %.20q", w.Header())
	}
	if reflect.ValueOf(shared[0]).Pointer() != address {
		t.Error("a list that responses share was written to")
	}
}

func TestHeadersOfAFullArenaArriveIntact(t *testing.T) {
	w := record(arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setDying(w.Header(), r, "Name", "value")
		a := arenaOf(r)
		a.Charge(int(limit - a.Stats().Used))
		w.WriteHeader(http.StatusCreated)
	}), arenahttp.Options{Pool: limitedPool()}))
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
	}), arenahttp.Options{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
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

func TestAtMostThreeAllocationsAreAdded(t *testing.T) {
	info, ok := debug.ReadBuildInfo()
	if arena.NewArena().Options().Checked || ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-gcflags"
	}) {
		t.Skip("this build allocates more")
	}
	const requests = 50 // AllocsPerRun rounds down, so each run is many requests
	for _, c := range []struct{ fields, size int }{{0, 0}, {3, 20}, {30, 20}, {3, 300}, {3, 2000}, {30, 200}, {200, 200}} {
		fields := http.Header{}
		for i := range c.fields {
			fields.Set(fmt.Sprint("Name-", i), strings.Repeat("v", c.size))
		}
		body, trailer := []byte("body"), []string{"trailer"}
		h := arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for name, values := range fields {
				w.Header()[name] = values
			}
			_, _ = w.Write(arena.SliceOf(arenaOf(r), body...))
			w.Header()[http.TrailerPrefix+"Late"] = trailer
		}), arenahttp.Options{OnDone: func(bool) {}})
		w, r := &quietWriter{header: http.Header{}}, httptest.NewRequest(http.MethodGet, "/", nil)
		for _, outer := range []http.Header{nil, fields} {
			got := testing.AllocsPerRun(2, func() {
				for range requests {
					clear(w.header)
					maps.Copy(w.header, outer)
					h.ServeHTTP(w, r)
				}
			}) / requests
			if got > 3 {
				t.Errorf("%d fields of %d bytes, %d set outside: %v allocations", c.fields, c.size, len(outer), got)
			}
			t.Logf("%d fields of %d bytes: %v allocations", c.fields, c.size, got)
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
	}), arenahttp.Options{})
	response := record(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(&switchingWriter{w, http.Header{}}, r)
	})).Result()
	wantField(t, response.Header, "Name", "value")
	wantField(t, response.Trailer, "Late", "late")
}
