// Receiver is the server of package grpcbench. Its one argument names an impl.
//
// It prints its address, answers each line of input with its CPU nanoseconds,
// heap allocations and GC cycles so far, and exits when the input ends.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"strings"

	"google.golang.org/grpc"

	"github.com/quarry/quarry/arenagrpc"
	"github.com/quarry/quarry/internal/dev/procstat"
)

func main() {
	var s *grpc.Server
	switch impl := strings.Join(os.Args[1:], " "); impl {
	case "arenagrpc":
		s = grpc.NewServer(arenagrpc.ServerOption())
		all := func(string) bool { return true }
		arenagrpc.Wrap(s, arenagrpc.Options{Reuse: all, Streams: all}).RegisterService(service(fresh{}), nil)
	case "stock":
		s = grpc.NewServer()
		s.RegisterService(service(fresh{}), nil)
	case "vtprotobuf":
		if _, ok := any(new(traces)).(vtMessage); !ok {
			log.Fatal("built without vtprotobuf's code, which the benchmark generates")
		}
		s = grpc.NewServer(grpc.ForceServerCodecV2(newVTCodec()))
		s.RegisterService(service(new(vtPool)), nil)
	default:
		log.Fatalf("got %q, want arenagrpc, stock or vtprotobuf", impl)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(s.Serve(listener)) }()

	fmt.Println(listener.Addr())
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		cpu, _ := procstat.CPU() // 0 where the system gives none
		fmt.Println(cpu.Nanoseconds(), memory.Mallocs, memory.NumGC)
	}
}
