package arenagrpc

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
)

// A unaryCall is one call of a unary method.
type unaryCall struct {
	*method
	arena *arena.Arena

	// An interceptor may run the handler on another goroutine, or more than
	// once, and may answer in place of a handler that failed or is still
	// running. These count the handler's runs, to notice that.
	begun, succeeded atomic.Int32
}

func (c *unaryCall) lend() *arena.Arena { return c.arena }

// unary wraps a generated handler, which makes the request, calls decode on it,
// and then runs the service's method under the interceptor.
func (m *method) unary(generated grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
		c := &unaryCall{method: m, arena: m.pool.Get()}
		speaksProto := m.speaksProto(ctx)
		if speaksProto {
			decode = c.decodeWith(decode)
		}
		if interceptor != nil {
			interceptor = c.watch(interceptor)
		}
		reply, err := c.try(func() (any, error) {
			return generated(service, arena.NewContext(ctx, c.arena), decode, interceptor)
		})
		// The context tells of a cancellation only now. By the time that the
		// reply has been sent, it is always done.
		clean := err == nil && ctx.Err() == nil && (interceptor == nil || c.everyRunSucceeded())
		if clean && !c.mayBeSentLater(ctx, reply, speaksProto) {
			m.putAtEnd(ctx, c.arena)
		}
		return reply, err
	}
}

// mayBeSentLater reports whether the transport may read the arena after the end
// of the call, in a way that the releaser is not told of.
func (c *unaryCall) mayBeSentLater(ctx context.Context, reply any, speaksProto bool) bool {
	// Package proto marshals into a new buffer. Another codec may hand the
	// transport the reply's own bytes.
	if _, isProto := reply.(proto.Message); (!speaksProto || !isProto) && c.arena.Stats().Used > 0 {
		return true
	}
	// Under Server.ServeHTTP, stats handlers do not see what SetHeader was given.
	if call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ Header() (metadata.MD, error) }); ok {
		header, err := call.Header()
		return err != nil || holdsMetadata(c.arena, header)
	}
	return false
}

func (c *unaryCall) decodeWith(decode func(any) error) func(any) error {
	return func(request any) error {
		overLimit, err := receive(decode, request, c)
		if overLimit && err == nil {
			return c.exhausted()
		}
		return err
	}
}

// watch returns an interceptor like the given one, whose runs of the handler
// are counted. A handler's panic at the limit reaches it as an error, so that
// it logs the right status and does not recover from the panic in its own way.
func (c *unaryCall) watch(interceptor grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		return interceptor(ctx, request, info, func(ctx context.Context, request any) (any, error) {
			c.begun.Add(1)
			reply, err := c.try(func() (any, error) { return handler(ctx, request) })
			if err == nil && ctx.Err() == nil {
				c.succeeded.Add(1)
			}
			return reply, err
		})
	}
}

// everyRunSucceeded is false also if there was no run: the interceptor may have
// started a goroutine that has yet to reach the handler.
func (c *unaryCall) everyRunSucceeded() bool {
	succeeded := c.succeeded.Load()
	return succeeded > 0 && succeeded == c.begun.Load()
}

// try calls f, and turns a panic at an arena's limit into a status.
func (c *unaryCall) try(f func() (any, error)) (reply any, err error) {
	if arena.Try(func() error {
		reply, err = f()
		return nil
	}) != nil {
		return nil, c.exhausted()
	}
	return reply, err
}
