package arenagrpc

import (
	"context"
	"errors"
	"io"
	"reflect"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/quarry/quarry/arena"
)

// StreamInterceptor lets the streams that [Options.Streams] selects use arenas
// on a server that has stream interceptors. It must be the first of them:
//
//	grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(), validate, log)
//
// Without it, a stream that an interceptor has wrapped is decoded on the heap.
// The interceptor would otherwise be shown carriers, and one that checks
// messages by their type would let them all through.
//
// It also turns a later interceptor's panic at an arena's limit into the status
// ResourceExhausted.
func StreamInterceptor() grpc.StreamServerInterceptor {
	return func(service any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		if isBare(ss) {
			s := &stream{ServerStream: ss}
			s.ctx = context.WithValue(ss.Context(), streamKey{}, s)
			ss = s
		}
		return guarded(handler)(service, ss)
	}
}

// guarded turns handler's panic at an arena's limit into a status. A stream's
// context carries no arena, but its handler may well have one of its own.
func guarded(handler grpc.StreamHandler) grpc.StreamHandler {
	return func(service any, ss grpc.ServerStream) (err error) {
		if arena.Try(func() error {
			err = handler(service, ss)
			return nil
		}) != nil {
			return errOwnLimit
		}
		return err
	}
}

// streamKey finds the stream that StreamInterceptor put under the others.
type streamKey struct{}

// isBare reports whether ss is gRPC's own, with nothing between it and the codec.
func isBare(ss grpc.ServerStream) bool {
	t := reflect.TypeOf(ss)
	return t.Kind() == reflect.Pointer && t.Elem().Name() == "serverStream" && t.Elem().PkgPath() == reflect.TypeFor[grpc.Server]().PkgPath()
}

// streaming wraps the generated handler of a selected stream.
func (m *method) streaming(generated grpc.StreamHandler) grpc.StreamHandler {
	return func(service any, ss grpc.ServerStream) error {
		s, _ := ss.Context().Value(streamKey{}).(*stream)
		if isBare(ss) {
			s = &stream{ServerStream: ss, ctx: ss.Context()}
			ss = s
		}
		if s == nil || !s.activate(m) {
			return generated(service, ss)
		}
		err := generated(service, ss)
		if s.overLimit.Load() {
			return m.exhausted() // whatever the handler made of it: a message was lost
		}
		if a := s.spent.Swap(nil); a != nil && err == nil && s.ctx.Err() == nil {
			m.putAtEnd(s.ctx, a)
		}
		return err
	}
}

// A stream lies directly on gRPC's own. Once it has a method, it decodes each
// message in an arena, and gives the arena back when the next one arrives.
//
// The goroutine that receives may outlive the handler, and may still be reading
// its latest message. So the last arena is reused only if that goroutine went on
// to receive the end of the stream.
type stream struct {
	grpc.ServerStream
	ctx    context.Context
	method atomic.Pointer[method]

	current   *arena.Arena                // of the latest message; only RecvMsg touches it
	spent     atomic.Pointer[arena.Arena] // of the last message, after the end of the stream
	overLimit atomic.Bool
}

// activate reports whether s is a call of m that can use arenas, and now does.
func (s *stream) activate(m *method) bool {
	return m.speaksProto(s.ctx) && s.method.CompareAndSwap(nil, m)
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) RecvMsg(v any) error {
	m := s.method.Load()
	if m == nil {
		return s.ServerStream.RecvMsg(v)
	}
	if s.overLimit.Load() {
		return m.exhausted()
	}
	overLimit, err := receive(s.ServerStream.RecvMsg, v, s)
	switch {
	case overLimit:
		s.overLimit.Store(true)
		return m.exhausted()
	case errors.Is(err, io.EOF) && s.current != nil:
		s.spent.Store(s.current)
		s.current = nil
	}
	return err
}

func (s *stream) lend() *arena.Arena {
	pool := s.method.Load().pool
	if s.ctx.Err() == nil && !grpc.EnableTracing { // tracing prints messages later
		pool.Put(s.current)
	}
	s.current = pool.Get()
	return s.current
}
