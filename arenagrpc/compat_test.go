package arenagrpc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/reflection"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

func TestUnaryInterceptorsSeeTheRequestAndItsArena(t *testing.T) {
	var log []string
	named := func(name string) grpc.UnaryServerInterceptor {
		return func(ctx context.Context, r any, info *grpc.UnaryServerInfo, h grpc.UnaryHandler) (any, error) {
			out, err := h(ctx, r)
			log = append(log, fmt.Sprintf("%s %s %s %s %v", name, info.FullMethod, r.(*request).Payload.Body, out.(*reply).Payload.Body, arena.FromContext(ctx) != nil))
			return out, err
		}
	}
	serve(t, &service{unary: echo}, grpc.ChainUnaryInterceptor(named("outer"), named("inner"))).wantEcho(t, "body")
	const rest = " " + pb.TestService_UnaryCall_FullMethodName + " body body true"
	if !slices.Equal(log, []string{"inner" + rest, "outer" + rest}) || !latestOutcome.Load() {
		t.Errorf("got %q; put back: %v", log, latestOutcome.Load())
	}
}

func TestCompression(t *testing.T) {
	s := serve(t, &service{duplex: echoStream, unary: func(ctx context.Context, r *request) (*reply, error) {
		return &reply{Payload: r.Payload}, grpc.SetSendCompressor(ctx, gzip.Name)
	}})
	s.wantEcho(t, "only the reply is compressed")
	s.wantEcho(t, strings.Repeat("both ways ", 1000), grpc.UseCompressor(gzip.Name))
	_, err := s.call(t, tooLarge(), grpc.UseCompressor(gzip.Name))
	wantCode(t, err, codes.ResourceExhausted)
	wantCode(t, s.converse(t, func(ctx context.Context, _ ...grpc.CallOption) (grpc.BidiStreamingClient[message, answer], error) {
		return s.FullDuplexCall(ctx, grpc.UseCompressor(gzip.Name))
	}, "a", "b", "c"), codes.OK)
}

func TestHealthAndReflection(t *testing.T) {
	s := start(t, func(s *grpc.Server) {
		wrapped := arenagrpc.Wrap(s, options())
		pb.RegisterTestServiceServer(wrapped, &service{})
		healthpb.RegisterHealthServer(wrapped, health.NewServer())
		reflection.Register(s)
	}, arenagrpc.ServerOption())

	checker := healthpb.NewHealthClient(s.conn)
	if out, err := checker.Check(t.Context(), &healthpb.HealthCheckRequest{}); out.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("Check: %v, %v", out, err)
	}
	watch, err := checker.Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "absent"})
	if err != nil {
		t.Fatal(err)
	}
	if out, err := watch.Recv(); out.GetStatus() != healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		t.Errorf("Watch: %v, %v", out, err)
	}

	mirror, err := reflectionpb.NewServerReflectionClient(s.conn).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = mirror.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}) // Recv reports a failure
	if out, err := mirror.Recv(); !strings.Contains(out.String(), "grpc.testing.TestService") || !strings.Contains(out.String(), "grpc.health.v1.Health") {
		t.Errorf("ListServices: %v, %v", out, err)
	}
}

func TestServiceThatIsNotWrappedIsNotAffected(t *testing.T) {
	svc := &service{unary: echo}
	serve(t, svc) // must leave the generated description alone
	start(t, func(s *grpc.Server) { pb.RegisterTestServiceServer(s, svc) }, arenagrpc.ServerOption()).wantEcho(t, tooLarge())
}

func TestStatusTextAndDetailsArriveIntact(t *testing.T) {
	s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
		st, err := status.New(codes.InvalidArgument, arena.NewString(arena.FromContext(ctx), r.Payload.Body)).WithDetails(r.Payload)
		if err != nil {
			return nil, err
		}
		return nil, st.Err()
	}})
	for i := range 20 {
		body := fmt.Sprint("call ", i%7)
		_, err := s.call(t, body)
		st := status.Convert(err)
		if st.Code() != codes.InvalidArgument || st.Message() != body || len(st.Details()) != 1 || !proto.Equal(st.Details()[0].(proto.Message), payload(body)) {
			t.Errorf("got %v with %v, want %q", err, st.Details(), body)
		}
	}
}

