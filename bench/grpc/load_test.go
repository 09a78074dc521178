package grpcbench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/bench/internal/loadtest"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A load repeats one message on one connection.
type load struct {
	conn     *grpc.ClientConn
	wire     []byte
	by       method
	checksum uint64 // what the receiver must make of each message
}

func newLoad(tb testing.TB, addr string, wire []byte, by method) *load {
	tb.Helper()
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wireCodec{})))
	testkit.Check(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	return &load{conn, wire, by, checksum(tb, wire)}
}

// A wireCodec sends bytes as they are.
type wireCodec struct{}

func (wireCodec) Name() string { return "proto" }

func (wireCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (wireCodec) Unmarshal(data mem.BufferSlice, v any) error {
	return proto.Unmarshal(data.Materialize(), v.(proto.Message))
}

// A method sends the load's message n times, and returns the sum of the answers.
type method func(l *load, ctx context.Context, n int) (uint64, error)

func (l *load) unary(ctx context.Context, n int) (sum uint64, err error) {
	for range n {
		var answer wrapperspb.UInt64Value
		if err := l.conn.Invoke(ctx, "/bench.Traces/Unary", l.wire, &answer); err != nil {
			return 0, err
		}
		sum += answer.Value
	}
	return sum, nil
}

func (l *load) stream(ctx context.Context, n int) (uint64, error) {
	s, err := l.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, "/bench.Traces/Stream")
	if err != nil {
		return 0, err
	}
	for range n {
		if s.SendMsg(l.wire) != nil {
			break // RecvMsg gives the reason
		}
	}
	var answer wrapperspb.UInt64Value
	err = errors.Join(s.CloseSend(), s.RecvMsg(&answer))
	return answer.Value, err
}

// send shares n messages among some goroutines, and checks the answers.
func (l *load) send(n int) ([]time.Duration, error) {
	var running sync.WaitGroup
	errs := make([]error, loadtest.InFlight)
	for i := range errs {
		running.Go(func() {
			share := (n + i) / len(errs)
			got, err := l.by(l, context.Background(), share)
			if want := uint64(share) * l.checksum; err == nil && got != want {
				err = fmt.Errorf("got the checksum %d, want %d", got, want)
			}
			errs[i] = err
		})
	}
	running.Wait()
	return nil, errors.Join(errs...)
}
