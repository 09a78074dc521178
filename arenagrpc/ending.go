package arenagrpc

import (
	"context"
	"net/http"
	"sync"
	"unsafe"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"

	"github.com/quarry/quarry/arena"
)

// ServerOption tells the services that [Wrap] registers when a reply has been
// sent, which is when its arena can be reused. Only [Options.Reuse] needs it. Leave
// it out otherwise, since it costs a little on every call of the server.
//
// It adds a stats handler. Give it after any other stats handler that keeps a
// payload until the call's stats.End.
func ServerOption() grpc.ServerOption { return grpc.StatsHandler(releaser{}) }

// An ending is the context of a call on a server with ServerOption. It ends the
// call's loan once the reply and the status have been sent.
type ending struct {
	context.Context
	fullMethod string

	mu              sync.Mutex
	method          *method // nil unless a loan is waiting
	loan            *arena.Loan
	header, trailer metadata.MD // as they were sent
}

type endingKey struct{}

func (e *ending) Value(key any) any {
	if key == (endingKey{}) {
		return e
	}
	return e.Context.Value(key)
}

// endingOf returns the ending of a selected call of m, or nil if its arena could
// never be reused.
func (m *method) endingOf(ctx context.Context) *ending {
	e, _ := ctx.Value(endingKey{}).(*ending)
	if e == nil {
		m.advise("selected calls reuse no memory: give arenagrpc.ServerOption() to grpc.NewServer")
	}
	// The name differs if another method calls this one within the process, and
	// may keep the reply. Tracing prints messages after the end.
	if e == nil || e.fullMethod != m.name || grpc.EnableTracing {
		return nil
	}
	return e
}

// expect hands e the loan of a handler that has ended cleanly.
func (e *ending) expect(ctx context.Context, m *method, loan *arena.Loan) {
	// Under Server.ServeHTTP, stats handlers do not see what SetHeader was given.
	if ctx.Value(http.LocalAddrContextKey) != nil {
		spareMetadata(ctx, loan)
	}
	e.mu.Lock()
	earlier, earlierLoan := e.method, e.loan
	e.method, e.loan = m, loan
	e.mu.Unlock()
	if earlier != nil { // the service is wrapped twice
		earlier.done(earlierLoan.End(false))
	}
}

// A releaser is the stats handler that ServerOption adds. Interceptors would not
// do, since they return before the reply is marshalled.
type releaser struct{}

func (releaser) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (releaser) HandleConn(context.Context, stats.ConnStats)                       {}

func (releaser) TagRPC(ctx context.Context, info *stats.RPCTagInfo) context.Context {
	return &ending{Context: ctx, fullMethod: info.FullMethodName}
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
		if e.method != nil {
			if event.Error == nil {
				spare(e.loan, e.header, e.trailer)
			}
			e.method.done(e.loan.End(event.Error == nil))
		}
		e.method, e.loan, e.header, e.trailer = nil, nil, nil, nil
	}
}

// spareMetadata spares the header and trailer that the call of ctx has so far. It
// costs a copy of each.
func spareMetadata(ctx context.Context, loan *arena.Loan) {
	if call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface {
		Header() (metadata.MD, error)
		Trailer() metadata.MD
	}); ok {
		header, _ := call.Header() // fails only on a client's side
		spare(loan, header, call.Trailer())
	}
}

// spare keeps an arena that has strings of the metadata from being reused. The
// transport encodes those later, on a goroutine of its own, and keeps them in the
// connection's compression table.
func spare(loan *arena.Loan, all ...metadata.MD) {
	one := func(s string) { loan.Spare(unsafe.Pointer(unsafe.StringData(s))) } // the address is only compared
	for _, md := range all {
		for name, values := range md {
			one(name)
			for _, v := range values {
				one(v)
			}
		}
	}
}
