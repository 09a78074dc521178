package arenagrpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

type opener = func(context.Context, ...grpc.CallOption) (grpc.BidiStreamingClient[message, answer], error)

// converse sends the bodies, wants each one echoed, and returns the stream's
// status once the server is done with it.
func (s *server) converse(t *testing.T, open opener, bodies ...string) error {
	t.Helper()
	stream, err := open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { receive(t, s.ends) }()
	for _, body := range bodies {
		_ = stream.Send(&message{Payload: payload(body)}) // Recv reports a failure
		out, err := stream.Recv()
		if err != nil {
			return err
		}
		if got := string(out.Payload.Body); got != body {
			t.Errorf("got %.40q, want %.40q", got, body)
		}
	}
	_ = stream.CloseSend() // never fails
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// echoAll echoes messages until the stream ends, and passes each to keep.
func echoAll(d duplex, keep func(*message)) error {
	for {
		m, err := d.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		keep(m)
		if err := d.Send(&answer{Payload: m.Payload}); err != nil {
			return err
		}
	}
}

func echoStream(d duplex) error { return echoAll(d, func(*message) {}) }

func keepAll(kept chan<- []*message) func(duplex) error {
	return func(d duplex) error {
		var all []*message
		err := echoAll(d, func(m *message) { all = append(all, m) })
		kept <- all
		return err
	}
}

func bodies(all []*message) (joined string) {
	for _, m := range all {
		joined += string(m.Payload.GetBody())
	}
	return joined
}

func TestAnUnselectedStreamKeepsItsMessagesWithinTheLimit(t *testing.T) {
	kept := make(chan []*message, 1)
	s := serve(t, &service{duplex: keepAll(kept)})
	large := strings.Repeat("b", limit/2)
	wantCode(t, s.converse(t, s.HalfDuplexCall, "a", large, large, "c", tooLarge()), codes.ResourceExhausted)
	if got := bodies(<-kept); got != "a"+large+large+"c" || latestOutcome.Load() {
		t.Errorf("the handler was left with %.40q", got)
	}
}

func TestLimitBoundsEachMessageOfAStream(t *testing.T) {
	var many []string
	for i := range 20 {
		many = append(many, strings.Repeat(fmt.Sprint(i%10), limit/2))
	}
	svc := &service{duplex: func(d duplex) error {
		if arena.FromContext(d.Context()) != nil {
			t.Error("the stream's context has an arena")
		}
		return echoStream(d)
	}}
	forgetful := start(t, func(s *grpc.Server) { pb.RegisterTestServiceServer(arenagrpc.Wrap(s, options()), svc) })
	for _, s := range []*server{serve(t, svc), forgetful} {
		wantCode(t, s.converse(t, s.FullDuplexCall, "a", tooLarge()), codes.ResourceExhausted)
		wantCode(t, s.converse(t, s.FullDuplexCall, many...), codes.OK)
		wantCode(t, s.converse(t, s.FullDuplexCall), codes.OK)
	}
}

func TestAStreamHoldsNoArenaWhileItWaits(t *testing.T) {
	if arena.NewArena().Options().Checked {
		t.Skip("a checked arena reuses nothing")
	}
	o, payloads := options(), make(chan weak.Pointer[pb.Payload], 1)
	s := wrap(t, &service{duplex: func(d duplex) error {
		for m := new(message); d.RecvMsg(m) == nil; { // one destination for all messages
			payloads <- weak.Make(m.Payload)
		}
		return nil
	}}, o)
	stream, err := s.FullDuplexCall(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = stream.Send(&message{Payload: payload("body")}) // the handler sees a failure
	// An idle arena leaves the pool after two cycles.
	for p, deadline := receive(t, payloads), time.Now().Add(time.Minute); p.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the stream still holds its arena")
		}
	}
	_ = stream.CloseSend() // never fails
	if receive(t, s.ends); !latestOutcome.Load() {
		t.Error("the arena was not reused")
	}
}

func TestLostMessageFailsTheStreamWhateverTheHandlerDoes(t *testing.T) {
	s := serve(t, &service{duplex: func(d duplex) error {
		for range 2 {
			_, err := d.Recv()
			wantCode(t, err, codes.ResourceExhausted)
		}
		return nil
	}})
	wantCode(t, s.converse(t, s.FullDuplexCall, tooLarge()), codes.ResourceExhausted)
}

func TestSmallMessageWithManyPartsIsOverTheLimit(t *testing.T) {
	s := serve(t, &service{output: func(*message) error { return nil }})
	m := new(message)
	for range limit / 16 {
		m.ResponseParameters = append(m.ResponseParameters, &pb.ResponseParameters{})
	}
	stream, err := s.StreamingOutputCall(t.Context(), m)
	if err == nil {
		_, err = stream.Recv()
	}
	wantCode(t, err, codes.ResourceExhausted)
}

