// Gin serves JSON with gin and arenajson. POST /quote is selected for reuse, and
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

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
)

// arenaJSON is binding.JSON on arenajson.
type arenaJSON struct{}

func (arenaJSON) Name() string { return "json" }

func (arenaJSON) Bind(r *http.Request, v any) error {
	// Ask the request's context. By default a *gin.Context does not look into it.
	if err := arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(v); err != nil {
		return err
	}
	return binding.Validator.ValidateStruct(v)
}

// bind decodes and validates the body, or else answers with the error.
func bind(c *gin.Context, v any) bool {
	err := c.ShouldBindWith(v, arenaJSON{})
	if _, long := errors.AsType[*http.MaxBytesError](err); long || errors.Is(err, quarry.ErrLimit) {
		c.AbortWithStatusJSON(http.StatusRequestEntityTooLarge, gin.H{"error": "the request is too large"})
	} else if err != nil {
		c.AbortWithStatusJSON(http.StatusBadRequest, gin.H{"error": err.Error()})
	}
	return err == nil
}

const limit = 1 << 20

func options() arenahttp.Options {
	return arenahttp.Options{
		Pool:  &arena.Pool{Options: arena.Options{Limit: limit}, CheckOneIn: 1000},
		Reuse: func(r *http.Request) bool { return r.URL.Path == "/quote" },
	}
}

type Cart struct {
	Items []Item `json:"items" binding:"min=1,dive"`
}

type Item struct {
	SKU   string `json:"sku" binding:"required"`
	Cents int32  `json:"cents"`
}

func newHandler(o arenahttp.Options) http.Handler {
	engine := gin.New()
	// Reports name a route by Pattern. Set it first, before any middleware copies the request.
	engine.Use(func(c *gin.Context) { c.Request.Pattern = c.FullPath() }, gin.Recovery())

	engine.POST("/quote", func(c *gin.Context) {
		var cart Cart
		if !bind(c, &cart) {
			return
		}
		var cents int64
		for _, item := range cart.Items {
			cents += int64(item.Cents)
		}
		c.JSON(http.StatusOK, gin.H{"cents": cents})
	})

	var carts sync.Map
	engine.PUT("/carts/:id", func(c *gin.Context) {
		var cart Cart
		if bind(c, &cart) {
			carts.Store(c.Param("id"), cart)
		}
	})
	engine.GET("/carts/:id", func(c *gin.Context) {
		if cart, ok := carts.Load(c.Param("id")); ok {
			c.JSON(http.StatusOK, cart)
		} else {
			c.Status(http.StatusNotFound)
		}
	})
	return http.MaxBytesHandler(arenahttp.Handler(engine, o), limit)
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on")
	flag.Parse()
	log.Printf("serving on http://%s", *addr)
	server := &http.Server{Addr: *addr, Handler: newHandler(options()), ReadTimeout: 30 * time.Second}
	log.Fatal(server.ListenAndServe())
}
