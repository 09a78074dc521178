// Package serverbench loads the HTTP server in ./service, by the method of package
// loadtest. Benchmarks are named BenchmarkHTTP/case=.../impl=.... The cases are:
//
//	10KB    an order of that size is decoded, and answered with its price
//	empty   a GET with an empty answer
//	gin     gin binds and validates the same order, and sends it back
//
// The impls are:
//
//	std                json.NewDecoder, or gin's own binding
//	std-tuned          json.Unmarshal from a pooled buffer
//	one-line           arenajson.NewDecoder with a nil arena, and no middleware
//	default            the same under arenahttp.Handler, with no options
//	limit              the pool has a Limit
//	watched            the pool watches one request in 1,000
//	selected           every request is selected for reuse
//	selected-watched   both
//
// The suffix -gogc400 sets GOGC. The client has cores of its own, and does little:
// it sends fixed bytes and compares the answer.
package serverbench
