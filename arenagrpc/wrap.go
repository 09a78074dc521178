package arenagrpc

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/grpc/status"

	"github.com/quarry/quarry/arena"
)

// Options configure [Wrap]. The zero value gives the defaults.
type Options struct {
	// Pool lends the arenas. Its Options.Limit bounds each unary call and each
	// message of a stream, and its CheckOneIn watches some, whether or not they are
	// selected. If nil, the services share a pool of their own, with no limit.
	Pool *arena.Pool

	// Reuse selects the unary calls whose values die when the call ends, so that
	// their memory can be reused. It is asked for each call, by a name such as
	// "/package.Service/Method". If nil, none is selected. The server also needs
	// [ServerOption].
	Reuse func(fullMethod string) bool

	// Streams selects the streaming methods whose messages die at the next call of
	// Recv. It is asked once for each, when its service is registered. If nil, none
	// is selected. A server with stream interceptors also needs [StreamInterceptor].
	// A method that receives only one message has no next Recv, and reuses nothing.
	Streams func(fullMethod string) bool

	// OnDone, if not nil, is called once at the end of each call, even after a
	// panic. reused is true if the call was selected and nothing ruled out reuse;
	// for a stream, that of at least one message.
	OnDone func(fullMethod string, reused bool)

	_ struct{}
}

// Wrap returns a registrar that registers services with s, and has their
// requests decoded by package arenapb. Services that are registered with s directly
// are not affected.
//
// A request that does not fit in the pool's Limit gets the status
// ResourceExhausted, and so does a call whose handler or unary interceptor
// panics at an arena's limit. Any other panic goes on.
//
// Where the server's set-up keeps one of the options from taking effect, gRPC's log
// gets one error that names the cure.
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
	return &registrar{next: s, Options: o}
}

type registrar struct {
	next grpc.ServiceRegistrar
	Options
	protobufCodec codecProbe
	otherCodecs   sync.Map // of *codecProbe, by content subtype
	logged        sync.Map // the texts that advise has logged
}

// A method is one method of a wrapped service.
type method struct {
	*registrar
	name string // as in "/package.Service/Method"
}

func (m *method) String() string { return m.name }

func (r *registrar) RegisterService(desc *grpc.ServiceDesc, impl any) {
	// The original is a global of generated code, which other servers may use.
	wrapped := *desc
	wrapped.Methods, wrapped.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	named := func(name string) *method { return &method{r, "/" + desc.ServiceName + "/" + name} }
	for i, d := range desc.Methods {
		wrapped.Methods[i].Handler = named(d.MethodName).unary(d.Handler)
	}
	for i, d := range desc.Streams {
		m := named(d.StreamName)
		wrapped.Streams[i].Handler = m.streaming(d.Handler, r.Streams != nil && r.Streams(m.name) && d.ClientStreams)
	}
	r.next.RegisterService(&wrapped, impl)
}

// needsArena reports whether the options ask anything of a call but faster decoding.
func (r *registrar) needsArena(selected bool) bool {
	return selected || r.Pool.Options.Limit > 0 || r.Pool.CheckOneIn > 0
}

// advise logs a text once. It is an error, since gRPC prints nothing less by default.
func (m *method) advise(text string) {
	if _, done := m.logged.LoadOrStore(text, true); !done {
		grpclog.Errorf("arenagrpc: %s: %s", m.name, text)
	}
}

func (m *method) done(reused bool) {
	if m.OnDone != nil {
		m.OnDone(m.name, reused)
	}
}

// exhausted is the status of a call that has reached its arena's limit.
func (m *method) exhausted() error {
	if m.Pool.Options.Limit == 0 { // so the handler has an arena of its own
		return errOwnLimit
	}
	return status.Errorf(codes.ResourceExhausted, "arenagrpc: the request needs more than the limit of %d bytes", m.Pool.Options.Limit)
}

// errOwnLimit is the status of a call that reached the limit of an arena that
// this package did not lend it.
var errOwnLimit = status.Error(codes.ResourceExhausted, "arenagrpc: the request needs more than an arena's limit")
