// Package jsonbench times the parser of examples/jsontree on the corpus that Go
// benchmarks encoding/json with.
//
// Benchmarks are named BenchmarkJSON/case=FILE/impl=..., where impl is one of:
//
//	arena          the parser in a reused arena; Reset is timed
//	untraced       the same in an untraced arena
//	heap           the same parser with a nil arena
//	encoding-json  json.Unmarshal into any
//	fastjson       valyala/fastjson as it comes, with a reused Parser; it does not
//	               check strings or numbers, and decodes them only when asked
//	fastjson-full  the same, made to do what the others do: validate the input,
//	               unescape every string and convert every number
package jsonbench

//go:generate go test -run TestTheParserIsTheExamples -update