func TestLastMessageSurvivesUnlessALiveStreamAsksForAnother(t *testing.T) {
	kept, hangUps := make(chan *message, 1), make(chan func(), 1)
	for name, end := range map[string]func(duplex) error{
		"no further Recv": func(duplex) error { return nil },
		"cancelled before the next": func(d duplex) error {
			(<-hangUps)()
			<-d.Context().Done()
			_, _ = d.Recv()
			return nil
		},
	} {
		s := serve(t, &service{unary: echo, duplex: func(d duplex) error {
			m, err := d.Recv()
			if err != nil {
				return err
			}
			kept <- m
			return end(d)
		}})
		ctx, cancel := context.WithCancel(t.Context())
		stream, err := s.FullDuplexCall(ctx)
		if err != nil {
			t.Fatal(err)
		}
		hangUps <- cancel
		_, _ = stream.Send(&message{Payload: payload("mine")}), stream.CloseSend() // the handler sees a failure
		receive(t, s.ends)
		if len(hangUps) > 0 {
			(<-hangUps)()
		}
		for range 5 {
			s.wantEcho(t, "another call's")
		}
		if got := bodies([]*message{receive(t, kept)}); got != "mine" {
			t.Errorf("%s: the message says %q", name, got)
		}
	}
}

// A checkingStream is an interceptor's, which refuses a message by its type.
type checkingStream struct{ grpc.ServerStream }

func (s checkingStream) RecvMsg(v any) error {
	err := s.ServerStream.RecvMsg(v)
	if m, ok := v.(*message); ok && err == nil && string(m.Payload.Body) == "forbidden" {
		return status.Error(codes.PermissionDenied, "")
	}
	return err
}

func TestStreamInterceptorsSeeTheMessagesThemselves(t *testing.T) {
	check := func(svc any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, h grpc.StreamHandler) error {
		return h(svc, checkingStream{ss})
	}
	pass := func(svc any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, h grpc.StreamHandler) error {
		return h(svc, ss)
	}
	for name, c := range map[string]struct {
		chain grpc.ServerOption
		large codes.Code // tells whether an arena is used
	}{
		"ours first":  {grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(), check), codes.ResourceExhausted},
		"ours second": {grpc.ChainStreamInterceptor(pass, arenagrpc.StreamInterceptor(), check), codes.ResourceExhausted},
		"ours last":   {grpc.ChainStreamInterceptor(check, arenagrpc.StreamInterceptor()), codes.OK},
		"unchained":   {grpc.StreamInterceptor(check), codes.OK},
		"without":     {grpc.ChainStreamInterceptor(check), codes.OK},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, &service{duplex: echoStream}, c.chain)
			advice()
			wantCode(t, s.converse(t, s.FullDuplexCall, "a", "b", "forbidden"), codes.PermissionDenied)
			wantCode(t, s.converse(t, s.FullDuplexCall, "a", tooLarge()), c.large)
			wantCode(t, s.converse(t, s.HalfDuplexCall, "a", tooLarge()), c.large)
			if got := advice(); (c.large == codes.OK) != (len(got) == 1 && strings.Contains(got[0], "arenagrpc.StreamInterceptor()")) {
				t.Errorf("logged %q", got)
			}
		})
	}
}

// A stream's context has no arena, but its handler may take one from the pool.
func TestLimitPanicInAStreamGivesResourceExhausted(t *testing.T) {
	exceed := func() { exceedLimit(arena.NewContext(t.Context(), options().Pool.Get())) }
	s := serve(t, &service{unary: echo, duplex: func(duplex) error {
		exceed()
		return nil
	}})
	for _, open := range []opener{s.FullDuplexCall, s.HalfDuplexCall} {
		wantCode(t, s.converse(t, open), codes.ResourceExhausted)
		s.wantEcho(t, "next")
	}

	s = serve(t, &service{unary: echo}, grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(),
		func(any, grpc.ServerStream, *grpc.StreamServerInfo, grpc.StreamHandler) error {
			exceed()
			return nil
		}))
	wantCode(t, s.converse(t, s.FullDuplexCall), codes.ResourceExhausted)
	s.wantEcho(t, "next")
}

type detachedStream struct{ grpc.ServerStream }

// Context has the values of the stream's own, but not gRPC's transport.
func (s detachedStream) Context() context.Context {
	return grpc.NewContextWithServerTransportStream(s.ServerStream.Context(), nil)
}

func TestAnInterceptorsContextDoesNotRemoveTheLimit(t *testing.T) {
	s := serve(t, &service{duplex: echoStream}, grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(),
		func(svc any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, h grpc.StreamHandler) error {
			return h(svc, detachedStream{ss})
		}))
	wantCode(t, s.converse(t, s.FullDuplexCall, tooLarge()), codes.ResourceExhausted)
}
