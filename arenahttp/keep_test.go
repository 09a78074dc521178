package arenahttp_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
)

type order struct {
	ID    string
	Items []*item
}

type item struct{ Sizes []int }

func decode(r *http.Request) (o *order, err error) {
	return o, arenajson.NewDecoder(arenaOf(r), r.Body).Decode(&o)
}

func (o *order) String() string { return fmt.Sprint(o.ID, *o.Items[0]) }

func send(t *testing.T, c *http.Client, url string, id int) {
	body := fmt.Sprintf(`{"id":"%d","items":[{"sizes":[%[1]d]}]}`, id)
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)) // the URL is sound
	if response, text, err := fetch(c, r); err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestAnUnselectedHandlerMayKeepAnything(t *testing.T) {
	others := func(r *http.Request) bool { return r.URL.Path == "/other" }
	watch := func(p *arena.Pool) *arena.Pool {
		p.CheckOneIn, p.OnEscape = 2, func(arena.Escape) {}
		return p
	}
	for name, o := range map[string]arenahttp.Options{
		"defaults":             {},
		"pool":                 {Pool: new(arena.Pool)},
		"limit":                {Pool: limitedPool()},
		"watched":              {Pool: watch(new(arena.Pool))},
		"others selected":      {Reuse: others},
		"all of them together": {Pool: watch(limitedPool()), Reuse: others},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, p protocol) { testKeeping(t, p, o) })
		})
	}
}

func testKeeping(t *testing.T, p protocol, o arenahttp.Options) {
	const clients, each = 4, 10
	var store sync.Map
	var workers, senders sync.WaitGroup
	queue, over := make(chan *order, clients*each), make(chan struct{})
	check := func(o *order) {
		if o.String() != fmt.Sprintf("%s{[%[1]s]}", o.ID) {
			t.Errorf("an order has become %v", o)
		}
	}
	s := listen(t, p, arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, err := decode(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if a := arenaOf(r); r.URL.Path != "/other" {
			store.Store(o.ID, o)
			queue <- o
			workers.Go(func() { // takes the arena over, and goes on allocating
				early := arena.NewFrom(a, *o)
				<-over
				check(early)
				check(arena.NewFrom(a, *o))
			})
		}
	}), o))
	for c := range clients {
		senders.Go(func() {
			for i := range each {
				send(t, s.Client(), s.URL, c*each+i)
				send(t, s.Client(), s.URL+"/other", -1)
			}
		})
	}
	senders.Wait()
	s.Close() // waits for the handlers
	runtime.GC()
	close(over)
	workers.Wait()
	for id := range clients * each {
		stored, _ := store.Load(fmt.Sprint(id))
		check(stored.(*order))
		check(<-queue)
	}
}

func TestOnlyALimitOrAWatchGivesAnUnselectedRequestAnArena(t *testing.T) {
	for pool, want := range map[*arena.Pool]bool{nil: false, {}: false, limitedPool(): true, {CheckOneIn: 1}: true} {
		record(arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if got := arenaOf(r) != nil; got != want {
				t.Errorf("with the pool %+v the request has an arena: %v", pool, got)
			}
		}), arenahttp.Options{Pool: pool, OnDone: func(reused bool) {
			if reused {
				t.Error("an unselected request was reused")
			}
		}}))
	}
}

func TestARequestWithNoArenaReachesTheHandlerAsItCame(t *testing.T) {
	if arena.NewArena().Options().Checked {
		t.Skip("a checked pool explains the faults of every request")
	}
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	same := false
	arenahttp.Handler(http.HandlerFunc(func(innerW http.ResponseWriter, innerR *http.Request) {
		same = innerW == w && innerR == r
	}), arenahttp.Options{}).ServeHTTP(w, r)
	if !same {
		t.Error("the handler got another writer or request")
	}
}

// As under h2c, or for the messages of a WebSocket.
func TestAHijackedRequestsContextGivesNoArena(t *testing.T) {
	s := serve(t, 1, func(w http.ResponseWriter, r *http.Request) {
		before := dying(r, "HTTP/1.1 204 No Content\r\n\r\n")
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.Close() }()
		var streams sync.WaitGroup
		streams.Go(func() { exceedLimit(r) })
		exceedLimit(r)
		streams.Wait()
		fmt.Fprint(conn, before)
	})
	if response, _ := s.get(t, "/"); response.StatusCode != http.StatusNoContent {
		t.Errorf("got %s", response.Status)
	}
	s.wantReused(t, false)
}

// As gRPC's ServeHTTP does after a deadline.
func TestAHandlerLeftRunningUnderStatus200KeepsItsValues(t *testing.T) {
	resume, saw := make(chan struct{}), make(chan string)
	s := serve(t, 2, func(_ http.ResponseWriter, r *http.Request) {
		begun := make(chan struct{})
		go func() {
			mine := dying(r, "mine")
			close(begun)
			<-resume
			saw <- mine + dying(r, " too")
		}()
		<-begun
	})
	s.get(t, "/")
	s.wantReused(t, false)
	if close(resume); receive(t, saw) != "mine too" {
		t.Error("the values changed")
	}
}

func TestAKeptContextHoldsNoArena(t *testing.T) {
	var ctx context.Context
	var a weak.Pointer[arena.Arena]
	record(arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, a = r.Context(), weak.Make(arenaOf(r))
		w.WriteHeader(http.StatusServiceUnavailable)
	}), selected))
	if runtime.GC(); a.Value() != nil || arena.FromContext(ctx) != nil {
		t.Error("the context still has its arena")
	}
}

// Each request has a Handler of its own here, as under echo.WrapMiddleware.
func TestAWaitingRequestLeavesTheWarmArenaToOthers(t *testing.T) {
	if arena.NewArena().Options().Checked {
		t.Skip("a checked arena reuses nothing")
	}
	const rounds = 40 // a sync.Pool drops some of what it is given
	arenas := map[*arena.Arena]bool{}
	var wait func(n int)
	wait = func(n int) {
		record(arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arenas[arenaOf(r)] = true }), selected))
		if n > 0 {
			record(arenahttp.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { wait(n - 1) }), selected))
		}
	}
	if wait(rounds); len(arenas) > rounds*3/4 {
		t.Errorf("%d requests took %d arenas", rounds, len(arenas))
	}
}

// The small request may be an event stream or a long poll, and wait for hours.
func TestASmallRequestDoesNotHoldALargeOnesArena(t *testing.T) {
	var held int64
	h := arenahttp.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n := int(r.ContentLength)
		arena.MakeSlice[byte](arenaOf(r), n, n)
		held = arenaOf(r).Stats().Held
	}), arenahttp.Options{Pool: new(arena.Pool), Reuse: all})
	for range 5 {
		for _, size := range []int{470_000, 10} {
			h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size))))
		}
		if held > 64<<10 { // a checked arena takes a page
			t.Errorf("a request of 10 bytes holds %d", held)
		}
	}
}

func TestAnArenaThatIsLeftToAGoroutineIsNotTouched(t *testing.T) {
	for _, free := range []bool{false, true} {
		var straggler sync.WaitGroup
		record(arenahttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			a := arenaOf(r)
			if w.Header().Set("Name", "value"); free {
				a.Free()
			} else {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			straggler.Go(func() { // a look at the arena would be a race
				if arena.MakeSlice[byte](a, 1<<15, 1<<15); a.Stats().Used != 1<<15 {
					t.Errorf("the arena has %+v", a.Stats())
				}
			})
		}), selected))
		straggler.Wait()
	}
}
