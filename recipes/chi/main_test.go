package main

import (
	"testing"

	"github.com/quarry/quarry/recipes/internal/recipetest"
)

func TestCarts(t *testing.T) { recipetest.Carts(t, newHandler, options, "PUT /carts/{id}") }
