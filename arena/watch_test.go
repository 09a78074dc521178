package arena_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/internal/dev/testkit"
)

type (
	invoice struct {
		lines []*line
		note  *[32]byte
	}
	line struct{ tags []int }
)

// decodeInvoice names its fields as a decoder does.
func decodeInvoice(a *arena.Arena) (v *invoice) {
	field := func(name string, decode func()) {
		if decodekit.Tracks(a) {
			decodekit.EnterField(a, name)
			defer decodekit.LeaveField(a)
		}
		decode()
	}
	field("", func() {
		v = new(invoice)
		field("invoice.note", func() { v.note = arena.New[[32]byte](a) })
		field("invoice.lines", func() {
			for range 3 {
				l := arena.New[line](a)
				field("line.tags", func() { l.tags = arena.MakeSlice[int](a, 4, 4) })
				v.lines = arena.Append(a, v.lines, l)
			}
		})
	})
	return v
}

// serveOnce runs one clean request, and returns what the handler keeps.
//
//go:noinline
func serveOnce(p *arena.Pool, name string, selected bool, handler func(*arena.Loan, *invoice) any) any {
	l := p.Lend(context.Background(), route(name), selected)
	kept := handler(l, decodeInvoice(arena.FromContext(l)))
	l.End(true)
	return kept
}

// awaitRoute collects garbage until n requests of a route have been counted.
func awaitRoute(t *testing.T, p *arena.Pool, name string, n int64) arena.RouteStats {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); p.Routes()[name].Watched < n; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("got %v", p.Routes())
		}
	}
	return p.Routes()[name]
}

func TestAReportNamesTheRequestAndTheOutermostField(t *testing.T) {
	for name, c := range map[string]struct {
		handler func(*arena.Loan, *invoice) any
		want    []string
	}{
		"nothing":  {func(*arena.Loan, *invoice) any { return nil }, nil},
		"list":     {func(_ *arena.Loan, v *invoice) any { return v.lines }, []string{"invoice.lines: 1 value of type []*arena_test.line is"}},
		"element":  {func(_ *arena.Loan, v *invoice) any { return v.lines[1] }, []string{"invoice.lines: 1 value of type arena_test.line is"}},
		"inner":    {func(_ *arena.Loan, v *invoice) any { return v.lines[1].tags }, []string{"line.tags: 1 value of type []int is"}},
		"whole":    {func(_ *arena.Loan, v *invoice) any { return v }, []string{"invoice.note: 1", "invoice.lines: 1"}},
		"own":      {func(l *arena.Loan, _ *invoice) any { return arena.New[node](l.Arena().Fork()) }, []string{"a value: 1 value of type arena_test.node is"}},
		"detached": {func(l *arena.Loan, v *invoice) any { return arena.Detach(l.Arena(), v) }, nil},
		"freed elsewhere": {func(l *arena.Loan, v *invoice) any {
			elsewhere(l).Free()
			return v
		}, nil},
		"freed": {func(l *arena.Loan, v *invoice) any {
			l.Arena().Free()
			return []any{v, decodeInvoice(l.Arena())}
		}, nil},
		"spared": {func(l *arena.Loan, v *invoice) any {
			l.Spare(unsafe.Pointer(&v.note[31]))
			return v
		}, nil},
	} {
		for _, mode := range []struct{ checked, selected bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
			t.Run(fmt.Sprintf("%s/%+v", name, mode), func(t *testing.T) {
				reports := make(chan arena.Escape, 10)
				p := &arena.Pool{Options: arena.Options{Checked: mode.checked}, CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
				kept := serveOnce(p, "POST /invoices", mode.selected, c.handler)
				if mode.checked && mode.selected && len(reports) != len(c.want) {
					t.Errorf("%d reports at the end of the request", len(reports))
				}
				if got := awaitRoute(t, p, "POST /invoices", 1); got.Kept != int64(min(len(c.want), 1)) {
					t.Errorf("counted %+v", got)
				}
				for _, want := range c.want {
					e := awaitReport(t, reports)
					if text := e.String(); !strings.HasPrefix(text, "arena: POST /invoices keeps "+want) ||
						!strings.HasSuffix(text, "call Free on its arena.") || !strings.HasSuffix(e.Stack[0].File, "watch_test.go") {
						t.Errorf("got %v\nwant %s", e, want)
					}
				}
				if len(reports) > 0 {
					t.Errorf("also got %v", <-reports)
				}
				runtime.KeepAlive(kept)
			})
		}
	}
}

func TestAWatchedRequestsGoroutineMayGoOnAllocating(t *testing.T) {
	p := &arena.Pool{CheckOneIn: 1, OnEscape: func(arena.Escape) {}}
	stop, done := make(chan struct{}), make(chan struct{})
	serveOnce(p, "r", false, func(l *arena.Loan, v *invoice) any {
		a := l.Arena()
		go func() {
			defer close(done)
			for range 100 {
				checkList(t, buildList(a, 5), 5)
			}
			<-stop
			runtime.KeepAlive(v)
		}()
		l.Spare(unsafe.Pointer(new(int)))
		return nil
	})
	if got := awaitRoute(t, p, "r", 1); got.Kept != 1 {
		t.Errorf("counted %+v", got)
	}
	close(stop)
	<-done
}

func TestOnlyCleanEndsAreCounted(t *testing.T) {
	p := &arena.Pool{CheckOneIn: 1, OnEscape: func(e arena.Escape) { t.Error(e) }}
	l := p.Lend(t.Context(), route("failed"), false)
	kept := decodeInvoice(l.Arena())
	l.End(false)
	p.Lend(t.Context(), route("unused"), false).End(true)
	serveOnce(p, "clean", false, func(*arena.Loan, *invoice) any { return nil })
	awaitRoute(t, p, "clean", 1)
	if want := map[string]arena.RouteStats{"clean": {Watched: 1}, "unused": {Watched: 1}}; !maps.Equal(p.Routes(), want) {
		t.Errorf("got %v", p.Routes())
	}
	runtime.KeepAlive(kept)
}

func TestRoutesThatTakeTurnsAreAllWatched(t *testing.T) {
	p := &arena.Pool{CheckOneIn: 10}
	for i := range 1000 {
		p.Lend(t.Context(), route(fmt.Sprint(i%5)), false).End(true)
	}
	total := int64(0)
	for _, s := range p.Routes() {
		total += s.Watched
	}
	if len(p.Routes()) != 5 || total != 100 {
		t.Errorf("got %v", p.Routes())
	}
}

type lineWriter chan string

func (w lineWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestTheLogHasEachRequestAndFieldOnce(t *testing.T) {
	lines := make(lineWriter, 100)
	log.SetOutput(lines)
	defer log.SetOutput(os.Stderr)
	p := &arena.Pool{CheckOneIn: 1}
	var kept []any
	for i := range 10 {
		kept = append(kept, serveOnce(p, fmt.Sprint(i%2), false, func(_ *arena.Loan, v *invoice) any { return v }))
	}
	awaitRoute(t, p, "0", 5)
	awaitRoute(t, p, "1", 5)
	for range 4 { // two fields of two routes
		<-lines
	}
	if churn(); len(lines) > 0 {
		t.Errorf("also logged %s", <-lines)
	}
	runtime.KeepAlive(kept)
}

func TestAStaleReadNamesBothRequests(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("has no memory protection")
	}
	p := &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(arena.Escape) {}}
	v := serveOnce(p, "POST /invoices", true, func(_ *arena.Loan, v *invoice) any { return v }).(*invoice)
	read := func(f func() int) func() {
		return func() { _ = p.Try(route("GET /invoices"), func() error { return fmt.Errorf("read %d", f()) }) }
	}
	testkit.WantPanic(t, "in GET /invoices. Quarry had released it:\narena: POST /invoices keeps invoice.note", read(func() int { return int(v.note[7]) }))
	testkit.WantPanic(t, "in GET /invoices. Quarry had poisoned it", read(func() int { return len(v.lines[0].tags) }))
	testkit.WantPanic(t, "nil pointer", read(func() int { return len((*line)(nil).tags) }))
}

