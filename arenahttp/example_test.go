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
		Items []struct{ Cents int64 }
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /count", func(w http.ResponseWriter, r *http.Request) {
		var order Order
		switch err := arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(&order); {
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

// Only the route that keeps nothing is selected.
func Example_reuse() {
	type Job struct{ Sizes []int }
	queue := make(chan Job, 2)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /count", func(w http.ResponseWriter, r *http.Request) {
		var job Job
		_ = arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(&job) // the bodies below are sound
		fmt.Fprintln(w, len(job.Sizes), "sizes")
	})
	mux.HandleFunc("POST /enqueue", func(w http.ResponseWriter, r *http.Request) {
		var job Job
		_ = arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(&job)
		queue <- job
		fmt.Fprintln(w, "queued")
	})

	pool := &arena.Pool{Options: arena.Options{Limit: 1 << 20}, CheckOneIn: 1000}
	handler := arenahttp.Handler(mux, arenahttp.Options{
		Pool:  pool,
		Reuse: func(r *http.Request) bool { return r.URL.Path == "/count" },
	})

	post(handler, "/enqueue", `{"sizes": [1, 2]}`)
	post(handler, "/count", `{"sizes": [3, 4, 5]}`)
	fmt.Println(<-queue)
	// Output:
	// 200 queued
	// 200 3 sizes
	// {[1 2]}
}

// A selected handler that leaves values behind calls Free.
func Example_keepingValues() {
	type Job struct{ Path string }
	queue := make(chan *Job, 2)

	enqueue := func(w http.ResponseWriter, r *http.Request) {
		a := arena.FromContext(r.Context())
		a.Free() // nothing of this request is reused, from before this call or after it
		queue <- arena.NewFrom(a, Job{Path: r.URL.Path})
		fmt.Fprintln(w, "queued")
	}

	handler := arenahttp.Handler(http.HandlerFunc(enqueue), arenahttp.Options{Reuse: func(*http.Request) bool { return true }})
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
