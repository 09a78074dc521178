package arenahttp_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
)

func post(h http.Handler, path, body string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	fmt.Println(w.Code, strings.TrimSpace(w.Body.String()))
}

func Example() {
	type Order struct {
		Items []struct{ Cents int }
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /count", func(w http.ResponseWriter, r *http.Request) {
		var order Order
		switch err := arenajson.UnmarshalRead(arena.FromContext(r.Context()), r.Body, &order); {
		case errors.Is(err, quarry.ErrLimit):
			http.Error(w, "the order is too large", http.StatusRequestEntityTooLarge)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			fmt.Fprintln(w, len(order.Items), "items")
		}
	})
	pool := &arena.Pool{Options: arena.Options{Limit: 1 << 20}}
	handler := arenahttp.Handler(mux, arenahttp.Options{Pool: pool})

	post(handler, "/count", `{"items": [{"cents": 150}, {"cents": 99}]}`)
	post(handler, "/count", `{"items": [`+strings.Repeat("{},", 200_000)+`{}]}`)
	// Output:
	// 200 2 items
	// 413 the order is too large
}

// A handler that succeeds and leaves values behind calls Free.
func Example_keepingValues() {
	type Job struct{ Path string }
	queue := make(chan *Job, 2)

	enqueue := func(w http.ResponseWriter, r *http.Request) {
		a := arena.FromContext(r.Context())
		queue <- arena.NewFrom(a, Job{Path: r.URL.Path})
		a.Free() // the job outlives this request, so leave its memory to the GC
		fmt.Fprintln(w, "queued")
	}

	handler := arenahttp.Handler(http.HandlerFunc(enqueue), arenahttp.Options{})
	post(handler, "/first", "")
	post(handler, "/second", "")
	fmt.Println((<-queue).Path, (<-queue).Path)
	// Output:
	// 200 queued
	// 200 queued
	// /first /second
}

func ExampleOptions() {
	greedy := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arena.MakeSlice[byte](arena.FromContext(r.Context()), 2<<20, 2<<20)
	})

	handler := arenahttp.Handler(greedy, arenahttp.Options{
		Pool: &arena.Pool{Options: arena.Options{Limit: 1 << 20}},
		OnLimit: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "send less at a time", http.StatusRequestEntityTooLarge)
		}),
		OnDone: func(reused bool) { fmt.Println("reused:", reused) },
	})

	post(handler, "/", "")
	// Output:
	// reused: false
	// 413 send less at a time
}
