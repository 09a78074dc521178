package arenagrpc_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// A visit is what a handler was given.
type visit struct {
	ctx     context.Context
	request *request
}

func (v visit) body() string { return string(v.request.GetPayload().GetBody()) }

// visited returns a handler that calls h for the body "mine", after noting the
// visit, and echoes any other.
func visited(visits chan<- visit, h unaryFun) unaryFun {
	return func(ctx context.Context, r *request) (*reply, error) {
		if v := (visit{ctx, r}); v.body() == "mine" {
			visits <- v
			return h(ctx, r)
		}
		return echo(ctx, r)
	}
}

// wantDropped checks that v, the latest call, has its own request after other calls.
func (s *server) wantDropped(t *testing.T, v visit) {
	t.Helper()
	reused := latestOutcome.Load()
	for range 5 {
		s.wantEcho(t, "another call's")
	}
	runtime.GC()
	if reused || v.body() != "mine" || arena.FromContext(v.ctx) != nil {
		t.Errorf("the arena was reused (%v), and the request says %q", reused, v.body())
	}
}

func TestRequestIsDecodedInAnArenaThatIsThenReused(t *testing.T) {
	var contexts []context.Context
	s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
		if a := arena.FromContext(ctx); arena.Detach(a, r.Payload) == r.Payload {
			t.Error("the payload is not in the context's arena")
		}
		for i, old := range contexts {
			if arena.FromContext(old) != nil {
				t.Errorf("call %d's context has an arena during call %d", i, len(contexts))
			}
		}
		contexts = append(contexts, ctx)
		return echo(ctx, r)
	}})
	for i := range 20 {
		s.wantEcho(t, strings.Repeat(fmt.Sprint(i), i*1000))
		if !latestOutcome.Load() {
			t.Error("the arena was not reused")
		}
	}
}

func TestStragglerKeepsItsRequestAfterAnUncleanEnd(t *testing.T) {
	fail := func(context.Context, *request) (*reply, error) { return nil, errors.New("broken") }
	crash := func(context.Context, *request) (*reply, error) { panic("broken") }
	intercept := func(f func(context.Context, any, grpc.UnaryHandler) (any, error)) grpc.ServerOption {
		return grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, h grpc.UnaryHandler) (any, error) {
			if (visit{ctx, r.(*request)}).body() != "mine" {
				return h(ctx, r)
			}
			return f(ctx, r, h)
		})
	}
	var none grpc.EmptyServerOption
	running := make(chan struct{})
	for name, c := range map[string]struct {
		handler unaryFun
		option  grpc.ServerOption
		want    codes.Code
	}{
		"error":                {fail, none, codes.Unknown},
		"panic":                {crash, recoverAs(nil, status.Error(codes.Internal, "")), codes.Internal},
		"panic made a success": {crash, recoverAs(&reply{}, nil), codes.OK},
		"fan-out": {func(ctx context.Context, r *request) (*reply, error) {
			var workers sync.WaitGroup
			for range 8 {
				workers.Go(func() { _, _ = echo(ctx, r) })
			}
			workers.Wait()
			return echo(ctx, r)
		}, none, codes.OK},
		"limit":                   {func(ctx context.Context, _ *request) (*reply, error) { exceedLimit(ctx); return nil, nil }, none, codes.ResourceExhausted},
		"reply does not marshal":  {func(context.Context, *request) (*reply, error) { return &reply{Username: "\xff"}, nil }, none, codes.Internal},
		"reply too large to send": {func(context.Context, *request) (*reply, error) { return &reply{Username: tooLarge()}, nil }, grpc.MaxSendMsgSize(100), codes.ResourceExhausted},
		"interceptor's error": {echo, intercept(func(ctx context.Context, r any, h grpc.UnaryHandler) (any, error) {
			_, _ = h(ctx, r)
			return nil, status.Error(codes.Aborted, "")
		}), codes.Aborted},
		"error made a success": {fail, intercept(func(ctx context.Context, r any, h grpc.UnaryHandler) (any, error) {
			_, _ = h(ctx, r)
			return &reply{}, nil
		}), codes.OK},
		"interceptor's deadline": {echo, intercept(func(ctx context.Context, r any, h grpc.UnaryHandler) (any, error) {
			ctx, cancel := context.WithTimeout(ctx, 0)
			defer cancel()
			return h(ctx, r)
		}), codes.OK},
		"handler left running": {func(context.Context, *request) (*reply, error) {
			close(running)
			<-t.Context().Done()
			return &reply{}, nil
		}, intercept(func(ctx context.Context, r any, h grpc.UnaryHandler) (any, error) {
			go func() { _, _ = h(ctx, r) }()
			<-running
			return &reply{}, nil
		}), codes.OK},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "reply too large to send" && arena.NewArena().Options().Checked {
				t.Skip("a checked call ends before its reply is sent")
			}
			visits := make(chan visit, 1)
			s := serve(t, &service{unary: visited(visits, c.handler)}, c.option)
			_, err := s.call(t, "mine")
			wantCode(t, err, c.want)
			s.wantDropped(t, <-visits)
		})
	}
}

