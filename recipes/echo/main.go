// Echo serves JSON with echo and arenajson. POST /quote is selected for reuse, and
// PUT /carts/:id is not, since it keeps what it decodes.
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

	"github.com/labstack/echo/v5"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
)

// arenaJSON is echo's own serializer, but for decoding.
type arenaJSON struct{ echo.DefaultJSONSerializer }

func (arenaJSON) Deserialize(c *echo.Context, v any) error {
	r := c.Request()
	err := arenajson.UnmarshalRead(arena.FromContext(r.Context()), r.Body, v)
	if _, long := errors.AsType[*http.MaxBytesError](err); long || errors.Is(err, quarry.ErrLimit) {
		return echo.ErrStatusRequestEntityTooLarge.Wrap(err)
	} else if err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, err.Error()).Wrap(err)
	}
	return nil
}

const limit = 1 << 20

func options() arenahttp.Options {
	return arenahttp.Options{
		Pool:  &arena.Pool{Options: arena.Options{Limit: limit}, CheckOneIn: 1000},
		Reuse: func(r *http.Request) bool { return r.URL.Path == "/quote" },
	}
}

type Cart struct {
	Items []Item `json:"items"`
}

type Item struct {
	SKU   string `json:"sku"`
	Cents int32  `json:"cents"`
}

func newHandler(o arenahttp.Options) http.Handler {
	e := echo.New()
	e.JSONSerializer = arenaJSON{}

	e.POST("/quote", func(c *echo.Context) error {
		var cart Cart
		if err := c.Bind(&cart); err != nil {
			return err
		}
		var cents int64
		for _, item := range cart.Items {
			cents += int64(item.Cents)
		}
		return c.JSON(http.StatusOK, map[string]int64{"cents": cents})
	})

	var carts sync.Map
	e.PUT("/carts/:id", func(c *echo.Context) error {
		var cart Cart
		if err := c.Bind(&cart); err != nil {
			return err
		}
		carts.Store(c.Param("id"), cart)
		return c.NoContent(http.StatusOK)
	})
	e.GET("/carts/:id", func(c *echo.Context) error {
		if cart, ok := carts.Load(c.Param("id")); ok {
			return c.JSON(http.StatusOK, cart)
		}
		return echo.ErrNotFound
	})
	// Handler goes around echo, and not in echo.WrapMiddleware: echo renders an error after
	// the middleware has returned, and the error may refer to the request's values. Echo's
	// router sets the request's Pattern, by which reports name a route.
	return http.MaxBytesHandler(arenahttp.Handler(e, o), limit)
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on")
	flag.Parse()
	log.Printf("serving on http://%s", *addr)
	server := &http.Server{Addr: *addr, Handler: newHandler(options()), ReadTimeout: 30 * time.Second}
	log.Fatal(server.ListenAndServe())
}
