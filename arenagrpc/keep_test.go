package arenagrpc_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

func TestAnUnselectedHandlerMayKeepAnything(t *testing.T) {
	others := func(name string) bool { return name == pb.TestService_FullDuplexCall_FullMethodName }
	watch := func(p *arena.Pool) *arena.Pool {
		p.CheckOneIn, p.OnEscape = 2, func(arena.Escape) {}
		return p
	}
	for name, o := range map[string]arenagrpc.Options{
		"defaults":             {},
		"pool":                 {Pool: new(arena.Pool)},
		"limit":                {Pool: options().Pool},
		"watched":              {Pool: watch(new(arena.Pool))},
		"others selected":      {Reuse: others, Streams: others},
		"all of them together": {Pool: watch(options().Pool), Reuse: others, Streams: others},
	} {
		t.Run(name, func(t *testing.T) {
			testKeeping(t, o)
			testKeeping(t, o, arenagrpc.ServerOption())
		})
	}
}

func testKeeping(t *testing.T, o arenagrpc.Options, opts ...grpc.ServerOption) {
	const calls = 20
	var store sync.Map
	var workers, senders sync.WaitGroup
	queue, over, streamed := make(chan *pb.Payload, calls), make(chan struct{}), make(chan []*message, calls)
	o.OnDone = func(name string, reused bool) {
		if reused && name != pb.TestService_FullDuplexCall_FullMethodName {
			t.Errorf("%s was reused", name)
		}
	}
	s := wrap(t, &service{
		unary: func(ctx context.Context, r *request) (*reply, error) {
			a, body := arena.FromContext(ctx), string(r.Payload.Body)
			store.Store(body, r)
			queue <- r.Payload
			workers.Go(func() { // takes the arena over, and goes on allocating
				early := arena.NewString(a, r.Payload.Body)
				if <-over; early != body || arena.NewString(a, r.Payload.Body) != body {
					t.Errorf("call %s has become %s and %s", body, early, r.Payload.Body)
				}
			})
			return &reply{Payload: r.Payload}, nil
		},
		duplex: func(d duplex) error {
			if name, _ := grpc.MethodFromServerStream(d); name == pb.TestService_FullDuplexCall_FullMethodName {
				return echoStream(d)
			}
			return keepAll(streamed)(d)
		},
	}, o, opts...)
	for i := range calls {
		senders.Go(func() {
			s.wantEcho(t, fmt.Sprint(i))
			wantCode(t, s.converse(t, s.HalfDuplexCall, "a", "b", "c"), codes.OK)
			wantCode(t, s.converse(t, s.FullDuplexCall, "x", "y"), codes.OK)
		})
	}
	senders.Wait()
	runtime.GC()
	close(over)
	workers.Wait()
	for range calls {
		body := string((<-queue).Body)
		if r, ok := store.LoadAndDelete(body); !ok || string(r.(*request).Payload.Body) != body || bodies(<-streamed) != "abc" {
			t.Errorf("the queue has %q, and the store %v, or a stream's messages changed", body, r)
		}
	}
}

func TestOnDoneIsCalledOnceEvenAfterAPanic(t *testing.T) {
	var got []string
	o := arenagrpc.Options{Reuse: all, OnDone: func(name string, reused bool) { got = append(got, fmt.Sprint(name, " ", reused)) }}
	svc := &service{unary: func(context.Context, *request) (*reply, error) { panic("broken") }}
	defer func() {
		if v := recover(); v != "broken" || !slices.Equal(got, []string{pb.TestService_UnaryCall_FullMethodName + " false"}) {
			t.Errorf("got the panic %v, and the calls %q", v, got)
		}
	}()
	_, _ = wrappedUnaryCall(svc, o)(svc, t.Context(), func(any) error { return nil }, nil)
}

// The figures are the whole process's, so they include the client's and gRPC's own.
func TestFewAllocationsAreAdded(t *testing.T) {
	info, ok := debug.ReadBuildInfo()
	if arena.NewArena().Options().Checked || ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" || s.Key == "-gcflags"
	}) {
		t.Skip("this build allocates more")
	}
	pass := grpc.UnaryInterceptor(func(ctx context.Context, r any, _ *grpc.UnaryServerInfo, h grpc.UnaryHandler) (any, error) {
		return h(ctx, r)
	})
	added := func(o arenagrpc.Options, headers int, opts ...grpc.ServerOption) float64 {
		md := metadata.MD{}
		for i := range headers {
			md.Set(fmt.Sprint("name-", i), "value")
		}
		svc := &service{unary: func(ctx context.Context, _ *request) (*reply, error) {
			arena.FromContext(ctx).Charge(1)
			return &reply{}, grpc.SetHeader(ctx, md)
		}}
		// The transport allocates now and then, so count takes the least of some batches. It
		// keeps the fraction: two counts that were each rounded down could differ by one more.
		count := func(s *server) float64 {
			const calls = 40
			least := math.Inf(1)
			for range 5 {
				least = min(least, testing.AllocsPerRun(1, func() {
					for range calls {
						if _, err := s.UnaryCall(t.Context(), &request{}); err != nil {
							t.Error(err)
						}
						<-s.ends
					}
				}))
			}
			return least / calls
		}
		return math.Round(count(wrap(t, svc, o, opts...)) - count(start(t, func(s *grpc.Server) { pb.RegisterTestServiceServer(s, svc) }, opts...)))
	}
	if bare, intercepted := added(arenagrpc.Options{}, 0), added(arenagrpc.Options{}, 0, pass); bare > 2 || intercepted > 4 {
		t.Errorf("an unselected call adds %v allocations, and %v under an interceptor", bare, intercepted)
	}
	selected := arenagrpc.Options{Reuse: all}
	if none, many := added(selected, 0, arenagrpc.ServerOption()), added(selected, 20, arenagrpc.ServerOption()); many > none+1 { // for rounding
		t.Errorf("a selected call adds %v allocations, and %v with 20 headers", none, many)
	}
}