func TestStragglerKeepsItsRequestAfterACancellationOrDeadline(t *testing.T) {
	visits := make(chan visit, 1)
	s := serve(t, &service{unary: visited(visits, func(ctx context.Context, r *request) (*reply, error) {
		<-ctx.Done()
		return echo(ctx, r) // as a handler does that overlooks its context
	})})

	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		_, err := s.UnaryCall(ctx, &request{Payload: payload("mine")})
		failed <- err
	}()
	v := receive(t, visits)
	cancel()
	wantCode(t, <-failed, codes.Canceled)
	receive(t, s.ends)
	s.wantDropped(t, v)

	// A deadline may pass before the handler is reached; then try a later one.
	for timeout := 20 * time.Millisecond; len(visits) == 0; timeout *= 2 {
		s = serve(t, &service{unary: visited(visits, func(ctx context.Context, _ *request) (*reply, error) {
			<-ctx.Done()
			return &reply{}, nil
		})})
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		_, _ = s.UnaryCall(ctx, &request{Payload: payload("mine")}) // the late reply may yet get through
		cancel()
	}
	receive(t, s.ends)
	s.wantDropped(t, <-visits)
}

func TestQueueKeepsTheRequestsOfAHandlerThatCallsFree(t *testing.T) {
	const calls = 20
	queue := make(chan visit, calls)
	s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
		queue <- visit{ctx, r}
		defer arena.FromContext(ctx).Free()
		return echo(ctx, r)
	}})
	for i := range calls {
		s.wantEcho(t, fmt.Sprint("call ", i))
	}
	runtime.GC()
	for i := range calls {
		if got := (<-queue).body(); got != fmt.Sprint("call ", i) {
			t.Errorf("call %d left %q", i, got)
		}
	}
}

func TestClonesAndStringsOutliveTheCall(t *testing.T) {
	var clone proto.Message
	var text string
	s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
		if clone == nil {
			clone, text = proto.Clone(r), r.ResponseStatus.Message
		}
		return echo(ctx, r)
	}})
	want := &request{Payload: payload("body"), ResponseStatus: &pb.EchoStatus{Message: "text"}}
	if _, err := s.UnaryCall(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	receive(t, s.ends)
	s.wantEcho(t, "another call's")
	if !proto.Equal(clone, want) || text != "text" {
		t.Errorf("got %v and %q", clone, text)
	}
}

func TestLimitGivesResourceExhaustedAndTheServerGoesOn(t *testing.T) {
	greedy := func(ctx context.Context, r *request) (*reply, error) {
		if string(r.Payload.Body) == "handler" {
			exceedLimit(ctx)
		}
		return echo(ctx, r)
	}
	s := serve(t, &service{unary: greedy}, grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, h grpc.UnaryHandler) (any, error) {
		if string(r.(*request).Payload.Body) == "interceptor" {
			exceedLimit(ctx)
		}
		return h(ctx, r)
	}))
	for _, body := range []string{tooLarge(), "handler", "interceptor"} {
		_, err := s.call(t, body)
		if wantCode(t, err, codes.ResourceExhausted); !strings.Contains(fmt.Sprint(err), "limit of 65536 bytes") {
			t.Errorf("got %v", err)
		}
		s.wantEcho(t, "next")
	}

	s = serve(t, &service{unary: greedy}, recoverAs(nil, status.Error(codes.Internal, "recovered")))
	_, err := s.call(t, "handler")
	wantCode(t, err, codes.ResourceExhausted)
}

func TestLimitOfAHandlersOwnArenaGivesResourceExhausted(t *testing.T) {
	s := start(t, func(s *grpc.Server) {
		pb.RegisterTestServiceServer(arenagrpc.Wrap(s, arenagrpc.Options{}), &service{unary: func(ctx context.Context, r *request) (*reply, error) {
			exceedLimit(arena.NewContext(ctx, options().Pool.Get()))
			return echo(ctx, r)
		}})
	})
	_, err := s.call(t, "body")
	if wantCode(t, err, codes.ResourceExhausted); !strings.Contains(fmt.Sprint(err), "an arena's limit") {
		t.Errorf("got %v", err)
	}
}

