package main

// This file stands for your service and its generated code. It knows nothing of arenas.

import (
	"context"
	"errors"
	"io"
	"sync"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

var (
	countSpec    = connect.Spec{Procedure: "/example.Registry/Count", StreamType: connect.StreamTypeUnary}
	countAllSpec = connect.Spec{Procedure: "/example.Registry/CountAll", StreamType: connect.StreamTypeClient}
	storeSpec    = connect.Spec{Procedure: "/example.Registry/Store", StreamType: connect.StreamTypeUnary}
)

func register(server *connect.Server, r *registry) {
	server.Register(
		connect.Method{Spec: countSpec, Handler: r.count},
		connect.Method{Spec: countAllSpec, Handler: r.countAll},
		connect.Method{Spec: storeSpec, Handler: r.store},
	)
}

// A registry has descriptions of APIs, by name.
type registry struct{ apis sync.Map }

// count answers with the number of an API's methods.
func (*registry) count(_ context.Context, _ connect.Spec, stream connect.ServerStream) error {
	var api apipb.Api
	if err := stream.Receive(&api); err != nil {
		return err
	}
	return stream.Send(wrapperspb.Int64(int64(len(api.Methods))))
}

// countAll does the same for a stream of APIs.
func (*registry) countAll(_ context.Context, _ connect.Spec, stream connect.ServerStream) error {
	for total := new(wrapperspb.Int64Value); ; {
		var api apipb.Api
		if err := stream.Receive(&api); errors.Is(err, io.EOF) {
			return stream.Send(total)
		} else if err != nil {
			return err
		}
		total.Value += int64(len(api.Methods))
	}
}

// store keeps an API, and answers with the one that it replaces.
func (r *registry) store(_ context.Context, _ connect.Spec, stream connect.ServerStream) error {
	api := new(apipb.Api)
	if err := stream.Receive(api); err != nil {
		return err
	}
	if old, ok := r.apis.Swap(api.Name, api); ok {
		return stream.Send(old)
	}
	return stream.Send(new(apipb.Api))
}
