package arenagrpc

import (
	"context"
	"reflect"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"

	"github.com/quarry/quarry/arena"
)

// ServerOption tells the services that [Wrap] registers when a reply has been
// sent, which is when its arena can be reused. Without it they are just as safe,
// but each call has a new arena, which is left to the GC.
//
// It adds a stats handler. Give it after any other stats handler that keeps a
// payload until the call's stats.End.
func ServerOption() grpc.ServerOption { return grpc.StatsHandler(releaser{}) }

// An ending is what the releaser has to do at the end of one call.
type ending struct {
	fullMethod string

	mu              sync.Mutex
	arena           *arena.Arena // nil unless the handler ended cleanly
	pool            *arena.Pool
	header, trailer metadata.MD // as they were sent
}

type endingKey struct{}

// putAtEnd has a put back once the call of ctx has sent its reply and status.
// If that never happens, or the server lacks ServerOption, a is dropped.
func (m *method) putAtEnd(ctx context.Context, a *arena.Arena) {
	e, _ := ctx.Value(endingKey{}).(*ending)
	// The name differs if another method calls this one within the process, and
	// may keep the reply. Tracing prints messages after the end.
	if e == nil || e.fullMethod != m.name || grpc.EnableTracing {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.arena, e.pool = a, m.pool
}

// A releaser is the stats handler that ServerOption adds. Interceptors would not
// do, since they return before the reply is marshalled.
type releaser struct{}

func (releaser) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (releaser) HandleConn(context.Context, stats.ConnStats)                       {}

func (releaser) TagRPC(ctx context.Context, info *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, endingKey{}, &ending{fullMethod: info.FullMethodName})
}

func (releaser) HandleRPC(ctx context.Context, event stats.RPCStats) {
	switch event.(type) {
	case *stats.OutHeader, *stats.OutTrailer, *stats.End:
		if e, ok := ctx.Value(endingKey{}).(*ending); ok {
			e.handle(event)
		}
	}
}

func (e *ending) handle(event stats.RPCStats) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch event := event.(type) {
	case *stats.OutHeader:
		e.header = event.Header
	case *stats.OutTrailer:
		e.trailer = event.Trailer
	case *stats.End:
		// The transport encodes metadata later, on a goroutine of its own, and
		// keeps the strings in the connection's compression table.
		if a := e.arena; a != nil && event.Error == nil && !holdsMetadata(a, e.header) && !holdsMetadata(a, e.trailer) {
			e.pool.Put(a)
		}
		e.arena, e.header, e.trailer = nil, nil, nil
	}
}

// holdsMetadata reports whether a name or value in md is a string in a.
func holdsMetadata(a *arena.Arena, md metadata.MD) bool {
	for name, values := range md {
		if holds(a, name) {
			return true
		}
		for _, v := range values {
			if holds(a, v) {
				return true
			}
		}
	}
	return false
}

// holds relies on Detach, which moves a string only if it lies in a.
func holds(a *arena.Arena, s string) bool {
	return s != "" && reflect.ValueOf(arena.Detach(a, s)).Pointer() != reflect.ValueOf(s).Pointer()
}
