package arenagrpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/test/bufconn"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// connect starts s in memory, and returns a client of it.
func connect(s *grpc.Server) (client pb.TestServiceClient, stop func()) {
	listener := bufconn.Listen(1 << 20)
	go func() { _ = s.Serve(listener) }() // until Stop
	conn, err := grpc.NewClient("passthrough:///memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		log.Fatal(err)
	}
	return pb.NewTestServiceClient(conn), func() {
		_ = conn.Close()
		s.Stop()
	}
}

type echoer struct {
	pb.UnimplementedTestServiceServer
}

func (echoer) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	out := arena.New[pb.SimpleResponse](arena.FromContext(ctx))
	out.Payload = r.Payload // the reply is sent before the arena is reused
	return out, nil
}

func Example() {
	s := grpc.NewServer()
	pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{}), echoer{})

	client, stop := connect(s)
	defer stop()
	out, err := client.UnaryCall(context.Background(), &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte("hello")}})
	fmt.Printf("%s %v\n", out.GetPayload().GetBody(), err)
	// Output: hello <nil>
}

func Example_reuse() {
	s := grpc.NewServer(arenagrpc.ServerOption())
	pool := &arena.Pool{Options: arena.Options{Limit: 1 << 20}, CheckOneIn: 1000}
	pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{
		Pool:  pool,
		Reuse: func(method string) bool { return method == pb.TestService_UnaryCall_FullMethodName },
	}), echoer{})

	client, stop := connect(s)
	defer stop()
	for _, body := range [][]byte{[]byte("hello"), make([]byte, 2<<20)} {
		out, err := client.UnaryCall(context.Background(), &pb.SimpleRequest{Payload: &pb.Payload{Body: body}})
		fmt.Printf("%q %v\n", out.GetPayload().GetBody(), err)
	}
	// Output:
	// "hello" <nil>
	// "" rpc error: code = ResourceExhausted desc = arenagrpc: the request needs more than the limit of 1048576 bytes
}

type enqueuer struct {
	pb.UnimplementedTestServiceServer
	queue chan *pb.Payload
}

func (e enqueuer) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	e.queue <- r.Payload
	arena.FromContext(ctx).Free() // the payload outlives this call, so leave its memory to the GC
	return &pb.SimpleResponse{}, nil
}

// A selected handler that leaves values behind calls Free.
func Example_keepingValues() {
	queue := make(chan *pb.Payload, 2)
	s := grpc.NewServer(arenagrpc.ServerOption())
	pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{Reuse: func(string) bool { return true }}), enqueuer{queue: queue})

	client, stop := connect(s)
	defer stop()
	for _, body := range []string{"first", "second"} {
		if _, err := client.UnaryCall(context.Background(), &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte(body)}}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%s %s\n", (<-queue).Body, (<-queue).Body)
	// Output: first second
}

type counter struct {
	pb.UnimplementedTestServiceServer
}

// StreamingInputCall is done with each message before it asks for the next.
func (counter) StreamingInputCall(stream pb.TestService_StreamingInputCallServer) error {
	var total pb.StreamingInputCallResponse
	for {
		m, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&total)
		} else if err != nil {
			return err
		}
		total.AggregatedPayloadSize += int32(len(m.GetPayload().GetBody()))
	}
}

func ExampleOptions_streams() {
	s := grpc.NewServer()
	pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{
		Streams: func(method string) bool { return method == pb.TestService_StreamingInputCall_FullMethodName },
	}), counter{})

	client, stop := connect(s)
	defer stop()
	stream, err := client.StreamingInputCall(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		// CloseAndRecv reports a failure.
		_ = stream.Send(&pb.StreamingInputCallRequest{Payload: &pb.Payload{Body: []byte("hello")}})
	}
	total, err := stream.CloseAndRecv()
	fmt.Println(total.GetAggregatedPayloadSize(), err)
	// Output: 15 <nil>
}

func ExampleCallOption() {
	s := grpc.NewServer()
	pb.RegisterTestServiceServer(s, echoer{})
	client, stop := connect(s)
	defer stop()

	ctx, a := context.Background(), arena.NewArena()
	for _, body := range []string{"first", "second"} {
		request := &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte(body)}}
		reply, err := client.UnaryCall(ctx, request, arenagrpc.CallOption(a))
		fmt.Printf("%s %v\n", reply.GetPayload().GetBody(), err)
		a.Reset() // the reply dies here
	}
	// Output:
	// first <nil>
	// second <nil>
}