func TestAKeptValueFailsATestBinaryThatHasNoOnEscape(t *testing.T) {
	const variable = "QUARRY_TEST_KEEP"
	if os.Getenv(variable) != "" {
		p := &arena.Pool{Options: arena.Options{Checked: true}}
		runtime.KeepAlive(serveOnce(p, "POST /invoices", true, func(_ *arena.Loan, v *invoice) any { return v.note }))
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Skipf("cannot start a process: %v", err)
	}
	if err == nil || !strings.HasPrefix(string(output), "arena: POST /invoices keeps invoice.note") {
		t.Errorf("got %v and %s", err, output)
	}
}

func TestANovelRequestIsReportedBeforeItIsPoisoned(t *testing.T) {
	var kept *line
	var seen []int
	p := &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(arena.Escape) { seen = append(seen, cap(kept.tags)) }}
	serveOnce(p, "r", true, func(_ *arena.Loan, v *invoice) any {
		kept = v.lines[0]
		kept.tags = make([]int, 0, 7)
		return nil
	})
	if runtime.GC(); len(seen) != 1 || seen[0] != 7 || cap(kept.tags) == 7 {
		t.Errorf("the reports saw the capacities %v, and it is now %d", seen, cap(kept.tags))
	}
}

func TestARequestOnAnotherGoroutineIsJudgedWithoutAReset(t *testing.T) {
	p := &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(e arena.Escape) { t.Error(e) }}
	l := p.Lend(t.Context(), route("r"), true)
	decodeInvoice(elsewhere(l))
	if l.End(true) || p.Routes()["r"] != (arena.RouteStats{Watched: 1}) {
		t.Errorf("it was reused, or counted as %v", p.Routes())
	}
}

// Asking a weak pointer for its value during a GC cycle keeps that value alive. So one
// request's release must not look at the values of another.
func TestAReleaseKeepsNoEarlierValueAlive(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("runs nothing beside the GC")
	}
	release := func(n int) *arena.Arena {
		a := arena.NewArenaWith(arena.Options{Checked: true})
		for range n {
			arena.New[*int](a)
		}
		a.Reset()
		return a
	}
	var done atomic.Bool
	var others sync.WaitGroup
	defer others.Wait()
	defer done.Store(true)
	for range 3 {
		others.Go(func() {
			for !done.Load() {
				release(2000)
			}
		})
	}
	for range 20 {
		if escapes := release(2000).Escapes(); len(escapes) > 0 {
			t.Fatal(escapes[0])
		}
	}
}