func TestMalformedRequestGetsTheStockStatus(t *testing.T) {
	s := serve(t, &service{unary: echo})
	for _, wire := range []string{"\x1a\x05ab", "\x3a\x03\x12\x01\xff"} { // cut short; a string that is not UTF-8
		in := new(emptypb.Empty)
		in.ProtoReflect().SetUnknown([]byte(wire))
		err := s.conn.Invoke(t.Context(), pb.TestService_UnaryCall_FullMethodName, in, new(reply))
		if wantCode(t, err, codes.Internal); !strings.Contains(fmt.Sprint(err), "failed to unmarshal") {
			t.Errorf("got %v", err)
		}
		receive(t, s.ends)
		s.wantEcho(t, "next")
	}
}

func TestStatsHandlersSeeACarrierOfTheRequest(t *testing.T) {
	want := &request{Payload: payload("body")}
	var seen []string
	s := serve(t, &service{unary: echo}, grpc.StatsHandler(onEvent(func(event stats.RPCStats) {
		switch event := event.(type) {
		case *stats.InPayload:
			m := event.Payload.(proto.Message)
			seen = append(seen, string(m.ProtoReflect().Interface().(*request).Payload.Body))
			if !proto.Equal(m, want) || !proto.Equal(want, m) || !proto.Equal(proto.Clone(m), want) || proto.Size(m) != event.Length || fmt.Sprint(m) != want.String() {
				t.Errorf("got %v of %d bytes", m, proto.Size(m))
			}
			if got, err := json.Marshal(m); string(got) != `{"payload":{"body":"Ym9keQ=="}}` {
				t.Errorf("as JSON it is %s, %v", got, err)
			}
		case *stats.OutPayload:
			seen = append(seen, string(event.Payload.(*reply).Payload.Body))
		}
	})))
	s.wantEcho(t, "body")
	if !slices.Equal(seen, []string{"body", "body"}) {
		t.Errorf("saw %q", seen)
	}
}

// gRPC decodes a surplus request before it refuses it, which would be outside the limit.
func TestSurplusRequestIsRefusedUndecoded(t *testing.T) {
	s := serve(t, &service{output: func(*message) error { return nil }})
	stream, err := s.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, pb.TestService_StreamingOutputCall_FullMethodName)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		_ = stream.SendMsg(&message{Payload: payload("body")}) // RecvMsg reports a failure
	}
	err = stream.RecvMsg(new(answer))
	if wantCode(t, err, codes.Internal); !strings.Contains(fmt.Sprint(err), "a second request for a method that takes one") {
		t.Errorf("got %v", err)
	}
}

// serveUnderNetHTTP is serve with net/http's HTTP/2 in place of gRPC's own.
func serveUnderNetHTTP(t *testing.T, svc *service, opts ...grpc.ServerOption) *server {
	t.Helper()
	g, ends := newServer(append(opts, arenagrpc.ServerOption())...)
	pb.RegisterTestServiceServer(arenagrpc.Wrap(g, options()), svc)
	h := httptest.NewUnstartedServer(g)
	h.Config.Protocols = new(http.Protocols)
	h.Config.Protocols.SetUnencryptedHTTP2(true)
	h.Start()
	t.Cleanup(h.Close)
	conn := dial(t, h.Listener.Addr().String())
	return &server{pb.NewTestServiceClient(conn), conn, ends}
}

func TestServerUnderNetHTTP(t *testing.T) {
	s := serveUnderNetHTTP(t, &service{unary: echo, duplex: echoStream})
	s.wantEcho(t, "mine")
	if !latestOutcome.Load() {
		t.Error("the arena was not put back")
	}
	_, err := s.call(t, tooLarge())
	wantCode(t, err, codes.ResourceExhausted)
	wantCode(t, s.converse(t, s.FullDuplexCall, "a", "b"), codes.OK)
}
