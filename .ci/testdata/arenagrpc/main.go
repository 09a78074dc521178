// This program uses arenagrpc from another module. It calls its own server.
package main

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

type service struct{ pb.UnimplementedHealthServer }

func (service) Check(ctx context.Context, req *pb.HealthCheckRequest) (*pb.HealthCheckResponse, error) {
	a := arena.FromContext(ctx)
	fmt.Println(req.Service, "in an arena:", a.Stats().Used > 0)
	return arena.New[pb.HealthCheckResponse](a), nil
}

func main() {
	listener, server := bufconn.Listen(1<<16), grpc.NewServer(arenagrpc.ServerOption())
	pb.RegisterHealthServer(arenagrpc.Wrap(server, arenagrpc.Options{Reuse: func(string) bool { return true }}), service{})
	go func() { log.Fatal(server.Serve(listener)) }()

	conn, err := grpc.NewClient("passthrough:server", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pb.NewHealthClient(conn).Check(context.Background(), &pb.HealthCheckRequest{Service: "arenagrpc"}); err != nil {
		log.Fatal(err)
	}
}
