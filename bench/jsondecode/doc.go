// Package jsondecode times arenajson and its rivals as they decode JSON into
// ordinary Go values.
//
// Benchmarks are named BenchmarkDecodeX/case=.../impl=..., where impl is one of:
//
//	arenajson              in a reused arena; Reset is timed
//	arenajson-strings      the same with ArenaStrings
//	arenajson-freed        in one arena that is freed after each document
//	arenajson-nil          with a nil arena, which shows the decoder without the arena
//	encoding-json          of the release of Go that builds the benchmark
//	encoding-json-gogc400  the same with GOGC=400
//	goccy                  goccy/go-json
//	sonic                  bytedance/sonic with ConfigStd; left out where it would
//	                       only call encoding/json
//
// Every operation decodes into a zero value. Beside the usual metrics each
// benchmark reports cpu-ns/op, the CPU time of the whole process, which counts
// the garbage collector's work on other threads.
package jsondecode
