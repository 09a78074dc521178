package main

import (
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/quarry/quarry/recipes/internal/recipetest"
)

func TestCarts(t *testing.T) { recipetest.Carts(t, newHandler, options, "PUT /carts/:id") }

func init() { gin.SetMode(gin.TestMode) }

func TestTheValidatorRuns(t *testing.T) {
	send := recipetest.Serve(t, newHandler(options()))
	if got := send("POST /quote", `{"items":[{"cents":1}]}`); !strings.HasPrefix(got, "400") || !strings.Contains(got, "Cart.Items[0].SKU") {
		t.Errorf("got %s", got)
	}
}
