package main

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"
)

type order struct {
	ID       string            `json:"id" binding:"required"`
	Placed   time.Time         `json:"placed"`
	Customer *customer         `json:"customer" binding:"required"`
	Labels   map[string]string `json:"labels"`
	Items    []item            `json:"items" binding:"min=1,dive"`
}

type customer struct {
	Name  string `json:"name" binding:"required"`
	Email string `json:"email" binding:"email"`
}

type item struct {
	SKU      string    `json:"sku" binding:"required"`
	Title    string    `json:"title" binding:"max=200"`
	Quantity uint16    `json:"quantity" binding:"min=1"`
	Cents    uint32    `json:"cents"` // for one
	Tags     []string  `json:"tags"`
	Discount *discount `json:"discount,omitempty"`
}

type discount struct {
	Code    string `json:"code"`
	Percent uint8  `json:"percent" binding:"max=100"`
}

type quote struct {
	Order string `json:"order"`
	Units uint64 `json:"units"`
	Cents uint64 `json:"cents"`
}

func routes(decode decoder) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /empty", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /quote", func(w http.ResponseWriter, r *http.Request) {
		var o order
		if err := decode(r, &o); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(price(&o)) // the client checks the answer
	})
	// gin is set up at its first request, so that the GC has less to scan in the other cases.
	engine := sync.OnceValue(func() http.Handler { return ginRoutes(decode) })
	mux.HandleFunc("POST /gin", func(w http.ResponseWriter, r *http.Request) { engine().ServeHTTP(w, r) })
	return mux
}

func price(o *order) quote {
	q := quote{Order: o.ID}
	for _, it := range o.Items {
		cents := uint64(it.Quantity) * uint64(it.Cents)
		if it.Discount != nil {
			cents -= cents * uint64(it.Discount.Percent) / 100
		}
		q.Units += uint64(it.Quantity)
		q.Cents += cents
	}
	return q
}

func ginRoutes(decode decoder) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.POST("/gin", func(c *gin.Context) {
		var o order
		if c.MustBindWith(&o, decode) == nil {
			c.JSON(http.StatusOK, &o)
		}
	})
	return engine
}

// Name and Bind make a decoder one of gin's bindings. That of std does just what
// gin's own does: json.NewDecoder, and then the validator.
func (decoder) Name() string { return "json" }

func (decode decoder) Bind(r *http.Request, v any) error {
	if err := decode(r, v); err != nil {
		return err
	}
	return binding.Validator.ValidateStruct(v)
}
