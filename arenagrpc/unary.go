package arenagrpc

import (
	"context"
	"runtime"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena/decodekit"
)

// A unaryCall is one call of a unary method.
type unaryCall struct {
	*method
	carrier carrier

	// What gRPC gave the generated handler.
	recv        func(any) error
	interceptor grpc.UnaryServerInterceptor

	// An interceptor may run the handler on another goroutine, or more than
	// once, and may answer in place of a handler that failed or is still
	// running. These count the handler's runs, to notice that.
	begun, succeeded atomic.Int32
}

// unary wraps a generated handler, which makes the request, calls decode on it,
// and then runs the service's method under the interceptor.
func (m *method) unary(generated grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
		growStack(false)
		selected := m.Reuse != nil && m.Reuse(m.name)
		carried := m.takesCarriers(ctx, selected)
		var later *ending // nil unless the arena may be reused
		if selected && carried {
			later = m.endingOf(ctx)
		}

		loan := m.Pool.Lend(ctx, m, later != nil)
		c := &unaryCall{method: m, carrier: carrier{loan: loan, selected: later != nil}, recv: decode, interceptor: interceptor}
		if loan != nil {
			ctx = loan
		}
		if carried {
			decode = c.decode
		}
		if interceptor != nil {
			interceptor = c.intercept
		}

		clean, handedOver := false, false
		defer func() {
			if !handedOver {
				m.done(loan.End(clean))
			}
		}()
		reply, err := c.try(func() (any, error) { return generated(service, ctx, decode, interceptor) })
		if loan == nil {
			return reply, err
		}

		// The context tells of a cancellation only now. By the time that the reply has
		// been sent, it is always done. A reply that is not a message goes to a codec that
		// may hand the transport its very bytes.
		_, isMessage := reply.(proto.Message)
		clean = err == nil && isMessage && ctx.Err() == nil && (interceptor == nil || c.everyRunSucceeded())
		switch a := loan.Arena(); {
		case !clean:
		case later == nil:
			if decodekit.Tracks(a) {
				spareMetadata(ctx, loan)
			}
		case a.Options().Checked:
			// The loan ends before the reply is sent. Otherwise a test could be over
			// before the search for kept values is.
			spareMetadata(ctx, loan)
			reply, clean = copyOf(reply.(proto.Message))
		default:
			later.expect(ctx, m, loan)
			handedOver = true
		}
		return reply, err
	}
}

// growStack has the runtime grow a new goroutine's stack to what a call will need.
// Growing costs time for each frame on the stack, and deep in the codec there would be
// several times as many. The array is in the frame even though it is never used.
//
//go:noinline
func growStack(use bool) {
	if use {
		var room [5 << 10]byte
		runtime.KeepAlive(&room)
	}
}

// copyOf returns a copy of m that shares nothing with it, whereas proto.Clone shares
// strings. If m cannot be copied, it returns m and false.
func copyOf(m proto.Message) (proto.Message, bool) {
	wire, err := proto.Marshal(m)
	if c := m.ProtoReflect().New().Interface(); err == nil && proto.Unmarshal(wire, c) == nil {
		return c, true
	}
	return m, false
}

func (c *unaryCall) decode(request any) error {
	err := c.carrier.receive(c.recv, request)
	if c.carrier.overLimit && err == nil {
		return c.exhausted()
	}
	return err
}

// intercept is the server's interceptor, with its runs of the handler counted. A
// handler's panic at the limit reaches it as an error, so that it logs the right
// status and does not recover from the panic in its own way.
func (c *unaryCall) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	return c.interceptor(ctx, request, info, func(ctx context.Context, request any) (any, error) {
		c.begun.Add(1)
		reply, err := c.try(func() (any, error) { return handler(ctx, request) })
		if err == nil && ctx.Err() == nil {
			c.succeeded.Add(1)
		}
		return reply, err
	})
}

// everyRunSucceeded is false also if there was no run: the interceptor may have
// started a goroutine that has yet to reach the handler.
func (c *unaryCall) everyRunSucceeded() bool {
	succeeded := c.succeeded.Load()
	return succeeded > 0 && succeeded == c.begun.Load()
}

// try calls f, and turns a panic at an arena's limit into a status.
func (c *unaryCall) try(f func() (any, error)) (reply any, err error) {
	if c.Pool.Try(c.method, func() error {
		reply, err = f()
		return nil
	}) != nil {
		return nil, c.exhausted()
	}
	return reply, err
}
