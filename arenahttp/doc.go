// Package arenahttp bounds the memory of an HTTP server's requests, and reuses it
// for the requests that you select.
//
//	handler := arenahttp.Handler(mux, arenahttp.Options{Pool: pool})
//	...
//	a := arena.FromContext(r.Context()) // in any handler under mux
//
// By default nothing is reused, so a handler may keep any value. It then has an
// arena only if the pool has a Limit or watches the request. Otherwise FromContext
// gives nil, which means the heap.
//
// # Reuse
//
// [Options.Reuse] selects requests for a warm arena. That is a promise: no value of
// such a request outlives its handler, in a store, a queue or a goroutine. Check it
// first, with the build tag quarrycheck and with [arena.Pool.CheckOneIn]. A selected
// handler that does keep values calls [arena.Arena.Free], or keeps copies from
// [arena.Detach].
//
// A selected request's arena is reused unless one of these happened:
//
//   - the handler panicked, or called Free
//   - another goroutine asked the request's context for the arena
//   - the context was cancelled, or passed its deadline
//   - a write or a flush failed, or the connection was hijacked
//   - the handler gave the status 408, or 500 and up, as
//     [net/http.TimeoutHandler] does when it leaves a slow handler running
//   - a header or trailer lies in the arena, since net/http keeps those
//
// The arena is then left to whoever still uses it, and to the GC.
//
// # Goroutines
//
// The context gives its arena to the first goroutine that asks, and nil to any
// other. To bring a worker under the request's Limit, give it
// arena.NewContext(ctx, a.Fork()), and run its work under [arena.Try], since a panic
// there would end the process.
package arenahttp
