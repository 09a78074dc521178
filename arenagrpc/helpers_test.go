package arenagrpc_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/grpclog"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

const limit = 64 << 10

type (
	request  = pb.SimpleRequest
	reply    = pb.SimpleResponse
	message  = pb.StreamingOutputCallRequest
	answer   = pb.StreamingOutputCallResponse
	duplex   = grpc.BidiStreamingServer[message, answer]
	unaryFun = func(context.Context, *request) (*reply, error)
)

// A service has the handlers that a test gives it.
type service struct {
	pb.UnimplementedTestServiceServer
	unary  unaryFun
	duplex func(duplex) error
	output func(*message) error
}

func (s *service) UnaryCall(ctx context.Context, r *request) (*reply, error) { return s.unary(ctx, r) }
func (s *service) FullDuplexCall(d duplex) error                             { return s.duplex(d) }
func (s *service) HalfDuplexCall(d duplex) error                             { return s.duplex(d) }

func (s *service) StreamingOutputCall(m *message, _ grpc.ServerStreamingServer[answer]) error {
	return s.output(m)
}

// echo builds its reply in the arena, from the request's own payload.
func echo(ctx context.Context, r *request) (*reply, error) {
	out := arena.New[reply](arena.FromContext(ctx))
	out.Payload = r.Payload
	return out, nil
}

// latestOutcome is what OnDone was last given under options.
var latestOutcome atomic.Bool

// logged has the errors in gRPC's log.
var logged = make(logLines, 100)

type logLines chan string

func (c logLines) Write(line []byte) (int, error) {
	select {
	case c <- string(line):
	default:
	}
	return len(line), nil
}

func init() { grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, logged)) }

// advice returns, and forgets, what package arenagrpc has logged.
func advice() (lines []string) {
	for len(logged) > 0 {
		if line := <-logged; strings.Contains(line, "arenagrpc") {
			lines = append(lines, line)
		}
	}
	return lines
}

func all(string) bool { return true }

// options has a limit, and selects every method but HalfDuplexCall.
func options() arenagrpc.Options {
	return arenagrpc.Options{
		Reuse:   all,
		OnDone:  func(_ string, reused bool) { latestOutcome.Store(reused) },
		Pool:    &arena.Pool{Options: arena.Options{Limit: limit}, OnEscape: func(arena.Escape) {}}, // tests keep values on purpose
		Streams: func(name string) bool { return name != pb.TestService_HalfDuplexCall_FullMethodName },
	}
}

// A server is a real one on loopback, with a client.
type server struct {
	pb.TestServiceClient
	conn *grpc.ClientConn
	ends chan struct{} // one for each call that has ended, and released its arena
}

// serve starts svc with arenagrpc.ServerOption and the given options.
func serve(t *testing.T, svc *service, opts ...grpc.ServerOption) *server {
	t.Helper()
	return wrap(t, svc, options(), append(opts, arenagrpc.ServerOption())...)
}

// newServer's channel gets a value for each call that has ended.
func newServer(opts ...grpc.ServerOption) (*grpc.Server, chan struct{}) {
	ends := make(chan struct{}, 10_000)
	return grpc.NewServer(append(opts, grpc.StatsHandler(onEvent(func(event stats.RPCStats) {
		if _, ok := event.(*stats.End); ok {
			ends <- struct{}{}
		}
	})))...), ends
}

// wrap starts svc under o.
func wrap(t *testing.T, svc *service, o arenagrpc.Options, opts ...grpc.ServerOption) *server {
	t.Helper()
	return start(t, func(s *grpc.Server) { pb.RegisterTestServiceServer(arenagrpc.Wrap(s, o), svc) }, opts...)
}

func start(t *testing.T, register func(*grpc.Server), opts ...grpc.ServerOption) *server {
	t.Helper()
	s, ends := newServer(opts...)
	register(s)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve(listener) }() // until Stop
	t.Cleanup(s.Stop)
	conn := dial(t, listener.Addr().String())
	return &server{pb.NewTestServiceClient(conn), conn, ends}
}

func dial(t *testing.T, addr string) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// onEvent is a stats handler.
type onEvent func(stats.RPCStats)

func (f onEvent) HandleRPC(_ context.Context, event stats.RPCStats)               { f(event) }
func (onEvent) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (onEvent) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (onEvent) HandleConn(context.Context, stats.ConnStats)                       {}

// call makes a unary call, and waits until the server is done with it.
func (s *server) call(t *testing.T, body string, opts ...grpc.CallOption) (string, error) {
	t.Helper()
	out, err := s.UnaryCall(t.Context(), &request{Payload: payload(body)}, opts...)
	receive(t, s.ends)
	return string(out.GetPayload().GetBody()), err
}

func (s *server) wantEcho(t *testing.T, body string, opts ...grpc.CallOption) {
	t.Helper()
	if got, err := s.call(t, body, opts...); got != body || err != nil {
		t.Errorf("got %.40q, %v; want %.40q", got, err, body)
	}
}

func payload(body string) *pb.Payload { return &pb.Payload{Body: []byte(body)} }

func tooLarge() string { return string(bytes.Repeat([]byte("x"), limit+1)) }

func exceedLimit(ctx context.Context) { arena.NewString(arena.FromContext(ctx), tooLarge()) }

func wantCode(t *testing.T, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("got %v, want %v", err, want)
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

// recoverAs is an interceptor that answers a panic with the given result.
func recoverAs(out any, err error) grpc.ServerOption {
	return grpc.ChainUnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, h grpc.UnaryHandler) (gotOut any, gotErr error) {
		defer func() {
			if recover() != nil {
				gotOut, gotErr = out, err
			}
		}()
		return h(ctx, r)
	})
}
