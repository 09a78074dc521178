// Package serverbench runs examples/server in a process of its own, under a
// closed loop of requests on a few loopback connections.
//
// Benchmarks are named BenchmarkThing/case=.../impl=.... For the route /group,
// impl is heap, arena, or sampled: arenas of which one in 1,000 is watched for
// escapes. For /quote it is one of:
//
//	arenajson     under arenahttp, with stable strings
//	nil-arena     arenajson on the heap
//	std           encoding/json, reading the body into a pooled buffer
//	std-gogc400   the same with GOGC=400
//
// CPU time, GC cycles and resident memory are the server's own, from its /stats.
// Throughput and latency are the client's view. The client shares the machine,
// so it does little: it sends fixed bytes and compares the answer.
package serverbench
