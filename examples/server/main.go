// Server is an HTTP service that takes Quarry's four steps. One of its routes keeps
// its requests, and the other is selected for reuse.
//
//	$ go run ./examples/server &
//	$ curl localhost:8080/quote -d '{"id":"A1","items":[{"quantity":2,"cents":150}]}'
//	{"order":"A1","units":2,"cents":300}
//	$ curl localhost:8080/orders -d '{"id":"A1","items":[{"quantity":2,"cents":150}]}'
//	$ curl localhost:8080/orders
//	[{"id":"A1","items":[{"quantity":2,"cents":150}]}]
//
// Bad JSON gets status 400, and an order that needs more than 1 MiB gets 413.
//
// GET /watch says how many requests of each route were watched, and how many of
// those kept a value. A request is counted a few GC cycles after its end, so the
// counts need some load. With -check-one-in=1 they come sooner.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenahttp"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on; port 0 picks a free one")
	checkOneIn := flag.Int("check-one-in", 1000, "watch one request in `n`, or none if that is 0")
	if flag.Parse(); flag.NArg() > 0 || *checkOneIn < 0 {
		log.Fatal("usage: server [-addr ADDRESS] [-check-one-in N], where N is not negative")
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	server := &http.Server{Handler: newHandler(*checkOneIn), ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}

const limit = 1 << 20

// newHandler has steps 2 to 4. Step 1 is in readOrder.
func newHandler(checkOneIn int) http.Handler {
	pool := &arena.Pool{
		Options:    arena.Options{Limit: limit}, // step 2: bound each request
		CheckOneIn: checkOneIn,                  // step 3: learn which routes keep values
	}
	var s store
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", s.add)
	mux.HandleFunc("GET /orders", s.list)
	mux.HandleFunc("POST /quote", handleQuote)
	mux.HandleFunc("GET /watch", func(w http.ResponseWriter, _ *http.Request) { reply(w, pool.Routes()) })

	return http.MaxBytesHandler(arenahttp.Handler(mux, arenahttp.Options{
		Pool:  pool,
		Reuse: func(r *http.Request) bool { return r.URL.Path == "/quote" }, // step 4: it keeps nothing
	}), limit)
}
