package main

// This file is a route to copy. It is what you would write for encoding/json,
// but for the call of arenajson and the check for quarry.ErrLimit. The arena
// comes from arenahttp.Handler, which service.go puts around the route.

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

type order struct {
	ID       string            `json:"id"`
	Placed   time.Time         `json:"placed"`
	Customer *customer         `json:"customer"`
	Labels   map[string]string `json:"labels"`
	Items    []item            `json:"items"`
}

type customer struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

type item struct {
	SKU      string    `json:"sku"`
	Title    string    `json:"title"`
	Quantity uint16    `json:"quantity"`
	Cents    uint32    `json:"cents"` // for one
	Tags     []string  `json:"tags"`
	Discount *discount `json:"discount"`
}

type discount struct {
	Code    string `json:"code"`
	Percent uint8  `json:"percent"`
}

type quote struct {
	Order string `json:"order"`
	Units uint64 `json:"units"`
	Cents uint64 `json:"cents"`
}

// handleQuote answers an order with its price.
//
// The order's slices and pointers die when the handler returns, and its strings
// do not. To leave the order in a queue, call Free on the arena first.
func handleQuote(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := arenajson.UnmarshalRead(arena.FromContext(r.Context()), skipBOM(r.Body), &o); err != nil {
		refuse(w, err)
		return
	}
	sendQuote(w, &o)
}

func sendQuote(w http.ResponseWriter, o *order) {
	q, err := price(o)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(q) // fails only if the client is gone
}

// maxCents is the largest integer that every reader of JSON takes exactly.
const maxCents = 1<<53 - 1

func price(o *order) (quote, error) {
	if len(o.Items) == 0 {
		return quote{}, errors.New(`the order has no "items"`)
	}
	q := quote{Order: o.ID}
	for i, it := range o.Items {
		cents := uint64(it.Quantity) * uint64(it.Cents)
		switch {
		case it.Quantity == 0:
			return quote{}, fmt.Errorf(`item %d has no "quantity"`, i+1)
		case it.Discount == nil:
		case it.Discount.Percent > 100:
			return quote{}, fmt.Errorf("item %d has a discount of over 100 percent", i+1)
		default:
			cents -= cents * uint64(it.Discount.Percent) / 100
		}
		q.Units += uint64(it.Quantity)
		if q.Cents += cents; q.Cents > maxCents {
			return quote{}, fmt.Errorf("item %d takes the price over %d cents", i+1, uint64(maxCents))
		}
	}
	return q, nil
}

func refuse(w http.ResponseWriter, err error) {
	if _, long := errors.AsType[*http.MaxBytesError](err); long || errors.Is(err, quarry.ErrLimit) {
		http.Error(w, "the order is too large", http.StatusRequestEntityTooLarge)
		return
	}
	http.Error(w, err.Error(), http.StatusBadRequest)
}

// skipBOM drops the byte order mark that some editors save before JSON.
func skipBOM(r io.Reader) io.Reader {
	const bom = "\uFEFF"
	b := bufio.NewReaderSize(r, len(bom))
	if start, _ := b.Peek(len(bom)); string(start) == bom { // a body too short to peek at is no order
		_, _ = b.Discard(len(bom))
	}
	return b
}
