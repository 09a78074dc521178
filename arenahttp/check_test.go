package arenahttp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/internal/osmem"
)

func checkedPool(reports chan<- arena.Escape) *arena.Pool {
	return &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(e arena.Escape) { reports <- e }}
}

func TestACheckedPoolReportsJustTheRoutesThatKeep(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		var store sync.Map
		queue, over := make(chan *item, 1), make(chan struct{})
		defer close(over)
		routes := []struct {
			name, keeps string
			handle      func(http.ResponseWriter, *http.Request, *order)
		}{
			{"store", "order.Items", func(_ http.ResponseWriter, _ *http.Request, o *order) { store.Store(1, o.Items) }},
			{"queue", "order.Items", func(_ http.ResponseWriter, _ *http.Request, o *order) { queue <- o.Items[0] }},
			{"goroutine", "item.Sizes", func(_ http.ResponseWriter, _ *http.Request, o *order) {
				go func(sizes []int) {
					<-over
					runtime.KeepAlive(sizes)
				}(o.Items[0].Sizes)
			}},
			{"string", "", func(_ http.ResponseWriter, _ *http.Request, o *order) { store.Store(2, o.ID) }},
			{"detach", "", func(_ http.ResponseWriter, r *http.Request, o *order) { store.Store(3, arena.Detach(arenaOf(r), o)) }},
			{"free", "", func(_ http.ResponseWriter, r *http.Request, o *order) {
				arenaOf(r).Free()
				store.Store(4, o)
			}},
			{"encode", "", func(w http.ResponseWriter, _ *http.Request, o *order) { _ = json.NewEncoder(w).Encode(o) }},
			{"header", "", func(w http.ResponseWriter, r *http.Request, o *order) { w.Header().Set("Id", dying(r, o.ID)) }},
			{"long", "", func(w http.ResponseWriter, r *http.Request, _ *order) {
				_, _ = w.Write(arena.MakeSlice[byte](arenaOf(r), 1<<17, 1<<17))
			}},
		}
		mux, reports, done := http.NewServeMux(), make(chan arena.Escape, 10), make(chan bool, 1)
		for _, route := range routes {
			mux.HandleFunc("POST /"+route.name+"/{id}", func(w http.ResponseWriter, r *http.Request) {
				o, _ := decode(r) // send's bodies are sound
				route.handle(w, r, o)
			})
		}
		pool := checkedPool(reports)
		s := listen(t, p, arenahttp.Handler(mux, arenahttp.Options{Pool: pool, Reuse: all, OnDone: func(reused bool) { done <- reused }}))
		for _, route := range routes {
			send(t, s.Client(), s.URL+"/"+route.name+"/7", 7)
			receive(t, done)
			name, got := "POST /"+route.name+"/{id}", ""
			for len(reports) > 0 {
				e := <-reports
				if got += e.Field; e.Request != name || !strings.HasSuffix(e.Stack[0].Function, ".decode") {
					t.Errorf("%s: got %v", name, e)
				}
			}
			if stats := pool.Routes()[name]; got != route.keeps || stats.Watched != 1 || stats.Kept != int64(min(len(got), 1)) {
				t.Errorf("%s keeps %q, and is counted as %+v", name, got, stats)
			}
		}
	})
}

func TestAStaleReadInAnUnselectedRequestIsExplained(t *testing.T) {
	if !osmem.CanProtect {
		t.Skip("there is no memory protection")
	}
	var kept []byte
	mux := http.NewServeMux()
	mux.HandleFunc("POST /note", func(_ http.ResponseWriter, r *http.Request) { kept = arena.MakeSlice[byte](arenaOf(r), 8, 8) })
	mux.HandleFunc("GET /note", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, kept[0]) })
	h := arenahttp.Handler(mux, arenahttp.Options{
		Pool:  checkedPool(make(chan arena.Escape, 1)),
		Reuse: func(r *http.Request) bool { return r.Method == http.MethodPost },
	})
	h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/note", nil))
	testkit.WantPanic(t, "in GET /note. Quarry had released it:\narena: POST /note keeps", func() {
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/note", nil))
	})
}

func TestRequestsAreNamedByPatternOrElseByPath(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/any/{id}", http.NotFoundHandler())
	pool := &arena.Pool{CheckOneIn: 1}
	h := arenahttp.Handler(mux, arenahttp.Options{Pool: pool})
	for _, target := range []string{"/any/1", "/any/2", "/forged%0Aline?secret=1"} {
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, target, nil))
	}
	if got := fmt.Sprint(pool.Routes()); got != "map[PUT /any/{id}:{2 0} PUT /forged%0Aline:{1 0}]" {
		t.Errorf("got %s", got)
	}
}
