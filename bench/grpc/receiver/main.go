// Receiver is the server of package grpcbench. Its one argument names an impl.
package main

import (
	"log"
	"os"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
	"github.com/quarry/quarry/bench/internal/loadtest/child"
)

func main() {
	var reused atomic.Int64
	selecting := func(pool *arena.Pool) *grpc.Server {
		all := func(string) bool { return true }
		return wrapped(arenagrpc.Options{Pool: pool, Reuse: all, Streams: all, OnDone: func(_ string, ok bool) {
			if ok {
				reused.Add(1)
			}
		}}, arenagrpc.ServerOption())
	}
	var s *grpc.Server
	switch impl := strings.Join(os.Args[1:], " "); impl {
	case "stock":
		s = grpc.NewServer()
		s.RegisterService(service(fresh{}), nil)
	case "default":
		s = wrapped(arenagrpc.Options{})
	case "limit":
		s = wrapped(arenagrpc.Options{Pool: &arena.Pool{Options: arena.Options{Limit: 32 << 20}}})
	case "watched":
		s = wrapped(arenagrpc.Options{Pool: &arena.Pool{CheckOneIn: 1000}})
	case "selected":
		s = selecting(nil)
	case "selected-watched":
		s = selecting(&arena.Pool{CheckOneIn: 1000})
	case "vtprotobuf":
		if _, ok := any(new(traces)).(vtMessage); !ok {
			log.Fatal("built without vtprotobuf's code, which the benchmark generates")
		}
		s = grpc.NewServer(grpc.ForceServerCodecV2(newVTCodec()))
		s.RegisterService(service(new(vtPool)), nil)
	default:
		log.Fatalf("no impl is named %q", impl)
	}
	child.Run(s.Serve, reused.Load)
}

func wrapped(o arenagrpc.Options, options ...grpc.ServerOption) *grpc.Server {
	s := grpc.NewServer(options...)
	arenagrpc.Wrap(s, o).RegisterService(service(fresh{}), nil)
	return s
}
