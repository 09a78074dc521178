package arenagrpc_test

import (
	"context"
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
	"google.golang.org/grpc/stats"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenagrpc"
)

// reported returns, and forgets, the requests and fields in reports.
func reported(reports chan arena.Escape) (list string) {
	for len(reports) > 0 {
		e := <-reports
		list += e.Request + " " + e.Field
	}
	return list
}

// keeper returns a handler that keeps what the request's body says.
func keeper(store *sync.Map) unaryFun {
	return func(ctx context.Context, r *request) (*reply, error) {
		switch body := string(r.Payload.Body); body {
		case "request":
			store.Store(body, r)
		case "bytes":
			store.Store(body, r.Payload.Body)
		case "clone":
			store.Store(body, proto.Clone(r))
		case "free":
			store.Store(body, r)
			arena.FromContext(ctx).Free()
		case "trailer":
			_ = grpc.SetTrailer(ctx, metadata.Pairs("name", arena.NewString(arena.FromContext(ctx), body))) // the call is live
		}
		return echo(ctx, r)
	}
}

var keeps = map[string]string{
	"request": pb.TestService_UnaryCall_FullMethodName + " SimpleRequest.Payload",
	"bytes":   pb.TestService_UnaryCall_FullMethodName + " Payload.Body",
	"nothing": "", "clone": "", "free": "", "trailer": "",
}

func TestACheckedPoolReportsBeforeTheClientHasItsReply(t *testing.T) {
	reports := make(chan arena.Escape, 10)
	pool := &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(e arena.Escape) { reports <- e }}
	var payloads []any
	logger := grpc.StatsHandler(onEvent(func(event stats.RPCStats) { // keeps the payloads as long as it may
		switch event := event.(type) {
		case *stats.InPayload:
			payloads = append(payloads, event.Payload)
		case *stats.OutPayload:
			payloads = append(payloads, event.Payload)
		case *stats.End:
			if text := fmt.Sprint(payloads); strings.Count(text, "body") != 2 {
				t.Errorf("the stats handler has %s", text)
			}
			payloads = nil
		}
	}))
	s := wrap(t, &service{unary: keeper(new(sync.Map))}, arenagrpc.Options{Pool: pool, Reuse: all}, logger, arenagrpc.ServerOption())
	for body, want := range keeps {
		out, err := s.UnaryCall(t.Context(), &request{Payload: payload(body)})
		if got := reported(reports); got != want || err != nil || string(out.Payload.Body) != body {
			t.Errorf("%s: reported %q, with the reply %v, %v", body, got, out, err)
		}
		receive(t, s.ends)
	}
}

func TestACheckedPoolReportsAStreamThatKeepsItsMessages(t *testing.T) {
	reports, kept := make(chan arena.Escape, 10), make(chan []*message, 1)
	o := arenagrpc.Options{Streams: all, Pool: &arena.Pool{Options: arena.Options{Checked: true}, OnEscape: func(e arena.Escape) { reports <- e }}}
	s := wrap(t, &service{duplex: echoStream}, o)
	if err := s.converse(t, s.FullDuplexCall, "a", "b"); err != nil || len(reports) > 0 {
		t.Errorf("a clean stream got %v and %q", err, reported(reports))
	}
	s = wrap(t, &service{duplex: keepAll(kept)}, o)
	wantCode(t, s.converse(t, s.FullDuplexCall, "a"), codes.OK)
	if got := reported(reports); got != pb.TestService_FullDuplexCall_FullMethodName+" StreamingOutputCallRequest.Payload" {
		t.Errorf("reported %q", got)
	}
	<-kept
}

func TestWatchingFindsWhatAnUnselectedCallKeeps(t *testing.T) {
	for body, want := range keeps {
		reports := make(chan arena.Escape, 10)
		pool := &arena.Pool{CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
		wrap(t, &service{unary: keeper(new(sync.Map))}, arenagrpc.Options{Pool: pool}).wantEcho(t, body)
		for deadline := time.Now().Add(time.Minute); len(pool.Routes()) == 0 || want != "" && len(reports) == 0; runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatalf("%s: no verdict", body)
			}
		}
		if got, stats := reported(reports), pool.Routes()[pb.TestService_UnaryCall_FullMethodName]; got != want || (stats.Kept > 0) != (want != "") {
			t.Errorf("%s: reported %q, and counted %+v", body, got, stats)
		}
	}
}

func TestAWatchedStreamMayReceiveIntoOneMessage(t *testing.T) {
	pool := &arena.Pool{CheckOneIn: 1, OnEscape: func(e arena.Escape) { t.Error(e) }}
	s := wrap(t, &service{duplex: func(d duplex) error {
		for m := new(message); d.RecvMsg(m) == nil; {
			_ = d.Send(new(answer)) // the client sees a failure
		}
		return nil
	}}, arenagrpc.Options{Pool: pool})
	stream, err := s.FullDuplexCall(t.Context())
	for i := 0; err == nil && i < 2; i++ {
		_ = stream.Send(&message{Payload: payload("body")}) // Recv reports a failure
		_, err = stream.Recv()
	}
	for i, deadline := 0, time.Now().Add(time.Minute); err == nil && (i < 10 || len(pool.Routes()) == 0) && time.Now().Before(deadline); i++ {
		runtime.GC() // while the stream is idle
	}
	if got := pool.Routes()[pb.TestService_FullDuplexCall_FullMethodName]; err != nil || got != (arena.RouteStats{Watched: 1}) {
		t.Errorf("got %v, and counted %+v", err, got)
	}
}
