package main

// This file is the part to copy. Only newServer knows of arenas.

import (
	"context"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// limit bounds the memory of one decoded request. Traces take about five times
// their size on the wire, where gRPC allows 4 MiB.
const limit = 32 << 20

// newServer returns gRPC's own server for the role "stock", one that decodes with
// arenapb for "default", and one that also bounds and reuses memory for "reused".
func newServer(role string) *grpc.Server {
	switch role {
	case "default":
		s := grpc.NewServer()
		collectorpb.RegisterTraceServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{}), receiver{})
		return s
	case "reused":
		s := grpc.NewServer(arenagrpc.ServerOption())
		collectorpb.RegisterTraceServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{
			Pool:  &arena.Pool{Options: arena.Options{Limit: limit}},
			Reuse: func(string) bool { return true }, // Export keeps nothing
		}), receiver{})
		return s
	}
	s := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(s, receiver{})
	return s
}

// A receiver checks the spans that it is sent.
type receiver struct {
	collectorpb.UnimplementedTraceServiceServer
}

// Export keeps nothing of the request. If it left spans in a queue, it must not
// be selected for reuse.
func (receiver) Export(_ context.Context, r *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	var rejected int64
	for _, resource := range r.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				if len(span.TraceId) != 16 || len(span.SpanId) != 8 || span.EndTimeUnixNano < span.StartTimeUnixNano {
					rejected++
				}
			}
		}
	}
	reply := new(collectorpb.ExportTraceServiceResponse)
	if rejected > 0 {
		reply.PartialSuccess = &collectorpb.ExportTracePartialSuccess{
			RejectedSpans: rejected,
			ErrorMessage:  "a span needs a trace ID of 16 bytes and a span ID of 8, and must not end before it starts",
		}
	}
	return reply, nil
}