func TestForgettingServerOptionDropsEveryArena(t *testing.T) {
	visits := make(chan visit, 1)
	s := wrap(t, &service{unary: visited(visits, echo)}, options())
	advice()
	s.wantEcho(t, "mine")
	s.wantDropped(t, <-visits)
	if got := advice(); len(got) != 1 || !strings.Contains(got[0], "arenagrpc.ServerOption()") {
		t.Errorf("logged %q", got)
	}
	_, err := s.call(t, tooLarge())
	wantCode(t, err, codes.ResourceExhausted)
}

func TestWrapAndServerOptionTwiceAreHarmless(t *testing.T) {
	s := start(t, func(s *grpc.Server) {
		pb.RegisterTestServiceServer(arenagrpc.Wrap(arenagrpc.Wrap(s, options()), options()), &service{unary: echo})
	}, arenagrpc.ServerOption(), arenagrpc.ServerOption())
	for i := range 5 {
		s.wantEcho(t, fmt.Sprint("call ", i))
	}
	_, err := s.call(t, tooLarge())
	wantCode(t, err, codes.ResourceExhausted)
}

func TestMetadataArrivesIntactEvenFromArenaStrings(t *testing.T) {
	t.Run("gRPC", func(t *testing.T) { testMetadata(t, serve) })
	t.Run("net/http", func(t *testing.T) { testMetadata(t, serveUnderNetHTTP) })
}

func testMetadata(t *testing.T, serve func(*testing.T, *service, ...grpc.ServerOption) *server) {
	for _, dying := range []string{"none", "header name", "header value", "trailer name", "trailer value"} {
		s := serve(t, &service{unary: func(ctx context.Context, r *request) (*reply, error) {
			text := func(part, s string) string {
				if part == dying {
					return arena.NewString(arena.FromContext(ctx), s)
				}
				return s
			}
			id := string(r.Payload.Body)
			return &reply{Payload: r.Payload}, errors.Join(
				grpc.SetHeader(ctx, metadata.Pairs(text("header name", "h"), text("header value", id))),
				grpc.SetTrailer(ctx, metadata.Pairs(text("trailer name", "t"), text("trailer value", id))))
		}})
		for _, id := range []string{"a", "b", "a", "c", "b"} {
			var header, trailer metadata.MD
			s.wantEcho(t, id, grpc.Header(&header), grpc.Trailer(&trailer))
			if got := fmt.Sprint(header["h"], trailer["t"]); got != "["+id+"] ["+id+"]" {
				t.Errorf("%s: got %s for %s", dying, got, id)
			}
			if put := latestOutcome.Load(); put != (dying == "none") {
				t.Errorf("%s in the arena: put back: %v", dying, put)
			}
		}
	}
}

func TestNothingIsReusedWhileGRPCTraces(t *testing.T) {
	grpc.EnableTracing = true
	t.Cleanup(func() { grpc.EnableTracing = false })
	visits, kept := make(chan visit, 1), make(chan []*message, 1)
	s := serve(t, &service{unary: visited(visits, echo), duplex: keepAll(kept)}, grpc.WaitForHandlers(true))
	s.wantEcho(t, "mine")
	s.wantDropped(t, <-visits)
	if err := s.converse(t, s.FullDuplexCall, "a", "b", "c"); err != nil || bodies(<-kept) != "abc" {
		t.Errorf("a stream's messages were not kept (error: %v)", err)
	}
}

// registrarFunc stands in for a server, to call handlers within the process.
type registrarFunc func(*grpc.ServiceDesc, any)

func (f registrarFunc) RegisterService(d *grpc.ServiceDesc, impl any) { f(d, impl) }

func wrappedUnaryCall(svc *service, o arenagrpc.Options) (h grpc.MethodHandler) {
	pb.RegisterTestServiceServer(arenagrpc.Wrap(registrarFunc(func(d *grpc.ServiceDesc, _ any) {
		for _, m := range d.Methods {
			if m.MethodName == "UnaryCall" {
				h = m.Handler
			}
		}
	}), o), svc)
	return h
}

func TestBadArgumentsAreNamedAtOnce(t *testing.T) {
	s := registrarFunc(nil)
	with := func(o arena.Options) arenagrpc.Options { return arenagrpc.Options{Pool: &arena.Pool{Options: o}} }
	for want, f := range map[string]func(){
		"nil grpc.ServiceRegistrar": func() { arenagrpc.Wrap(nil, arenagrpc.Options{}) },
		"untraced":                  func() { arenagrpc.Wrap(s, with(arena.Options{Untraced: true})) },
		"Limit is negative (-1)":    func() { arenagrpc.Wrap(s, with(arena.Options{Limit: -1})) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got the panic %q", got)
				}
			}()
			f()
		})
	}
}
