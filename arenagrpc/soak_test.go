package arenagrpc_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quarry/quarry/arena"
)

var soak = flag.Duration("soak", 0, "keep TestMixedLoadUnderGC going for this long, with new seeds")

// fates are the ways in which a call of the mixed load ends, and their statuses.
var fates = []struct {
	name string
	code codes.Code
}{
	{"clean", codes.OK}, {"clean", codes.OK}, {"clean", codes.OK}, {"stream", codes.OK}, {"stream", codes.OK},
	{"trailer", codes.OK}, {"free", codes.OK}, {"error", codes.Aborted}, {"panic", codes.Internal},
	{"limit", codes.ResourceExhausted}, {"cancel", codes.Canceled}, {"deadline", codes.DeadlineExceeded},
}

// A mixedLoad is one round of calls. Each has a name of its own, twice: as a
// string, which is stable, and as bytes in the arena. Whoever may still read a
// request after its call checks that the two agree.
type mixedLoad struct {
	t          *testing.T
	hangUps    sync.Map      // by name, the functions that cancel calls
	over       chan struct{} // closed when all clients are done
	stragglers sync.WaitGroup
}

func (m *mixedLoad) unary(ctx context.Context, r *request) (*reply, error) {
	a, name := arena.FromContext(ctx), r.ResponseStatus.Message
	outlive := func(a *arena.Arena) {
		m.stragglers.Go(func() {
			<-m.over
			if got := arena.NewString(a, r.Payload.Body); got != name {
				m.t.Errorf("call %.40s saw %.40q", name, got)
			}
		})
	}
	switch fate, _, _ := strings.Cut(name, " "); fate {
	case "trailer":
		if err := grpc.SetTrailer(ctx, metadata.Pairs("name", arena.NewString(a, name))); err != nil {
			return nil, err
		}
	case "free":
		outlive(nil)
		a.Free()
	case "error":
		outlive(a)
		return nil, status.Error(codes.Aborted, "")
	case "panic":
		outlive(a)
		panic("broken")
	case "limit":
		defer outlive(a)
		exceedLimit(ctx)
	case "cancel":
		outlive(a)
		hangUp, _ := m.hangUps.Load(name)
		hangUp.(context.CancelFunc)()
		<-ctx.Done()
		return &reply{}, nil
	case "deadline":
		outlive(a)
		<-ctx.Done()
		return nil, status.Error(codes.DeadlineExceeded, "")
	}
	return echo(ctx, r)
}

func (m *mixedLoad) send(s *server, fate, name string) error {
	ctx, hangUp := context.WithCancel(m.t.Context())
	defer hangUp()
	m.hangUps.Store(name, hangUp)
	switch fate {
	case "stream":
		return m.stream(ctx, s, name)
	case "deadline":
		ctx, hangUp = context.WithTimeout(ctx, 5*time.Millisecond)
		defer hangUp()
	}
	var trailer metadata.MD
	out, err := s.UnaryCall(ctx, &request{Payload: payload(name), ResponseStatus: &pb.EchoStatus{Message: name}}, grpc.Trailer(&trailer))
	if err == nil && (string(out.Payload.GetBody()) != name || fate == "trailer" && strings.Join(trailer["name"], "") != name) {
		return fmt.Errorf("got %.40q and the trailer %.40q", out.Payload.GetBody(), trailer)
	}
	return err
}

// stream sends all of its messages before it reads an answer.
func (m *mixedLoad) stream(ctx context.Context, s *server, name string) error {
	const messages = 5
	stream, err := s.FullDuplexCall(ctx)
	if err != nil {
		return err
	}
	for i := range messages {
		_ = stream.Send(&message{Payload: payload(fmt.Sprint(i, name))}) // Recv reports a failure
	}
	_ = stream.CloseSend() // never fails
	for i := 0; ; i++ {
		switch out, err := stream.Recv(); {
		case i == messages && errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case string(out.Payload.Body) != fmt.Sprint(i, name):
			return fmt.Errorf("answer %d is %.40q", i, out.Payload.Body)
		}
	}
}

func runMixedLoad(t *testing.T, seed uint64, calls int) {
	m := &mixedLoad{t: t, over: make(chan struct{})}
	defer m.stragglers.Wait()
	defer close(m.over)
	// The server stops, and waits for its handlers, when this subtest ends.
	t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
		s := serve(t, &service{unary: m.unary, duplex: echoStream}, recoverAs(nil, status.Error(codes.Internal, "")), grpc.WaitForHandlers(true))
		var clients sync.WaitGroup
		for client := range uint64(6) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, client))
				for i := range calls {
					fate := fates[random.IntN(len(fates))]
					name := fmt.Sprint(fate.name, " ", client, "-", i, strings.Repeat("x", random.IntN(2000)))
					if err := m.send(s, fate.name, name); status.Code(err) != fate.code {
						t.Errorf("call %.40s: got %v, want %v", name, err, fate.code)
					}
					if random.IntN(40) == 0 {
						runtime.GC()
					}
				}
			})
		}
		clients.Wait()
	})
}

func TestMixedLoadUnderGC(t *testing.T) {
	calls := 200
	if testing.Short() {
		calls = 30
	}
	end := time.Now().Add(*soak)
	for seed := uint64(0); seed == 0 || time.Now().Before(end) && !t.Failed(); seed++ {
		runMixedLoad(t, seed, calls)
	}
}
