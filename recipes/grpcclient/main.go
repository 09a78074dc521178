// Grpcclient decodes a gRPC client's replies with arenapb: on the heap by default,
// and in a reused arena for one stream. It calls a server of its own, on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// dial returns a connection whose replies are ordinary values, which may be kept.
func dial(addr string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+addr,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(arenagrpc.CallOption(nil))) // an arena here would be shared by all goroutines
}

// download copies a stream's payloads to w. Each message dies before the next is decoded.
func download(ctx context.Context, w io.Writer, client pb.TestServiceClient, r *pb.StreamingOutputCallRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := arena.NewArenaWith(arena.Options{Limit: 1 << 20})
	stream, err := client.StreamingOutputCall(ctx, r, arenagrpc.CallOption(a))
	if err != nil {
		return err
	}
	for {
		page, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := w.Write(page.GetPayload().GetBody()); err != nil { // a Writer must not keep its argument
			return err
		}
		a.Reset() // to keep a page past this, copy it with proto.Clone
	}
}

func run(ctx context.Context, w io.Writer, pages ...int32) error {
	addr, stop, err := serve()
	if err != nil {
		return err
	}
	defer stop()
	conn, err := dial(addr)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	client := pb.NewTestServiceClient(conn)

	kept, err := client.UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte("the first reply")}})
	if err != nil {
		return err
	}
	request := new(pb.StreamingOutputCallRequest)
	for _, size := range pages {
		request.ResponseParameters = append(request.ResponseParameters, &pb.ResponseParameters{Size: size})
	}
	if err := download(ctx, w, client, request); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s is intact\n", kept.GetPayload().GetBody())
	return err
}

func main() {
	if err := run(context.Background(), os.Stdout, 30, 20, 10); err != nil {
		log.Fatal(err)
	}
}
