package main

// These tests run arenagrpc and arenahttp under OpenTelemetry's instrumentation.

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/metric/noop"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/stats/opentelemetry"
	"google.golang.org/grpc/status"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/recipes/internal/recipetest"
)

const testLimit = 64 << 10

var tooLarge = strings.Repeat("x", testLimit+1)

func newPool() *arena.Pool { return &arena.Pool{Options: arena.Options{Limit: testLimit}} }

func recorder() (*tracetest.SpanRecorder, trace.TracerProvider) {
	spans := tracetest.NewSpanRecorder()
	return spans, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
}

// An echoer keeps only the requests of CacheableUnaryCall.
type echoer struct {
	pb.UnimplementedTestServiceServer
	kept atomic.Pointer[pb.SimpleRequest]
}

func (*echoer) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil, errors.New("the handler has no span")
	}
	return &pb.SimpleResponse{Payload: r.Payload}, nil
}

func (e *echoer) CacheableUnaryCall(_ context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	e.kept.Store(r)
	return new(pb.SimpleResponse), nil
}

func (*echoer) StreamingInputCall(stream grpc.ClientStreamingServer[pb.StreamingInputCallRequest, pb.StreamingInputCallResponse]) error {
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return stream.SendAndClose(new(pb.StreamingInputCallResponse))
		} else if err != nil {
			return err
		}
	}
}

// serveEchoer selects every method.
func serveEchoer(t *testing.T, pool *arena.Pool, options ...grpc.ServerOption) (*grpc.Server, pb.TestServiceClient) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, all := grpc.NewServer(options...), func(string) bool { return true }
	pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{Pool: pool, Reuse: all, Streams: all}), new(echoer))
	go func() { _ = s.Serve(listener) }() // until Stop
	t.Cleanup(s.Stop)
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return s, pb.NewTestServiceClient(conn)
}

func request(body string) *pb.SimpleRequest {
	return &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte(body)}}
}

// upload sends a stream, and returns its status.
func upload(t *testing.T, client pb.TestServiceClient, bodies ...string) codes.Code {
	stream, err := client.StreamingInputCall(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, body := range bodies {
		_ = stream.Send(&pb.StreamingInputCallRequest{Payload: request(body).Payload}) // the status gives the reason
	}
	_, err = stream.CloseAndRecv()
	return status.Code(err)
}

// underOtelgrpc runs f with otelgrpc before ServerOption, and after it.
func underOtelgrpc(t *testing.T, f func(t *testing.T, spans *tracetest.SpanRecorder, options []grpc.ServerOption)) {
	for _, order := range []string{"before", "after"} {
		spans, provider := recorder()
		options := []grpc.ServerOption{grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithTracerProvider(provider))), arenagrpc.ServerOption()}
		if order == "after" {
			slices.Reverse(options)
		}
		t.Run(order, func(t *testing.T) { f(t, spans, options) })
	}
}

func TestOtelgrpcRecordsEachCall(t *testing.T) {
	underOtelgrpc(t, func(t *testing.T, spans *tracetest.SpanRecorder, options []grpc.ServerOption) {
		s, client := serveEchoer(t, newPool(), options...)
		if reply, err := client.UnaryCall(t.Context(), request("mine")); string(reply.GetPayload().GetBody()) != "mine" {
			t.Errorf("got %v, %v", reply, err)
		}
		_, _ = client.UnaryCall(t.Context(), request(tooLarge)) // its span has the status
		upload(t, client, "a", "b")
		s.GracefulStop()

		var got []string
		for _, span := range spans.Ended() {
			for _, a := range span.Attributes() {
				if strings.HasSuffix(string(a.Key), "status_code") {
					got = append(got, strings.TrimPrefix(span.Name(), "grpc.testing.TestService/")+" "+a.Value.AsString())
				}
			}
		}
		slices.Sort(got)
		if want := []string{"StreamingInputCall OK", "UnaryCall OK", "UnaryCall RESOURCE_EXHAUSTED"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestOnlyAKeeperIsReportedUnderOtelgrpc(t *testing.T) {
	underOtelgrpc(t, func(t *testing.T, _ *tracetest.SpanRecorder, options []grpc.ServerOption) {
		pool := newPool()
		watch := recipetest.NewWatch(pool)
		_, client := serveEchoer(t, pool, options...)
		for range 10 {
			if _, err := client.UnaryCall(t.Context(), request("clean")); err != nil || upload(t, client, "a", "b") != codes.OK {
				t.Fatal("a call failed: ", err)
			}
		}
		if _, err := client.CacheableUnaryCall(t.Context(), request("kept")); err != nil {
			t.Fatal(err)
		}
		watch.WantClean(t, pb.TestService_UnaryCall_FullMethodName, 10)
		watch.WantClean(t, pb.TestService_StreamingInputCall_FullMethodName, 20)
		watch.WantKept(t, pb.TestService_CacheableUnaryCall_FullMethodName, "SimpleRequest.Payload")
	})
}

func TestStreamsHaveTheLimitUnderGRPCsOpenTelemetry(t *testing.T) {
	otel := opentelemetry.ServerOption(opentelemetry.Options{MetricsOptions: opentelemetry.MetricsOptions{MeterProvider: noop.NewMeterProvider()}})
	wrap := func(svc any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, h grpc.StreamHandler) error {
		return h(svc, struct{ grpc.ServerStream }{ss})
	}
	for _, options := range [][]grpc.ServerOption{{otel}, {otel, grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(), wrap)}} {
		_, client := serveEchoer(t, newPool(), options...)
		if got := upload(t, client, "a", tooLarge); got != codes.ResourceExhausted {
			t.Errorf("got %v", got)
		}
	}
}

func TestOnlyAKeeperIsReportedUnderOtelhttp(t *testing.T) {
	type Cart struct{ Items []struct{ SKU string } }
	var kept atomic.Pointer[Cart]
	decode := func(r *http.Request) *Cart {
		cart := new(Cart)
		if err := arenajson.NewDecoder(arena.FromContext(r.Context()), r.Body).Decode(cart); err != nil {
			t.Error(err)
		}
		return cart
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /quotes/{id}", func(_ http.ResponseWriter, r *http.Request) {
		trace.SpanFromContext(r.Context()).AddEvent(decode(r).Items[0].SKU) // the span outlives the request, and so may a string
	})
	mux.HandleFunc("PUT /carts/{id}", func(_ http.ResponseWriter, r *http.Request) { kept.Store(decode(r)) })

	spans, provider := recorder()
	o := arenahttp.Options{Pool: newPool(), Reuse: func(*http.Request) bool { return true }}
	watch := recipetest.NewWatch(o.Pool)
	// otelhttp goes outside. It hands on a copy of the request, which would hide the mux's Pattern from Handler.
	send := recipetest.Serve(t, otelhttp.NewHandler(arenahttp.Handler(mux, o), "shop", otelhttp.WithTracerProvider(provider)))
	const cart = `{"items":[{"sku":"A1"}]}`
	for range 10 {
		send("POST /quotes/1", cart)
	}
	send("PUT /carts/1", cart)
	watch.WantClean(t, "POST /quotes/{id}", 10)
	watch.WantKept(t, "PUT /carts/{id}", "Cart.Items")
	if span := spans.Ended()[0]; span.Name() != "POST /quotes/{id}" || span.Events()[0].Name != "A1" {
		t.Errorf("the first span is %s, with the events %v", span.Name(), span.Events())
	}
}
