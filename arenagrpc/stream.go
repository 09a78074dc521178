package arenagrpc

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
)

// StreamInterceptor lets [Wrap] decode the messages of streams on a server that has
// stream interceptors. It must be the first of them:
//
//	grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(), validate, log)
//
// An interceptor from [grpc.StreamInterceptor] runs before any chain, so move it
// into the chain too. Otherwise a stream that an interceptor has wrapped is decoded
// by gRPC, outside the Limit. The interceptor would be shown carriers if it were not,
// and one that checks messages by their type would let them all through.
//
// It also turns a later interceptor's panic at an arena's limit into the status
// ResourceExhausted.
func StreamInterceptor() grpc.StreamServerInterceptor {
	return func(service any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		if leadsToCodec(ss) {
			s := &stream{ServerStream: ss}
			s.ctx = context.WithValue(ss.Context(), streamKey{}, s)
			ss = s
		}
		return guarded(arena.Try, handler, service, ss)
	}
}

// guarded turns handler's panic at an arena's limit into a status. A stream's
// context carries no arena, but its handler may well have one of its own.
func guarded(try func(func() error) error, handler grpc.StreamHandler, service any, ss grpc.ServerStream) (err error) {
	if try(func() error {
		err = handler(service, ss)
		return nil
	}) != nil {
		return errOwnLimit
	}
	return err
}

// streamKey finds the stream that StreamInterceptor put under the others.
type streamKey struct{}

// leadsToCodec reports whether ss passes a message to the codec without looking at
// it. That is known only of this package's stream, of gRPC's own, and of the wrapper
// that gRPC's package for OpenTelemetry puts around one.
func leadsToCodec(ss grpc.ServerStream) bool {
	if _, ours := ss.(*stream); ours {
		return true
	}
	v := reflect.Indirect(reflect.ValueOf(ss))
	if v.Kind() != reflect.Struct {
		return false
	}
	switch rest, own := strings.CutPrefix(v.Type().PkgPath(), reflect.TypeFor[grpc.Server]().PkgPath()); {
	case own && rest == "":
		return v.Type().Name() == "serverStream"
	case own && rest == "/stats/opentelemetry":
		inner := v.FieldByName("ServerStream")
		return inner.IsValid() && leadsToCodec(inner.Interface().(grpc.ServerStream))
	}
	return false
}

// streaming wraps the generated handler of a stream.
func (m *method) streaming(generated grpc.StreamHandler, selected bool) grpc.StreamHandler {
	return func(service any, ss grpc.ServerStream) error {
		s, _ := ss.Context().Value(streamKey{}).(*stream)
		if leadsToCodec(ss) {
			s = &stream{ServerStream: ss, ctx: ss.Context()}
			ss = s
		}
		r := &receiver{method: m, selected: selected && !grpc.EnableTracing} // tracing prints messages later
		defer func() { m.done(r.reused.Load()) }()
		switch {
		case s != nil && m.takesCarriers(s.ctx, selected):
			s.receiver.CompareAndSwap(nil, r)
		case s == nil && m.needsArena(selected):
			m.advise("streams are not limited, watched or reused, because an interceptor has wrapped them: " +
				"put all stream interceptors in grpc.ChainStreamInterceptor, with arenagrpc.StreamInterceptor() as the first")
		}
		err := guarded(func(f func() error) error { return m.Pool.Try(m, f) }, generated, service, ss)
		if r.overLimit.Load() {
			return m.exhausted() // whatever the handler made of it: a message was lost
		}
		return err
	}
}

// A stream lies beneath those of the interceptors. It passes messages on unchanged
// until a wrapped method gives it a receiver.
type stream struct {
	grpc.ServerStream
	ctx      context.Context
	receiver atomic.Pointer[receiver]
}

// A receiver decodes the messages of one stream, each as a request of its own.
//
// The goroutine that receives may outlive the handler, and may still be reading its
// latest message. So only the next call of RecvMsg ends a message's loan.
type receiver struct {
	*method
	selected          bool
	latest            *arena.Loan // only RecvMsg touches it
	reused, overLimit atomic.Bool
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) RecvMsg(v any) error {
	r := s.receiver.Load()
	if r == nil {
		return s.ServerStream.RecvMsg(v)
	}
	if r.overLimit.Load() {
		return r.exhausted()
	}
	// v may be the previous message again, and must not be left pointing into its arena.
	// A selected arena goes back before the wait, so that an idle stream holds none. Any
	// other message must stay as it is until the next one takes its place.
	previous := r.latest
	if r.selected && previous != nil {
		if m, ok := v.(proto.Message); ok {
			proto.Reset(m)
		}
		if previous.End(s.ctx.Err() == nil) {
			r.reused.Store(true)
		}
	}
	r.latest = r.Pool.Lend(s.ctx, r.method, r.selected)

	c := &carrier{loan: r.latest, selected: r.selected}
	err := c.receive(s.ServerStream.RecvMsg, v)
	if c.overLimit {
		r.overLimit.Store(true)
		err = r.exhausted()
	}
	previous.End(err == nil || errors.Is(err, io.EOF))
	if err != nil {
		r.latest.End(false)
	}
	return err
}
