// Chi serves JSON with chi, its package render, and arenajson. POST /quote is selected
// for reuse, and PUT /carts/{id} is not, since it keeps what it decodes.
//
//	curl localhost:8080/quote --json '{"items":[{"sku":"A1","cents":150}]}'
package main

import (
	"errors"
	"flag"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/render"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
)

func init() {
	render.Decode = func(r *http.Request, v any) error {
		if render.GetRequestContentType(r) != render.ContentTypeJSON {
			return render.DefaultDecoder(r, v)
		}
		return arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(v)
	}
}

// bind decodes and checks the body, or else answers with the error.
func bind(w http.ResponseWriter, r *http.Request, v render.Binder) bool {
	err := render.Bind(r, v)
	if _, long := errors.AsType[*http.MaxBytesError](err); long || errors.Is(err, quarry.ErrLimit) {
		http.Error(w, "the request is too large", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

const limit = 1 << 20

func options() arenahttp.Options {
	return arenahttp.Options{
		Pool:  &arena.Pool{Options: arena.Options{Limit: limit}, CheckOneIn: 1000},
		Reuse: func(r *http.Request) bool { return r.Pattern == "/quote" },
	}
}

type Cart struct {
	Items []Item `json:"items"`
}

type Item struct {
	SKU   string `json:"sku"`
	Cents int32  `json:"cents"`
}

func (c *Cart) Bind(*http.Request) error {
	if len(c.Items) == 0 {
		return errors.New("the cart has no items")
	}
	return nil
}

func newHandler(o arenahttp.Options) http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.RequestID, middleware.Recoverer, middleware.RequestSize(limit))
	// Middleware from With runs once chi has found the route and set the request's Pattern.
	// So Reuse can select by it, and reports name the route. That from Use runs too early.
	routes := router.With(func(next http.Handler) http.Handler { return arenahttp.Handler(next, o) })

	routes.Post("/quote", func(w http.ResponseWriter, r *http.Request) {
		var cart Cart
		if !bind(w, r, &cart) {
			return
		}
		var cents int64
		for _, item := range cart.Items {
			cents += int64(item.Cents)
		}
		render.JSON(w, r, map[string]int64{"cents": cents})
	})

	var carts sync.Map
	routes.Put("/carts/{id}", func(w http.ResponseWriter, r *http.Request) {
		var cart Cart
		if bind(w, r, &cart) {
			carts.Store(chi.URLParam(r, "id"), cart)
		}
	})
	routes.Get("/carts/{id}", func(w http.ResponseWriter, r *http.Request) {
		if cart, ok := carts.Load(chi.URLParam(r, "id")); ok {
			render.JSON(w, r, cart)
		} else {
			http.NotFound(w, r)
		}
	})
	return router
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on")
	flag.Parse()
	log.Printf("serving on http://%s", *addr)
	server := &http.Server{Addr: *addr, Handler: newHandler(options()), ReadTimeout: 30 * time.Second}
	log.Fatal(server.ListenAndServe())
}
