package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

type order struct {
	ID    string `json:"id"`
	Items []item `json:"items"`
}

type item struct {
	Quantity uint16 `json:"quantity"`
	Cents    uint32 `json:"cents"` // for one
}

type quote struct {
	Order string `json:"order"`
	Units uint64 `json:"units"`
	Cents uint64 `json:"cents"`
}

// A store has the latest orders. Its routes are not selected, so it may keep them.
type store struct {
	mu     sync.Mutex
	orders []order
}

const maxOrders = 100

func (s *store) add(w http.ResponseWriter, r *http.Request) {
	o, err := readOrder(r)
	if err != nil {
		refuse(w, err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.orders = append(s.orders, o); len(s.orders) > maxOrders {
		s.orders = slices.Delete(s.orders, 0, 1)
	}
	w.WriteHeader(http.StatusCreated)
}

func (s *store) list(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	orders := append([]order{}, s.orders...)
	s.mu.Unlock()
	reply(w, orders)
}

// handleQuote is selected, so the order's Items die when it returns. Strings do not.
func handleQuote(w http.ResponseWriter, r *http.Request) {
	o, err := readOrder(r)
	if err != nil {
		refuse(w, err)
		return
	}
	q := quote{Order: o.ID}
	for _, it := range o.Items {
		q.Units += uint64(it.Quantity)
		q.Cents += uint64(it.Quantity) * uint64(it.Cents) // a body of 1 MiB cannot overflow this
	}
	reply(w, q)
}

func readOrder(r *http.Request) (o order, err error) {
	dec := arenajson.NewDecoder(arena.FromContext(r.Context()), skipBOM(r.Body)) // step 1: was json.NewDecoder(…)
	if err := dec.Decode(&o); err != nil {
		return o, fmt.Errorf("reading the order: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return o, errors.Join(errors.New("the body goes on after the order"), err)
	}
	if len(o.Items) == 0 || slices.ContainsFunc(o.Items, func(it item) bool { return it.Quantity == 0 }) {
		return o, errors.New(`an order needs "items", each with a "quantity"`)
	}
	return o, nil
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

func refuse(w http.ResponseWriter, err error) {
	if _, long := errors.AsType[*http.MaxBytesError](err); long || errors.Is(err, quarry.ErrLimit) {
		http.Error(w, "the order is too large", http.StatusRequestEntityTooLarge)
		return
	}
	http.Error(w, err.Error(), http.StatusBadRequest)
}

func reply(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // fails only if the client is gone
}
