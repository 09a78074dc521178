// Package arenahttp gives each request of an HTTP server an arena, and reuses
// its memory when the request has ended cleanly.
//
//	handler := arenahttp.Handler(mux, arenahttp.Options{})
//	...
//	a := arena.FromContext(r.Context()) // in any handler under mux
//
// # Keeping values
//
// The arena's values die when the handler returns. A handler that succeeds but
// leaves some in a queue, a cache or a goroutine must call [arena.Arena.Free]
// before it returns, or keep copies from [arena.Detach] instead. That includes
// a handler that gives [net/http.Client] a request whose body is in the arena:
// the transport may go on reading it after Do has returned.
//
// An arena serves one goroutine at a time. Give another one that allocates
// arena.NewContext(ctx, a.Fork()). If the pool has a Limit, run that goroutine's
// work under [arena.Try], since a panic there would end the process.
//
// # Clean ends
//
// A request ends cleanly if its handler returns and none of these happened:
//
//   - its context was cancelled, or passed its deadline
//   - a write or a flush failed
//   - the connection was hijacked
//   - the handler gave the status 408, or 500 and up, as
//     [net/http.TimeoutHandler] does when it leaves a slow handler running
//
// After any other end, a panic included, something may still be using the
// arena. It is then dropped: it is never reset or lent out again, and the GC
// collects it with its last user.
//
// # Headers
//
// net/http holds on to header strings after the handler has returned, and
// HTTP/2 for as long as the connection lasts. So the response's headers and
// trailers are copied to the heap, and may safely be arena strings.
package arenahttp
