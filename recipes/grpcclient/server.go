package main

// This file stands for somebody else's server. It knows nothing of arenas.

import (
	"bytes"
	"context"
	"net"

	"google.golang.org/grpc"
	pb "google.golang.org/grpc/interop/grpc_testing"
)

func serve() (addr string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	s := grpc.NewServer()
	pb.RegisterTestServiceServer(s, service{})
	go func() { _ = s.Serve(listener) }() // if it fails, so do the calls
	return listener.Addr().String(), s.Stop, nil
}

type service struct {
	pb.UnimplementedTestServiceServer
}

func (service) UnaryCall(_ context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: r.Payload}, nil
}

// StreamingOutputCall sends a line of each size that is asked for.
func (service) StreamingOutputCall(r *pb.StreamingOutputCallRequest, stream grpc.ServerStreamingServer[pb.StreamingOutputCallResponse]) error {
	for i, p := range r.ResponseParameters {
		line := append(bytes.Repeat([]byte{'a' + byte(i%26)}, int(p.Size)), '\n')
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: line}}); err != nil {
			return err
		}
	}
	return nil
}
