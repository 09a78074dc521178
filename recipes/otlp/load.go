package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// A load is one request, and how often to send it.
type load struct {
	request  *collectorpb.ExportTraceServiceRequest
	requests int
	broken   int64 // the spans that the receiver must reject
}

// newLoad makes up the spans of a web service. One in 50 ends before it starts.
func newLoad(requests, spans int) load {
	random := rand.New(rand.NewPCG(1, 2))
	id := func(b []byte) []byte { return binary.BigEndian.AppendUint64(b, random.Uint64()) }
	routes := []string{"/cart", "/checkout", "/products/{id}", "/search"}

	l := load{requests: requests}
	scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: "net/http"}}
	for i := range spans {
		route, start := routes[random.IntN(len(routes))], 1.7e18+random.Uint64N(1e9)
		span := &tracepb.Span{
			TraceId: id(id(nil)), SpanId: id(nil), ParentSpanId: id(nil),
			Name: "GET " + route, Kind: tracepb.Span_SPAN_KIND_SERVER,
			StartTimeUnixNano: start, EndTimeUnixNano: start + random.Uint64N(1e8),
			Attributes: []*commonpb.KeyValue{
				text("http.request.method", "GET"),
				text("http.route", route),
				text("url.scheme", "https"),
				text("user.id", fmt.Sprint("user-", random.IntN(1e6))),
				number("http.response.status_code", 200),
				number("http.response.body.size", random.Int64N(1e5)),
			},
			Status: &tracepb.Status{Code: tracepb.Status_STATUS_CODE_OK},
		}
		if i%50 == 0 {
			span.EndTimeUnixNano = start - 1
			l.broken++
		}
		scope.Spans = append(scope.Spans, span)
	}
	l.request = &collectorpb.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: []*commonpb.KeyValue{text("service.name", "shop")}},
		ScopeSpans: []*tracepb.ScopeSpans{scope},
	}}}
	return l
}

func text(key, v string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: v}}}
}

func number(key string, v int64) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: v}}}
}

// send makes the requests, a few at a time, and checks each reply.
func (l load) send(addr string) error {
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	client := collectorpb.NewTraceServiceClient(conn)

	var errs [8]error // one for each sender
	var senders sync.WaitGroup
	for s := range errs {
		senders.Go(func() {
			for i := s; i < l.requests && errs[s] == nil; i += len(errs) {
				errs[s] = l.export(client)
			}
		})
	}
	senders.Wait()
	return cmp.Or(errs[:]...)
}

func (l load) export(client collectorpb.TraceServiceClient) error {
	reply, err := client.Export(context.Background(), l.request)
	if got := reply.GetPartialSuccess().GetRejectedSpans(); err == nil && got != l.broken {
		return fmt.Errorf("the receiver rejected %d spans, but %d are broken", got, l.broken)
	}
	return err
}
