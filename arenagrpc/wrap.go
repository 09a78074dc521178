package arenagrpc

import (
	"fmt"
	"slices"

	"google.golang.org/grpc"

	"github.com/quarry/quarry/arena"
)

// Options configure [Wrap]. The zero value gives the defaults.
type Options struct {
	// Pool lends the arenas. Its Options.Limit bounds each unary call, and each
	// message of a selected stream. If nil, the services share a pool of their
	// own, with no limit.
	Pool *arena.Pool

	// Streams selects the streaming methods whose messages may die at the next
	// call of Recv. It is asked once for each, by a name such as
	// "/package.Service/Method", when its service is registered. If nil, no
	// stream uses an arena. A server with stream interceptors also needs
	// [StreamInterceptor].
	Streams func(fullMethod string) bool

	_ struct{}
}

// Wrap returns a registrar that registers services with s, and has their
// requests decoded in arenas. Services that are registered with s directly are
// not affected. The server should have been made with [ServerOption].
//
// A request that does not fit in the pool's Limit gets the status
// ResourceExhausted, and so does a call whose handler or unary interceptor
// panics at an arena's limit. Any other panic goes on.
//
// Wrap panics if s is nil, or if the pool is untraced or its Limit negative.
func Wrap(s grpc.ServiceRegistrar, o Options) grpc.ServiceRegistrar {
	if o.Pool == nil {
		o.Pool = new(arena.Pool)
	}
	switch {
	case s == nil:
		panic("arenagrpc: Wrap of a nil grpc.ServiceRegistrar")
	case o.Pool.Options.Untraced:
		panic("arenagrpc: the pool is untraced, but decoded messages point at the heap")
	case o.Pool.Options.Limit < 0:
		panic(fmt.Sprintf("arenagrpc: the pool's Limit is negative (%d); 0 means no limit", o.Pool.Options.Limit))
	}
	return &registrar{s, o}
}

type registrar struct {
	next grpc.ServiceRegistrar
	opts Options
}

// A method is one method of a wrapped service.
type method struct {
	name string // as in "/package.Service/Method"
	pool *arena.Pool
}

func (r *registrar) RegisterService(desc *grpc.ServiceDesc, impl any) {
	// The original is a global of generated code, which other servers may use.
	wrapped := *desc
	wrapped.Methods, wrapped.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	named := func(name string) *method { return &method{"/" + desc.ServiceName + "/" + name, r.opts.Pool} }
	for i, d := range desc.Methods {
		wrapped.Methods[i].Handler = named(d.MethodName).unary(d.Handler)
	}
	for i, d := range desc.Streams {
		handler := guarded(d.Handler)
		if m := named(d.StreamName); r.opts.Streams != nil && r.opts.Streams(m.name) {
			handler = m.streaming(handler)
		}
		wrapped.Streams[i].Handler = handler
	}
	r.next.RegisterService(&wrapped, impl)
}
