package quarry_test

import (
	"errors"
	"expvar"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/quarrytest"
)

// docs/porting.md

type (
	Expr interface{ expr() }
	Atom struct{ Text string }
	List struct{ Items []Expr }
)

func (*Atom) expr() {}
func (*List) expr() {}

type parser struct {
	arena  *arena.Arena // nil is the heap
	tokens []string
}

func (p *parser) list() *List {
	list := arena.New[List](p.arena) // was &List{}
	for token := p.next(); token != ")"; token = p.next() {
		var item Expr
		if token == "(" {
			item = p.list()
		} else {
			item = arena.NewFrom(p.arena, Atom{token}) // was &Atom{token}
		}
		list.Items = arena.Append(p.arena, list.Items, item) // was append(list.Items, item)
	}
	return list
}

// next returns the next token. The end of the input closes all lists.
func (p *parser) next() (token string) {
	if len(p.tokens) == 0 {
		return ")"
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func parse(a *arena.Arena, source string) *List {
	p := parser{a, strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(source))}
	return p.list()
}

var arenas = arena.Pool{Options: arena.Options{Limit: 16 << 20}}

func firstItem(source string) (first Expr, err error) {
	a := arenas.Get()
	defer arenas.Put(a)
	err = arena.Try(func() error { // a huge input gives quarry.ErrLimit
		if list := parse(a, source); len(list.Items) > 0 {
			first = arena.Detach(a, list.Items[0]) // outlives the Put
		}
		return nil
	})
	return first, err
}

func TestParse(t *testing.T) {
	list := parse(quarrytest.NoEscapes(t, arena.Options{}), "a (b c)")
	if len(list.Items) != 2 {
		t.Errorf("got %v", list.Items)
	}
}

func TestThePortedParsersResultOutlivesItsArena(t *testing.T) {
	const source = "(a (b c)) d"
	got, err := firstItem(source)
	if want := parse(nil, source).Items[0]; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	if testing.Short() {
		return
	}
	if _, err := firstItem(strings.Repeat("a ", 1<<20)); !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("a huge input gave %v", err)
	}
}

// docs/arena.md

func _(a *arena.Arena, parseCall func(*arena.Arena) (*List, bool)) *List {
	m := a.Mark()
	if node, ok := parseCall(a); ok {
		return node // a mark that is not needed is just dropped
	}
	a.Rewind(m) // m stays valid, for the next alternative
	return nil
}

// docs/misuse.md

func _() {
	pool := &arena.Pool{CheckOneIn: 1000}
	expvar.Publish("routes", expvar.Func(func() any { return pool.Routes() }))
}

func _(mux *http.ServeMux) http.Handler {
	var selected sync.Map // the clean routes, by patterns that have a method, as Escape.Request does
	selected.Store("POST /quote", true)

	pool := &arena.Pool{CheckOneIn: 1000, OnEscape: func(e arena.Escape) {
		selected.Delete(e.Request)
		slog.Error("a request keeps its values", "report", e)
	}}
	handler := arenahttp.Handler(mux, arenahttp.Options{Pool: pool, Reuse: func(r *http.Request) bool {
		_, pattern := mux.Handler(r)
		_, ok := selected.Load(pattern)
		return ok
	}})
	return handler
}
